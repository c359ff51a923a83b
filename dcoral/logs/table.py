"""The job table, which has one shape for every format, and the checks on a reader's own."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from dcoral.logs.context import LogWarning
from dcoral.logs.parsing.headers import plain

COLUMNS = "job_id user submit start end requested runtime procs status utc_offset".split()
# A table has these where its log does.
OPTIONAL_COLUMNS = (
    "allocated eligible queue partition group account project qos cluster name nodes gpus memory "
    "array mpi_procs cpu_time place select used_procs used_cpu used_memory"
).split()
UNFINISHED = ("queued", "running")


def finished(jobs: pd.DataFrame) -> np.ndarray:
    """Tell the jobs that have ended from those still queued or running.

    Parameters
    ----------
    jobs : DataFrame
        A job table, as from ``read_log(..., unfinished=True)``.

    Returns
    -------
    ndarray of bool
        True for each job that has a runtime.
    """
    return jobs["runtime"].notna().to_numpy()


def capped_runtime(jobs: pd.DataFrame) -> np.ndarray:
    """min(runtime, request) in seconds: an overrun is only the time taken to stop the job."""
    return np.minimum(jobs["runtime"].to_numpy(float), jobs["requested"].to_numpy(float))


def check_jobs(jobs: pd.DataFrame, *needed: str) -> None:
    """Refuse a table that lacks a `needed` column, or has a value in one that no log could give."""
    if absent := [name for name in needed if name not in jobs]:
        raise ValueError(
            f"the jobs have no column {', '.join(absent)}; "
            "dcoral.read_log makes a job table of any table"
        )
    ended = jobs.reindex(columns=["runtime", "end"]).notna().any(axis=1).to_numpy()
    for name in needed:
        if name == "user":
            continue
        values = jobs[name].to_numpy(float)
        faults = ~np.isfinite(values)
        if name in ("requested", "runtime", "procs"):
            faults |= values <= 0
        if name in ("start", "end", "runtime"):
            faults &= ended
        if faults.any():
            raise ValueError(
                f"{name} is missing or impossible for {faults.sum():,} jobs, first at index "
                f"{jobs.index[faults][0]}; dcoral.read_log(jobs) mends or leaves out such jobs"
            )


def check_history(jobs: pd.DataFrame) -> None:
    """`check_jobs`, for whatever looks back on a user's earlier jobs."""
    check_jobs(jobs, *"user submit start end requested runtime procs".split())
    if "utc_offset" in jobs:
        check_jobs(jobs, "utc_offset")


def aligned(values: Any, jobs: pd.DataFrame, what: str) -> Any:
    """`values` in the order of `jobs`: an array by position, and anything else by `row_labels`."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        if np.shape(values)[:1] != (len(jobs),):
            raise ValueError(f"{what} must have a row for each of the {len(jobs):,} jobs")
        return values
    labels, wanted = row_labels(values, jobs, what)
    if labels.equals(wanted):
        return values.set_axis(jobs.index)
    if labels.is_unique and wanted.isin(labels).all():
        return values.iloc[labels.get_indexer(wanted)].set_axis(jobs.index)
    raise ValueError(
        f"{what} must be indexed as the jobs are, or by job_id, with one row for each job"
    )


def row_labels(
    values: pd.Series | pd.DataFrame, jobs: pd.DataFrame, what: str
) -> tuple[pd.Index, pd.Index]:
    """The labels by which the rows of `values` are matched to the jobs: its own, and the jobs'.

    They are ids if they are called `job_id` or fit the ids alone, and otherwise the jobs' index.
    A Series made from an array, with a row for each job, goes by position as the array would.
    """
    index = values.index
    has_column = isinstance(values, pd.DataFrame) and "job_id" in values and "job_id" in jobs
    are_named = has_column or plain(index.name) == "jobid"
    if not are_named and index.equals(jobs.index):
        return index, index
    ids = pd.Index(jobs.get("job_id", []), dtype="str")
    labels = pd.Index(values["job_id"] if has_column else index.to_flat_index()).astype("str")
    labels = labels.where(labels.isin(ids), labels.str.removesuffix(".0"))  # ids read as floats
    as_ids = labels.isin(ids).sum()
    as_rows = index.isin(jobs.index).sum()
    if not are_named and index.equals(pd.RangeIndex(len(jobs))):
        if as_rows == len(jobs):
            raise ValueError(
                f"{what} could go by position or by index, since the jobs were reordered; "
                "give an array, or index it as the jobs are"
            )
        return jobs.index, jobs.index
    if are_named or as_rows == 0 or as_rows < as_ids == len(jobs):
        return labels, ids
    doubt = f"{what}: its index could hold ids. If so, name it job_id; if not,"
    if as_ids > as_rows:
        raise ValueError(f"{doubt} use .reindex(jobs.index)")
    if as_rows < len(index) and index.isin(range(len(jobs))).all():
        raise ValueError(
            f"{what}: its index could hold positions. If so, give an array with a value for "
            "each job; if not, use .reindex(jobs.index)"
        )
    if as_ids == as_rows and not ids.equals(jobs.index.astype("str")):
        warnings.warn(f"{doubt} it is rightly read as the job table's", LogWarning, 3)
    return index, jobs.index


def job_hashes(jobs: pd.DataFrame) -> np.ndarray:
    """A 64-bit number for each finished job. Model files store these, so it must never change."""
    check_jobs(jobs, "submit", "requested", "runtime", "procs")
    done = finished(jobs)
    hashes = np.zeros(done.sum(), np.uint64)
    for name in "submit", "requested", "runtime", "procs":
        hashes ^= jobs[name].to_numpy()[done].astype(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
