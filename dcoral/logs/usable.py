"""From a format's records to the job table: the rule for which jobs are usable."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcoral.common.units import DAY
from dcoral.logs.clock import EARLIEST, LATEST, utc_offsets
from dcoral.logs.context import ReadContext
from dcoral.logs.selection import OTHER_QUEUE, in_queue
from dcoral.logs.table import COLUMNS, UNFINISHED

DECADE = 3653 * DAY


def usable_jobs(
    records: pd.DataFrame, context: ReadContext, unfinished: bool, queue: str | Sequence[str] | None
) -> pd.DataFrame:
    """Keep a reader's usable records, in submit order, and count the others by reason; given `queue`, only its own."""
    if "line" in records:
        records["job_id"] = records["job_id"].fillna(records.pop("line").astype("str"))
    if "allocated" in records:
        records["allocated"] = records["allocated"].where(
            (records["allocated"] > 0) & (records["status"] != "queued")
        )
    if "eligible" in records:  # 0 and 2**32 - 2 stand for "not yet"
        known = (records["eligible"] >= records["submit"] / 2) & (
            records["eligible"] < records["submit"] + DECADE
        )
        records["eligible"] = records["eligible"].where(known)
    extras = [name for name in records if name not in COLUMNS and records[name].notna().any()]
    jobs = records.reindex(columns=[*COLUMNS, *extras])
    jobs["status"] = jobs["status"].astype("str").fillna("unknown")
    waiting = jobs["status"].isin(UNFINISHED).to_numpy()
    submit, start, end, requested, runtime, procs = (
        jobs[name].to_numpy(float)
        for name in ("submit", "start", "end", "requested", "runtime", "procs")
    )
    ends = np.where(waiting, np.nan, [end, np.fmax(submit, start) + runtime])
    tests = {
        "still queued or running": ~waiting | unfinished,
        "never ran": waiting | ~np.isnan(runtime),
        "ran for 0 s": waiting | (runtime > 0),
        "no requested time": (requested > 0)
        & (requested < DECADE),  # "no limit" is stored as 2**31 - 1 or the like
        "no processors": procs >= 1,
        "no submit time": ~np.isnan(submit),
        "impossible time": _possible(submit, start, *ends),
        "impossible value": procs < 2**31,
    }
    if queue is not None:
        tests = {OTHER_QUEUE: in_queue(jobs, queue) | np.all(list(tests.values()), axis=0)} | tests
    rows = np.flatnonzero(context.keep(len(jobs), tests))
    if count := context.dropped["impossible time"]:
        context.note(
            f"{count:,} jobs with an impossible time, such as 1970 or years from the rest, were left out"
        )
    return _complete(
        jobs.take(rows[np.argsort(submit[rows], kind="stable")]).reset_index(drop=True), context
    )


def _possible(submit: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Whether a job's times belong with the rest of the log, which may as a whole be undated or in the future."""
    dated = 2 * (submit > EARLIEST).sum() >= (submit > -LATEST).sum()
    earliest = EARLIEST if dated else -LATEST
    usual = submit[submit >= earliest]
    if not len(usual):
        return np.zeros(len(submit), bool)
    middle = np.quantile(usual, 0.5, method="lower")
    earliest = max(
        earliest, min(middle - DECADE, np.quantile(usual, 0.01, method="higher"))
    )  # a clock was reset
    latest = min(max(middle + DECADE, time.time() + DAY) if dated else middle + DECADE, LATEST)
    return ~np.any([(times < earliest) | (times > latest) for times in (submit, *others)], axis=0)


def _complete(jobs: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    """Fill in what follows from the other columns, so that submit <= start < end."""
    done = ~jobs["status"].isin(UNFINISHED).to_numpy()
    submit, start, end, runtime = (
        jobs[name].to_numpy(float) for name in ("submit", "start", "end", "runtime")
    )
    runtime = np.where(done, runtime, np.nan)
    start = np.where(np.isnan(start), end - runtime, start)
    if (unknown := done & np.isnan(start)).any():
        context.unknown_waits = int(unknown.sum())
        context.note(
            f"{unknown.sum():,} jobs have no recorded wait, taken as 0: their results seem known "
            "earlier than they were, so accuracy is optimistic"
        )
    if (early := start < submit).any():
        context.note(
            f"{early.sum():,} jobs start before they are submitted; their wait is taken as 0"
        )
    if (odd := done & ((end < start) | (runtime > end - start + DAY))).any():
        context.note(
            f"{odd.sum():,} jobs have a runtime that does not fit between their start and end; it is kept"
        )
    start = np.where(unknown | early, submit, start)
    if "eligible" in jobs:
        jobs["eligible"] = np.clip(
            jobs["eligible"].to_numpy(), submit, np.nan_to_num(start, nan=np.inf)
        )
    offsets = (
        utc_offsets(submit, context.timezone) if context.timezone else jobs["utc_offset"].fillna(0)
    )
    return jobs.assign(
        job_id=jobs["job_id"].astype("str"),
        user=jobs["user"].astype("str").fillna("unknown"),
        submit=submit,
        start=start,
        end=np.where(done & (end > start), end, start + runtime),
        requested=jobs["requested"].astype(float),
        runtime=runtime,
        procs=jobs["procs"].astype(np.int64),
        utc_offset=offsets.astype(float),
    )
