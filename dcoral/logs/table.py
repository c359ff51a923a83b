"""The job table, which has one shape for every format, and the checks on one that a reader has made or edited."""

from typing import Any

import numpy as np
import pandas as pd

COLUMNS = (
    "job_id",
    "user",
    "submit",
    "start",
    "end",
    "requested",
    "runtime",
    "procs",
    "status",
    "utc_offset",
)
UNFINISHED = ("queued", "running")


def finished(jobs: pd.DataFrame) -> np.ndarray:
    return jobs["runtime"].notna().to_numpy()


def capped_runtime(jobs: pd.DataFrame) -> np.ndarray:
    """min(runtime, request): what a job runs past its request is only the time taken to stop it."""
    return np.minimum(jobs["runtime"].to_numpy(float), jobs["requested"].to_numpy(float))


def check_jobs(jobs: pd.DataFrame, *needed: str) -> None:
    """Refuse a table that lacks a `needed` column, or holds a value in one that `read_log` would never give."""
    if absent := [name for name in needed if name not in jobs]:
        raise ValueError(
            f"the jobs have no column {', '.join(absent)}; dcoral.read_log makes a job table of any table"
        )
    over = jobs.reindex(columns=["runtime", "end"]).notna().any(axis=1).to_numpy()
    for name in (name for name in needed if name != "user"):
        values = jobs[name].to_numpy(float)
        known = np.isfinite(values) & (
            (values > 0) | (name not in ("requested", "runtime", "procs"))
        )
        if (faults := ~known & (over | (name not in ("start", "end", "runtime")))).any():
            raise ValueError(
                f"{name} is missing or impossible for {faults.sum():,} jobs, first at index {jobs.index[faults][0]}; "
                "dcoral.read_log(jobs) mends or leaves out such jobs"
            )


def check_history(jobs: pd.DataFrame) -> None:
    """`check_jobs`, for whatever looks back on a user's earlier jobs."""
    check_jobs(
        jobs,
        "user",
        "submit",
        "start",
        "end",
        "requested",
        "runtime",
        "procs",
        *{"utc_offset"} & set(jobs),
    )


def aligned(values: Any, jobs: pd.DataFrame, what: str) -> Any:
    """`values` in the order of `jobs`. A Series or DataFrame goes by its labels, and an array by position."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        if np.shape(values)[:1] != (len(jobs),):
            raise ValueError(f"{what} must have a row for each of the {len(jobs):,} jobs")
        return values
    labels, wanted = values.index, jobs.index
    if (
        "job_id" in getattr(values, "columns", ())
        and values["job_id"].dtype.kind != "f"
        and "job_id" in jobs
    ):
        labels = pd.Index(values["job_id"]) if values["job_id"].is_unique else labels
    if "job_id" in jobs and (
        labels.name == "job_id" or labels.dtype.kind == "O" != wanted.dtype.kind
    ):
        labels, wanted = labels.astype("str"), pd.Index(jobs["job_id"].astype("str"))
    if labels.equals(wanted):
        return values.set_axis(jobs.index)
    if labels.is_unique and (positions := labels.get_indexer(wanted)).min(initial=0) >= 0:
        return values.iloc[positions].set_axis(jobs.index)
    if labels.equals(
        pd.RangeIndex(len(jobs))
    ):  # made from an array, so it has no labels of its own
        return values.set_axis(jobs.index)
    raise ValueError(
        f"{what} must be indexed as the jobs are, or by job_id, with one row for each job"
    )


def job_hashes(jobs: pd.DataFrame) -> np.ndarray:
    """A 64-bit number per finished job, from its times and width. Stored in model files: never change it."""
    hashes = np.zeros(finished(jobs).sum(), np.uint64)
    for name in "submit", "requested", "runtime", "procs":
        hashes = (hashes ^ jobs[name].to_numpy()[finished(jobs)].astype(np.uint64)) * np.uint64(
            0x9E3779B97F4A7C15
        )
        hashes ^= hashes >> np.uint64(29)
    return hashes
