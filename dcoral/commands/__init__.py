"""A module per command, with `add_arguments` and `run`. Each loads only what it uses."""
