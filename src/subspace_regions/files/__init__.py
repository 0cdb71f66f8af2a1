"""Data files in, and results out."""
