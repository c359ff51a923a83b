"""Scheduler logs, real or synthetic, as one kind of job table."""

from dcoral.logs.context import LogError, LogWarning
from dcoral.logs.read import read_log
from dcoral.logs.sources.known import load_log

__all__ = ["LogError", "LogWarning", "load_log", "read_log"]
