"""Moves the pixels of arrays. The only package that uses OpenCV."""
