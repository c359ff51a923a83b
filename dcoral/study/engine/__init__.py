"""Experiments, domains, the grid and its records. It knows no particular study or model."""
