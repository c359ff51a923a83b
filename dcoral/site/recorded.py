"""The queue as the log recorded it, which needs no replay."""

import pandas as pd

from dcoral.common.units import say_time
from dcoral.logs.selection import queue_names
from dcoral.scheduler.machine import recorded_waits, unit, utilisation
from dcoral.workload.habits import percent


def summary(jobs: pd.DataFrame, machine: int) -> dict[str, str]:
    """Text for a table of how busy the machine was, and how long its jobs waited."""
    waits = recorded_waits(jobs)
    return {
        f"share of the {machine:,} {unit(jobs)} in use": percent(utilisation(jobs, machine)),
        "median wait": say_time(waits.median()),
        "average wait": say_time(waits.mean()),
        "one job in a hundred waits over": say_time(waits.quantile(0.99)),
        "longest wait": say_time(waits.max()),
    }


def by_queue(jobs: pd.DataFrame) -> pd.DataFrame:
    """Each queue's jobs, and their median, mean and total wait in seconds; most waiting first."""
    waits = recorded_waits(jobs).groupby(queue_names(jobs))
    table = waits.agg(jobs="size", median="median", mean="mean", sum="sum")
    return table.sort_values("sum", ascending=False, kind="stable")
