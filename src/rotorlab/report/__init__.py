"""Figures, tables and pages. Nothing here trains."""
