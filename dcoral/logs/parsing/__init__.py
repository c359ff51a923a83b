"""Text, tables and values, as the formats share them."""
