"""The job table: one shape for every format, and the rule for which jobs are usable."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcoral.logs.clock import LATEST, local_time, unix_seconds, utc_offsets
from dcoral.logs.reading import LogError, Reading

COLUMNS = ("job_id", "user", "submit", "start", "end", "requested", "runtime", "procs", "status", "utc_offset")
UNFINISHED = ("queued", "running")


def job_table(records: pd.DataFrame, reading: Reading, unfinished: bool) -> pd.DataFrame:
    """Keep a reader's usable records, in submit order, and count the others by reason."""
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
        reading.drop(reason, (keep & fault.to_numpy()).sum())
        keep &= ~fault.to_numpy()
    rows = np.flatnonzero(keep)
    jobs = jobs.take(rows[np.argsort(jobs["submit"].to_numpy()[rows], kind="stable")]).reset_index(drop=True)
    return _complete(jobs, reading)


def _complete(jobs: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Fill in what follows from the other columns, so that submit <= start < end."""
    done = ~jobs["status"].isin(UNFINISHED).to_numpy()
    submit, start, end, runtime = (jobs[name].to_numpy(float) for name in ("submit", "start", "end", "runtime"))
    runtime = np.where(done, runtime, np.nan)
    start = np.where(np.isnan(start), end - runtime, start)
    if (unknown := done & np.isnan(start)).any():
        reading.note(
            f"{unknown.sum():,} jobs have no recorded wait, taken as 0: their results seem known "
            "earlier than they were, so accuracy is optimistic"
        )
    if (early := start < submit).any():
        reading.note(f"{early.sum():,} jobs start before they are submitted; their wait is taken as 0")
    start = np.where(unknown | early, submit, start)
    offsets = utc_offsets(submit, reading.timezone) if reading.timezone else jobs["utc_offset"].fillna(0)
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


def finished(jobs: pd.DataFrame) -> np.ndarray:
    return jobs["runtime"].notna().to_numpy()


def selection(
    jobs: pd.DataFrame, queue: str | Sequence[str] | None = None, since: str | None = None, until: str | None = None
) -> dict[str, np.ndarray]:
    """For each filter given, the jobs that it keeps, under the reason for leaving out the rest."""
    keeps = {}
    if queue is not None:
        wanted = [queue] if isinstance(queue, str | int) else queue
        names = jobs.get("queue", jobs.get("partition", pd.Series(dtype="str")))
        keeps["in another queue"] = names.isin([str(name) for name in wanted]).to_numpy()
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


def job_hashes(jobs: pd.DataFrame) -> np.ndarray:
    """A 64-bit number per finished job, from its times and width. Stored in model files: never change it."""
    hashes = np.zeros(finished(jobs).sum(), np.uint64)
    for name in "submit", "requested", "runtime", "procs":
        hashes = (hashes ^ jobs[name].to_numpy()[finished(jobs)].astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
