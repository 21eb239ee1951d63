"""Encodes only the stretches that shake, and copies the packets between them."""
