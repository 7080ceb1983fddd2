"""A verdict on one recording: from the bearing's physics alone, or from a fitted model."""
