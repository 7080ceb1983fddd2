"""params.yaml as typed, validated settings."""

from rotorlab.config.settings import Settings, load_settings

__all__ = ["Settings", "load_settings"]
