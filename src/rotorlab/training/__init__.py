"""Runs: what they are, how they train, where they execute and how they are stored."""
