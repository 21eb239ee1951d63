"""The motion as keyframes for other programs: one writer a file, and one lookup table."""
