"""From a format's records to the job table: the rule for which jobs are usable."""

import os
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcoral.common.units import DAY
from dcoral.logs.clock import EARLIEST, LATEST, utc_offsets
from dcoral.logs.context import KEPT, ReadContext
from dcoral.logs.selection import OTHER_QUEUE, in_queue
from dcoral.logs.table import COLUMNS, OPTIONAL_COLUMNS, UNFINISHED

DECADE = 3653 * DAY


def usable_jobs(
    records: pd.DataFrame, context: ReadContext, unfinished: bool, queue: str | Sequence[str] | None
) -> pd.DataFrame:
    """The usable records as a job table, in submit order; the others are counted by reason.

    Given `queue`, the unusable records of other queues are counted only as being elsewhere.
    """
    jobs = _job_columns(records)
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
        # "No limit" is stored as 2**31 - 1 or the like.
        "no requested time": (requested > 0) & (requested < DECADE),
        "no processors": procs >= 1,
        "no submit time": ~np.isnan(submit),
        "impossible time": _possible(submit, start, *ends),
        "impossible value": procs < 2**31,
    }
    if queue is not None:
        tests = {OTHER_QUEUE: in_queue(jobs, queue) | np.all(list(tests.values()), axis=0)} | tests
    rows = np.flatnonzero(context.passing(len(jobs), tests))
    if count := context.dropped["impossible time"]:
        context.note(
            f"{count:,} jobs with an impossible time, such as 1970 or years from the rest, "
            "were left out"
        )
    in_order = rows[np.argsort(submit[rows], kind="stable")]
    return _complete(jobs.take(in_order).reset_index(drop=True), context)


def _job_columns(records: pd.DataFrame) -> pd.DataFrame:
    """The columns that every job table has, the optional ones that hold a value, and the kept."""
    if "line" in records and records["job_id"].hasnans:
        records["job_id"] = records["job_id"].fillna(_line_ids(records))
    if "allocated" in records:
        holds = (records["allocated"] > 0) & (records["status"] != "queued")
        records["allocated"] = records["allocated"].where(holds)
    if "eligible" in records:
        # 0 and 2**32 - 2 stand for "not yet".
        known = records["eligible"].between(records["submit"] / 2, records["submit"] + DECADE)
        records["eligible"] = records["eligible"].where(known)
    further = [
        name
        for name in records
        if name.startswith(KEPT) or (name in OPTIONAL_COLUMNS and records[name].notna().any())
    ]
    return records.reindex(columns=[*COLUMNS, *further])


def _line_ids(records: pd.DataFrame) -> pd.Series:
    """Ids for jobs that have none: the line, after the file's name if that alone could collide."""
    lines = records["line"].astype("Int64").astype("str")
    paths = records["path"].dropna().unique().tolist()
    if len(paths) == 1 and records["job_id"].isna().all():
        return lines
    folder = os.path.dirname(os.path.commonprefix(paths))
    return records["path"].str.removeprefix(folder + os.sep) + ":" + lines


def _possible(submit: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Whether each job's times belong with the rest, which may all be undated or in the future."""
    dated = 2 * (submit > EARLIEST).sum() >= (submit > -LATEST).sum()
    earliest = EARLIEST if dated else -LATEST
    usual = submit[submit >= earliest]
    if not len(usual):
        return np.zeros(len(submit), bool)
    middle = np.quantile(usual, 0.5, method="lower")
    # A few jobs from long before the rest come from a clock that was reset.
    earliest = max(earliest, min(middle - DECADE, np.quantile(usual, 0.01, method="higher")))
    latest = middle + DECADE
    if dated:
        latest = min(max(latest, time.time() + DAY), LATEST)
    return ~np.any([(times < earliest) | (times > latest) for times in (submit, *others)], axis=0)


def _complete(jobs: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    """Fill in what follows from the other columns, so that submit <= start < end."""
    done = ~jobs["status"].isin(UNFINISHED).to_numpy()
    submit, start, end, runtime = (
        jobs[name].to_numpy(float) for name in ("submit", "start", "end", "runtime")
    )
    runtime = np.where(done, runtime, np.nan)
    start = np.where(np.isnan(start), end - runtime, start)
    unknown = done & np.isnan(start)
    early = start < submit
    misfit = done & ((end < start) | (runtime > end - start + DAY))
    faults = {
        "have no recorded wait, taken as 0: their results seem known earlier than they were, "
        "so accuracy is optimistic": unknown,
        "start before they are submitted; their wait is taken as 0": early,
        "have a runtime that does not fit between their start and end; it is kept": misfit,
    }
    for fault, rows in faults.items():
        if rows.any():
            context.note(f"{rows.sum():,} jobs {fault}")
    context.unknown_waits = int(unknown.sum())

    start = np.where(unknown | early, submit, start)
    if "eligible" in jobs:
        jobs["eligible"] = jobs["eligible"].clip(submit, np.nan_to_num(start, nan=np.inf))
    if context.timezone:
        jobs["utc_offset"] = utc_offsets(submit, context.timezone)
    return jobs.assign(
        job_id=jobs["job_id"].astype("str"),
        user=jobs["user"].astype("str").fillna("unknown"),
        start=start,
        end=np.where(done & (end > start), end, start + runtime),
        runtime=runtime,
        procs=jobs["procs"].astype(np.int64),
        status=jobs["status"].astype("str"),
        utc_offset=jobs["utc_offset"].fillna(0).astype(float),
    )
