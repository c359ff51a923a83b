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
_TYPES = {"job_id": "str", "user": "str", "status": "str", "procs": "int64", "utc_offset": float}


def usable_jobs(
    records: pd.DataFrame, context: ReadContext, unfinished: bool, queue: str | Sequence[str] | None
) -> pd.DataFrame:
    """The usable records as a job table, in submit order; the others are counted by reason.

    Given `queue`, the unusable records of other queues are counted only as being elsewhere.
    """
    jobs = _job_columns(records)
    waiting = jobs["status"].isin(UNFINISHED)
    jobs.loc[waiting, ["end", "runtime"]] = np.nan
    submit, start, runtime = jobs["submit"], jobs["start"], jobs["runtime"]
    tests = {
        "still queued or running": ~waiting | unfinished,
        "never ran": waiting | runtime.notna(),
        "ran for 0 s": waiting | (runtime > 0),
        # "No limit" is stored as 2**31 - 1 or the like.
        "no requested time": jobs["requested"].between(0, DECADE, "neither"),
        "no processors": jobs["procs"] >= 1,
        "no submit time": submit.notna(),
        "impossible time": _possible(submit, start, jobs["end"], np.fmax(submit, start) + runtime),
        "impossible value": jobs["procs"] < 2**31,
    }
    if queue is not None:
        tests = {OTHER_QUEUE: in_queue(jobs, queue) | np.all(list(tests.values()), axis=0)} | tests
    jobs = context.passing(jobs, tests)
    if count := context.dropped["impossible time"]:
        context.note(
            f"{count:,} jobs with an impossible time, such as 1970 or years from the rest, "
            "were left out"
        )
    return _complete(jobs.sort_values("submit", kind="stable", ignore_index=True), context)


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


def _possible(submit: pd.Series, *others: pd.Series) -> np.ndarray:
    """Whether each job's times belong with the rest, which may all be undated or in the future."""
    dated = 2 * (submit > EARLIEST).sum() >= submit.count()
    earliest = EARLIEST if dated else -LATEST
    usual = submit[submit >= earliest]
    middle = usual.quantile(0.5, "lower")
    # A few jobs from long before the rest come from a clock that was reset.
    earliest = max(earliest, min(middle - DECADE, usual.quantile(0.01, "higher")))
    latest = middle + DECADE
    if dated:
        latest = min(max(latest, time.time() + DAY), LATEST)
    return ~np.any([(times < earliest) | (times > latest) for times in (submit, *others)], axis=0)


def _complete(jobs: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    """Fill in what follows from the other columns, so that submit <= start < end."""
    submit, end, runtime = jobs["submit"], jobs["end"], jobs["runtime"]
    start = jobs["start"].fillna(end - runtime)
    unknown = runtime.notna() & start.isna()
    early = start < submit
    misfit = (end < start) | (runtime > end - start + DAY)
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

    start = start.mask(unknown | early, submit)
    jobs = jobs.assign(start=start, end=end.where(end > start, start + runtime))
    if "eligible" in jobs:
        jobs["eligible"] = jobs["eligible"].clip(submit, start)
    if context.timezone:
        jobs["utc_offset"] = utc_offsets(submit.to_numpy(), context.timezone)
    return jobs.astype(_TYPES).fillna({"user": "unknown", "utc_offset": 0})
