"""What runs the studies, and the records, tables and verdicts that come of them."""
