"""From recordings to windows: splits, protocols and noise."""
