"""Recordings from any source, and their splits, windows and noise."""
