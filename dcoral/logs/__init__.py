"""Scheduler logs, real or synthetic, as one kind of job table."""

from dcoral.logs.catalogue import load_log
from dcoral.logs.read import read_log
from dcoral.logs.reading import LogError, LogWarning

__all__ = ["LogError", "LogWarning", "load_log", "read_log"]
