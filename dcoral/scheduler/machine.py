"""The machine that a log ran on, and what its jobs took of it."""

import warnings

import numpy as np
import pandas as pd

from dcoral.common.checks import check_choice, check_count
from dcoral.logs import LogWarning, occupancy
from dcoral.logs.table import check_jobs, finished
from dcoral.scheduler.choices import RESOURCES

MATTERS = 0.05  # of all processor-hours, or of all waiting


def holds(jobs: pd.DataFrame, resource: str) -> np.ndarray:
    """Whether each job takes any of the resource."""
    check_choice("resource", resource, RESOURCES)
    if resource == "procs":
        return np.full(len(jobs), True)
    if "gpus" not in jobs or not (jobs["gpus"] > 0).any():
        raise ValueError("no job in the log holds a GPU; from sacct, export ReqTRES or AllocTRES")
    return (jobs["gpus"] > 0).to_numpy()


def measured_in(jobs: pd.DataFrame, resource: str) -> pd.DataFrame:
    """The job table with its widths in this resource, so that all that follows counts in it.

    For "gpus", `procs` becomes the GPUs, and the jobs with none are left out, with a warning.
    The header's machine size, which is in processors, is dropped.
    """
    holding = holds(jobs, resource)
    if resource in ("procs", jobs.attrs.get("resource")):
        return jobs
    if not holding.all():
        warnings.warn(f"{(~holding).sum():,} jobs hold no GPU and are left out", LogWarning, 2)
    table = jobs.assign(procs=np.ceil(jobs["gpus"]), allocated=np.ceil(jobs["gpus"]))[holding]
    table.attrs = {**jobs.attrs, "machine_procs": None, "resource": resource}
    return table


def unit(table: pd.DataFrame) -> str:
    """What the widths of a job table or a schedule count: "processors" or "GPUs"."""
    return RESOURCES[table.attrs.get("resource", "procs")]


def held_procs(jobs: pd.DataFrame) -> np.ndarray:
    """The processors that each job held; or that it asked for, where the log does not say."""
    allocated = jobs.get("allocated", jobs["procs"]).to_numpy(float)
    return np.where(np.isfinite(allocated) & (allocated > 0), allocated, jobs["procs"])


def eligible_times(jobs: pd.DataFrame) -> np.ndarray:
    """When each job was free of holds and dependencies; or was submitted, if that is not known."""
    return np.fmax(jobs.get("eligible", jobs["submit"]), jobs["submit"]).to_numpy(float)


def recorded_waits(jobs: pd.DataFrame) -> pd.Series:
    """Seconds from eligibility to the start; NaN for a job that is still queued."""
    return (jobs["start"] - eligible_times(jobs)).clip(lower=0)


def holding_matters(jobs: pd.DataFrame) -> bool:
    """Whether allocations change the processor-hours, or holds the waits, by over 5%."""
    done = jobs[finished(jobs)]
    misplaced = np.abs(held_procs(done) - done["procs"]) @ done["runtime"]
    on_hold = (eligible_times(done) - done["submit"]).sum()
    waited = (done.get("start", done["submit"]) - done["submit"]).sum()
    work = done["procs"] @ done["runtime"]
    return bool(misplaced > MATTERS * work or on_hold > MATTERS * waited)


def machine_size(jobs: pd.DataFrame, procs: int | None = None, held: bool | None = None) -> int:
    """The number of processors to replay a log on.

    Parameters
    ----------
    jobs : DataFrame
        As `dcoral.read_log` returns it.
    procs : int, optional
        The size, if you know it.
    held : bool, optional
        Whether the peak counts allocated processors, and not requested ones; as in `dcoral.replay`.

    Returns
    -------
    int
        `procs`; or else the size in the log's header; or else, with a warning, its peak use.
    """
    if procs is None:
        procs = jobs.attrs.get("machine_procs") or None
    if procs is None:
        procs = peak_use(jobs, holding_matters(jobs) if held is None else held)
        message = (
            f"the log does not give the machine's size, so its peak use of {procs:,} "
            f"{unit(jobs)} stands in; give the true size as procs (--procs)"
        )
        warnings.warn(message, LogWarning, 2)
    check_count("procs", procs)
    if procs > occupancy.LARGEST_MACHINE:
        raise ValueError(f"procs is over {occupancy.LARGEST_MACHINE:,}, and no machine is so large")
    return int(procs)


def peak_use(jobs: pd.DataFrame, held: bool = True) -> int:
    """The most processors in use at once, as allocated if `held`, or as requested; at least 1."""
    check_jobs(jobs, "start", "runtime", "procs")
    started = jobs[jobs["start"].notna()]
    procs = held_procs(started) if held else started["procs"].to_numpy()
    start = started["start"].to_numpy()
    return max(occupancy.peak_use(start, start + started["runtime"].to_numpy(), procs), 1)


def utilisation(jobs: pd.DataFrame, machine: int) -> float:
    """The share of the machine in use, from the first end to the last submission.

    Outside those times, a log lacks some of the jobs that were running.
    """
    done = jobs[finished(jobs)]
    start = done["start"]
    end = start + done["runtime"]
    since, until = end.min(), done["submit"].max()
    if until <= since:
        since, until = start.min(), end.max()
    seconds = end.clip(since, until) - start.clip(since, until)
    return float(seconds @ held_procs(done) / (machine * (until - since)))
