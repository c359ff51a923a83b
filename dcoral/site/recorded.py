"""The queue as the log recorded it, which needs no replay."""

import pandas as pd

from dcoral.common.units import say_time
from dcoral.logs.selection import queue_names
from dcoral.scheduler.machine import recorded_waits, utilisation
from dcoral.workload.habits import percent


def summary(jobs: pd.DataFrame, machine: int) -> dict[str, str]:
    waits = recorded_waits(jobs)
    return {
        f"share of the {machine:,} processors in use": percent(utilisation(jobs, machine)),
        "median wait": say_time(waits.median()),
        "average wait": say_time(waits.mean()),
        "one job in a hundred waits over": say_time(waits.quantile(0.99)),
        "longest wait": say_time(waits.max()),
    }


def by_queue(jobs: pd.DataFrame) -> pd.DataFrame:
    """Jobs, and their median, mean and total wait in seconds; the queue with the most waiting first."""
    table = recorded_waits(jobs).groupby(queue_names(jobs)).agg(["size", "median", "mean", "sum"])
    return table.rename(columns={"size": "jobs"}).sort_values("sum", ascending=False, kind="stable")
