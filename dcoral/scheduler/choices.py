"""The replay's options, kept apart so that `dcoral --help` need not load a compiler."""

ESTIMATES = ("request", "actual", "last-two", "last-two-recorded", "model", "soft-walltime")
BACKFILLS = ("fcfs", "shortest")
CORRECTIONS = ("request", "steps", "pbs", "slurm")
HEAD_STARTS = ("none", "request", "rule", "model", "actual", "rule-unrevised", "rule-recorded")
RESOURCES = {"procs": "processors", "gpus": "GPUs"}  # and what to call them
