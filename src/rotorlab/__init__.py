"""Reproducible studies of vibration fault diagnosis."""
