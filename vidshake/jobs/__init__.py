"""Joins the parts into whole jobs: a request, its hits, its plan, and the render."""
