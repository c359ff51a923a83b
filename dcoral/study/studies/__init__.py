"""A short file for each question, each a few calls of `grid`."""
