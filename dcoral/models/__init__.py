"""Classifiers. Each module loads its own heavy library, so import only the one you need."""
