"""What a job table shows that cannot be true, or that may be missing from it."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dcoral.common.units import DAY
from dcoral.logs.clock import EARLIEST

OVERFULL = 1.05  # times the machine's size: jobs overlap a little at handover


def doubts(jobs: pd.DataFrame, machine_procs: int | None) -> Iterator[str]:
    submit, start, end = (jobs[name].to_numpy() for name in ("submit", "start", "end"))
    if submit[0] < EARLIEST:
        yield (
            f"the log begins on {_date(submit[0])}, near the Unix epoch: its times may count from its own start, "
            "so its dates, weekdays and hours may not be the site's"
        )
    latest = np.fmax(submit, end)
    if future := (latest > time.time() + DAY).sum():
        yield f"{future:,} jobs are dated in the future, up to {_date(latest.max())}; check the times' unit and origin"
    if machine_procs:
        width = (
            jobs.get("allocated", jobs["procs"]).fillna(jobs["procs"]).to_numpy()[~np.isnan(end)]
        )
        yield from _overfull(start[~np.isnan(end)], end[~np.isnan(end)], width, machine_procs)
    offset = jobs["utc_offset"].to_numpy()
    yield from _empty_days((submit + offset) // DAY, (end + offset)[~np.isnan(end)] // DAY)


def _overfull(
    start: np.ndarray, end: np.ndarray, width: np.ndarray, machine_procs: int
) -> Iterator[str]:
    times = np.concatenate([end, start])
    order = times.argsort(kind="stable")
    in_use, lasts = np.concatenate([-width, width])[order].cumsum()[:-1], np.diff(times[order])
    over = lasts[in_use > machine_procs].sum()
    if in_use.max(initial=0) > OVERFULL * machine_procs or over > 0.01 * lasts.sum():
        yield (
            f"up to {in_use.max():,.0f} processors are in use at once, but the machine has {machine_procs:,}; "
            f"it is overfull for {over / 3600:,.2f} of {lasts.sum() / 3600:,.0f} hours"
        )


def _empty_days(submitted: np.ndarray, ended: np.ndarray) -> Iterator[str]:
    """A missing export has no submissions. A missing day of accounting has no ends, though it may have submissions."""
    first, last = (
        ended.min(initial=np.inf),
        submitted.max(),
    )  # jobs wait and run past the edges of any export
    if last <= first:
        return
    days = np.arange(first, last + 1)
    counts = np.min(
        [np.diff(np.searchsorted(np.sort(one), [*days, last + 1])) for one in (submitted, ended)],
        axis=0,
    )
    empty = days[counts == 0]
    gaps = np.split(empty, np.flatnonzero(np.diff(empty) > 1) + 1)
    usual = np.median(np.unique(submitted, return_counts=True)[1])
    if gaps := [
        gap for gap in gaps if len(gap) * usual >= 10
    ]:  # a quiet site has empty days by chance
        longest = max(gaps, key=len) * DAY
        yield (
            f"days with no records of a submission, or none of an end: {sum(map(len, gaps)):,}, with the longest gap "
            f"from {_date(longest[0])} to {_date(longest[-1])}; files may be missing, or the machine was down"
        )


def _date(seconds: float) -> str:
    return str(np.datetime64(int(seconds // DAY), "D"))
