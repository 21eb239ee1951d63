"""From cues to camera motion: pure functions of time, on NumPy alone."""
