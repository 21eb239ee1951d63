"""`vidshake preview`: a local server, and the page in `page/` that it serves."""
