"""Choosing jobs by queue and by period."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcoral.logs.clock import local_time, unix_seconds
from dcoral.logs.context import LogError


def selection(
    jobs: pd.DataFrame, queue: str | Sequence[str] | None = None, since: str | None = None, until: str | None = None
) -> dict[str, np.ndarray]:
    """For each filter given, the jobs that it keeps, under the reason for leaving out the rest."""
    keeps = {}
    if queue is not None:
        wanted = [queue] if isinstance(queue, str | int) else queue
        names = jobs.get("queue", jobs.get("partition", pd.Series(dtype="str")))
        choices = "|".join(re.escape(str(name)) for name in wanted)  # a waiting job may name several: short,long
        keeps["in another queue"] = names.str.contains(f"(?:^|,)(?:{choices})(?:,|$)").to_numpy()
        if not keeps["in another queue"].any():
            known = ", ".join(names.value_counts().index[:20]) or "none"
            raise LogError(f"no job is in queue {', '.join(map(str, wanted))}; the log's queues: {known}")
    if since is not None:
        keeps["before the period"] = _seconds_after(jobs, since) >= 0
    if until is not None:
        keeps["after the period"] = _seconds_after(jobs, until) < 0
    return keeps


def _seconds_after(jobs: pd.DataFrame, moment: str) -> np.ndarray:
    try:
        when = pd.to_datetime(pd.Series([str(moment)]), format="ISO8601")
    except ValueError:
        when = pd.Series([pd.NaT])
    if when.isna().all():
        raise LogError(f"{moment!r} is not a date; write it as 2019-04-07 or 2019-04-07T12:00")
    return (local_time(jobs) if when.dt.tz is None else jobs["submit"].to_numpy()) - unix_seconds(when, None)
