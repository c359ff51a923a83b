"""Logs by name: the public ones and their download, and the synthetic sites."""
