"""Choosing jobs by queue and by period."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcoral.logs.clock import local_time
from dcoral.logs.context import LogError

OTHER_QUEUE = "in another queue"


def selection(
    jobs: pd.DataFrame,
    queue: str | Sequence[str] | None = None,
    since: str | None = None,
    until: str | None = None,
) -> dict[str, np.ndarray]:
    """For each filter given, the jobs that it keeps, under the reason for leaving out the rest."""
    keeps = {}
    if queue is not None:
        keeps[OTHER_QUEUE] = in_queue(jobs, queue)
        if not keeps[OTHER_QUEUE].any():
            known = ", ".join(queue_names(jobs).value_counts().index[:20]) or "none"
            raise LogError(
                f"no job is in queue {', '.join(as_names(queue))}; the log's queues: {known}"
            )
    if since is not None:
        keeps["before the period"] = _seconds_after(jobs, since) >= 0
    if until is not None:
        keeps["after the period"] = _seconds_after(jobs, until) < 0
    return keeps


def queue_names(jobs: pd.DataFrame) -> pd.Series:
    """Each job's queue; in a log with none, its partition."""
    return pd.Series(jobs.get("queue", jobs.get("partition")), jobs.index, dtype="str")


def in_queue(jobs: pd.DataFrame, queue: str | Sequence[str]) -> np.ndarray:
    """Which jobs are in one of these queues. A waiting job may name several: short,long."""
    choices = "|".join(map(re.escape, as_names(queue)))
    return queue_names(jobs).str.contains(f"(?:^|,)(?:{choices})(?:,|$)").to_numpy()


def as_names(given: str | Sequence[str]) -> list[str]:
    """One name or several, as a list of text with no repeats."""
    names = [given] if isinstance(given, str | int) else given
    return list(dict.fromkeys(map(str, names)))


def _seconds_after(jobs: pd.DataFrame, moment: str) -> np.ndarray:
    when = pd.to_datetime(str(moment), "coerce", format="ISO8601")
    if pd.isna(when):
        raise LogError(f"{moment!r} is not a date; write it as 2019-04-07 or 2019-04-07T12:00")
    submit = jobs["submit"].to_numpy() if when.tz else local_time(jobs)
    return submit - when.timestamp()  # pandas takes a time with no zone as UTC
