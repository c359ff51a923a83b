"""From a format's records to the job table: the rule for which jobs are usable."""

import numpy as np
import pandas as pd

from dcoral.logs.clock import LATEST, utc_offsets
from dcoral.logs.context import ReadContext
from dcoral.logs.table import COLUMNS, UNFINISHED


def usable_jobs(records: pd.DataFrame, context: ReadContext, unfinished: bool) -> pd.DataFrame:
    """Keep a reader's usable records, in submit order, and count the others by reason."""
    for name in {"allocated", "eligible"} & set(records):
        records[name] = records[name].where(records[name] > 0)  # 0 and -1 stand for "not yet"
    extras = [name for name in records if name not in COLUMNS and records[name].notna().any()]
    jobs = records.reindex(columns=[*COLUMNS, *extras])
    jobs["status"] = jobs["status"].astype("str").fillna("unknown")
    waiting = jobs["status"].isin(UNFINISHED)
    faults = {
        "still queued or running": waiting & (not unfinished),
        "never ran": ~waiting & jobs["runtime"].isna(),
        "ran for 0 s": ~waiting & (jobs["runtime"] <= 0),
        "no requested time": ~(jobs["requested"] > 0),
        "no processors": ~(jobs["procs"] >= 1),
        "no submit time": jobs["submit"].isna(),
        "impossible value": (jobs[["submit", "start", "end", "requested", "runtime", "procs"]].abs() > LATEST).any(
            axis=1
        ),
    }
    keep = np.ones(len(jobs), bool)
    for reason, fault in faults.items():
        context.drop(reason, (keep & fault.to_numpy()).sum())
        keep &= ~fault.to_numpy()
    rows = np.flatnonzero(keep)
    jobs = jobs.take(rows[np.argsort(jobs["submit"].to_numpy()[rows], kind="stable")]).reset_index(drop=True)
    return _complete(jobs, context)


def _complete(jobs: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    """Fill in what follows from the other columns, so that submit <= start < end."""
    done = ~jobs["status"].isin(UNFINISHED).to_numpy()
    submit, start, end, runtime = (jobs[name].to_numpy(float) for name in ("submit", "start", "end", "runtime"))
    runtime = np.where(done, runtime, np.nan)
    start = np.where(np.isnan(start), end - runtime, start)
    if (unknown := done & np.isnan(start)).any():
        context.note(
            f"{unknown.sum():,} jobs have no recorded wait, taken as 0: their results seem known "
            "earlier than they were, so accuracy is optimistic"
        )
    if (early := start < submit).any():
        context.note(f"{early.sum():,} jobs start before they are submitted; their wait is taken as 0")
    start = np.where(unknown | early, submit, start)
    if "eligible" in jobs:
        jobs["eligible"] = np.clip(jobs["eligible"].to_numpy(), submit, np.nan_to_num(start, nan=np.inf))
    offsets = utc_offsets(submit, context.timezone) if context.timezone else jobs["utc_offset"].fillna(0)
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
