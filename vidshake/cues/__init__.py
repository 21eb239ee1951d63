"""Cues: what they are, and how they are read and written."""
