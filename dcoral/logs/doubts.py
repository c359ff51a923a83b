"""What a job table shows that cannot be true, or that may be missing from it."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, HOUR
from dcoral.logs.clock import EARLIEST
from dcoral.logs.occupancy import use_over_time

OVERFULL = 1.05  # times the machine's size: jobs overlap a little at handover


def doubts(jobs: pd.DataFrame, machine_procs: int | None) -> Iterator[str]:
    """A sentence for each thing that is odd about these jobs, which are in submit order."""
    submit, start, end, offset = (
        jobs[name].to_numpy() for name in ("submit", "start", "end", "utc_offset")
    )
    ended = ~np.isnan(end)
    if submit[0] < EARLIEST:
        yield (
            f"the log begins on {_date(submit[0])}, near the Unix epoch: its times may count from "
            "its own start, so its dates, weekdays and hours may not be the site's"
        )
    latest = np.fmax(submit, end)
    if future := (latest > time.time() + DAY).sum():
        yield (
            f"{future:,} jobs are dated in the future, up to {_date(latest.max())}; "
            "check the times' unit and origin"
        )
    if machine_procs:
        width = jobs.get("allocated", jobs["procs"]).fillna(jobs["procs"]).to_numpy()
        yield from _overfull(*use_over_time(start[ended], end[ended], width[ended]), machine_procs)
    if ended.any():
        yield from _empty_days(_days(submit + offset), _days(end + offset)[ended])


def _overfull(times: np.ndarray, in_use: np.ndarray, machine_procs: int) -> Iterator[str]:
    hours = np.diff(times) / HOUR
    hours_over = hours[in_use[:-1] > machine_procs].sum()
    if in_use.max(initial=0) > OVERFULL * machine_procs or hours_over > 0.01 * hours.sum():
        yield (
            f"up to {in_use.max():,.0f} processors are in use at once, but the machine has "
            f"{machine_procs:,}; it is overfull for {hours_over:,.2f} of {hours.sum():,.0f} hours"
        )


def _empty_days(submitted: np.ndarray, ended: np.ndarray) -> Iterator[str]:
    """A missing export has no submissions, and a missing day of accounting has no ends."""
    # Jobs wait and run past the edges of any export.
    days = np.arange(ended.min(), submitted.max() + 1)
    empty = days[~np.isin(days, submitted) | ~np.isin(days, ended)]
    gaps = np.split(empty, np.flatnonzero(np.diff(empty) > 1) + 1)
    # A quiet site has empty days by chance.
    jobs_a_day = pd.Series(submitted).value_counts().median()
    gaps = [gap for gap in gaps if len(gap) * jobs_a_day >= 10]
    if gaps and len(days) > 1:
        longest = max(gaps, key=len) * DAY
        yield (
            f"days with no records of a submission, or none of an end: {sum(map(len, gaps)):,}, "
            f"with the longest gap from {_date(longest[0])} to {_date(longest[-1])}; "
            "files may be missing, or the machine was down"
        )


def _days(seconds: np.ndarray) -> np.ndarray:
    return np.floor(np.nan_to_num(seconds) / DAY).astype(int)


def _date(seconds: float) -> str:
    return str(np.datetime64(int(seconds // DAY), "D"))
