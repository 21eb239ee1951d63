"""Rebuilds the impact detector's weights. See docs/detection.md."""
