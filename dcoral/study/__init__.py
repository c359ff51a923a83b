"""The experiments: what to run, running it, and the tables, verdicts and figures made from the records."""
