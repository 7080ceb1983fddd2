"""A verdict on one recording: from the bearing's physics alone, or from a fitted model."""

from rotorlab.diagnose.diagnoser import Diagnoser, Diagnosis, diagnose

__all__ = ["Diagnoser", "Diagnosis", "diagnose"]
