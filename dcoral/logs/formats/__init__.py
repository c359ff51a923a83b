"""A file for each format of log."""
