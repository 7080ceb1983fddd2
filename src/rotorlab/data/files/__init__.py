"""Users' own recordings, and the manifests that list them."""

from rotorlab.data.files.signals import Signal, read_signal

__all__ = ["Signal", "read_signal"]
