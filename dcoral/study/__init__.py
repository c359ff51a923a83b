"""The experiments, and their figures."""
