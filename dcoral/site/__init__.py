"""A site's own use: the report on its log."""
