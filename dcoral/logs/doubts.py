"""What a job table shows that cannot be true, or that may be missing from it."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, HOUR
from dcoral.logs.clock import EARLIEST, local_time
from dcoral.logs.occupancy import use_over_time

OVERFULL = 1.05  # times the machine's size: jobs overlap a little at handover


def doubts(jobs: pd.DataFrame, machine_procs: int | None) -> Iterator[str]:
    """A sentence for each thing that is odd about these jobs."""
    first = jobs["submit"].min()
    if first < EARLIEST:
        yield (
            f"the log begins on {_date(first)}, near the Unix epoch: its times may count from "
            "its own start, so its dates, weekdays and hours may not be the site's"
        )
    latest = np.fmax(jobs["submit"], jobs["end"])
    if future := (latest > time.time() + DAY).sum():
        yield (
            f"{future:,} jobs are dated in the future, up to {_date(latest.max())}; "
            "check the times' unit and origin"
        )
    ended = jobs.dropna(subset="end")
    if machine_procs:
        yield from _overfull(ended, machine_procs)
    if len(ended):
        yield from _empty_days(local_time(jobs), ended["end"] + ended["utc_offset"])


def _overfull(jobs: pd.DataFrame, machine_procs: int) -> Iterator[str]:
    width = jobs.get("allocated", jobs["procs"]).fillna(jobs["procs"])
    times, in_use = use_over_time(jobs["start"], jobs["end"], width)
    hours = np.diff(times) / HOUR
    hours_over = hours[in_use[:-1] > machine_procs].sum()
    if in_use.max(initial=0) > OVERFULL * machine_procs or hours_over > 0.01 * hours.sum():
        yield (
            f"up to {in_use.max():,.0f} processors are in use at once, but the machine has "
            f"{machine_procs:,}; it is overfull for {hours_over:,.2f} of {hours.sum():,.0f} hours"
        )


def _empty_days(submits: np.ndarray, ends: pd.Series) -> Iterator[str]:
    """A missing export has no submissions, and a missing day of accounting has no ends."""
    submitted, jobs_each_day = np.unique(np.floor(submits / DAY), return_counts=True)
    ended = np.floor(ends / DAY).unique()
    # Jobs wait and run past the edges of any export.
    days = np.arange(ended.min(), submitted.max() + 1)
    empty = np.setdiff1d(days, np.intersect1d(submitted, ended))
    gaps = np.split(empty, np.flatnonzero(np.diff(empty) > 1) + 1)
    # A quiet site has empty days by chance.
    jobs_a_day = np.median(jobs_each_day)
    gaps = [gap for gap in gaps if len(gap) * jobs_a_day >= 10]
    if gaps and len(days) > 1:
        longest = max(gaps, key=len) * DAY
        yield (
            f"days with no records of a submission, or none of an end: {sum(map(len, gaps)):,}, "
            f"with the longest gap from {_date(longest[0])} to {_date(longest[-1])}; "
            "files may be missing, or the machine was down"
        )


def _date(seconds: float) -> str:
    return str(np.datetime64(int(seconds // DAY), "D"))
