"""Screen shake for finished video."""

__version__ = "0.1.0"
