"""A module per command, with `add_arguments` and `run`. Heavy imports are local, so each loads only what it uses."""
