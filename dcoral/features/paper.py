"""The paper's features: a job's own request, and the history features of Gaussier et al. (SC15)."""

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, WEEK
from dcoral.features.timeline import Events, Timeline, group_codes, running_jobs
from dcoral.logs.clock import local_time
from dcoral.logs.table import check_history

SWF_NUMBERS = ("requested", "procs", "memory")
SWF_CATEGORIES = ("group", "name", "queue", "partition")
PBS_NUMBERS = (*SWF_NUMBERS, "nodes", "gpus", "mpi_procs", "cpu_time", "array")
PBS_CATEGORIES = (*SWF_CATEGORIES, "account", "project", "qos", "place", "select")


def paper_features(jobs: pd.DataFrame) -> pd.DataFrame:
    """26 numbers per job: the SWF fields known at submission, and 18 features of history and time.

    Times are in seconds and memory in MiB; what is unknown is 0. An id means nothing at another
    site, so the user becomes their share of the jobs finished so far, and every other category a
    flag: whether it differs from the user's last finished job.
    """
    return _features(jobs, SWF_NUMBERS, SWF_CATEGORIES)


def pbs_features(jobs: pd.DataFrame) -> pd.DataFrame:
    """`paper_features`, plus the ten submit-time fields that PBS and Slurm record and SWF does not."""
    return _features(jobs, PBS_NUMBERS, PBS_CATEGORIES)


def _features(
    jobs: pd.DataFrame, numbers: tuple[str, ...], categories: tuple[str, ...]
) -> pd.DataFrame:
    check_history(jobs)
    ends = Events(jobs, "end")
    absent = np.zeros(len(jobs))
    columns = {name: jobs[name].to_numpy(float) if name in jobs else absent for name in numbers}
    n_finished = np.searchsorted(ends.first_seen, np.arange(len(jobs)), side="right")
    users = group_codes(jobs, "user")
    past = ends.by(users)
    columns["user_permille"] = _ratio(1000 * past.count, n_finished)
    for name in categories:
        codes = group_codes(jobs, name)
        columns[f"{name}_changed"] = 1.0 * ((past.latest(codes) != codes) & (past.count > 0))
    columns |= _user_history(jobs, past, running_jobs(jobs, past, Events(jobs, "start").by(users)))
    for name, period in ("day", DAY), ("week", WEEK):
        angle = 2 * np.pi * (local_time(jobs) % period) / period
        columns |= {f"{name}_sin": np.sin(angle), f"{name}_cos": np.cos(angle)}
    return pd.DataFrame(
        {name: np.nan_to_num(values) for name, values in columns.items()}, jobs.index, copy=False
    )


def _user_history(
    jobs: pd.DataFrame, past: Timeline, running: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    submit, end, runtime, procs = (
        jobs[name].to_numpy(float) for name in ("submit", "end", "runtime", "procs")
    )
    last = [np.nan_to_num(past.latest(runtime, back)) for back in (1, 2, 3)]
    mean_procs = _ratio(past.total(procs), past.count)
    return {
        "last_runtime": last[0],
        "second_last_runtime": last[1],
        "third_last_runtime": last[2],
        "mean_last_two": _ratio(last[0] + last[1], np.minimum(past.count, 2)),
        "mean_last_three": _ratio(last[0] + last[1] + last[2], np.minimum(past.count, 3)),
        "mean_runtime": _ratio(past.total(runtime), past.count),
        "mean_procs": mean_procs,
        "procs_over_mean": _ratio(procs, mean_procs),
        "running_jobs": running["count"].astype(float),
        "running_procs": running["procs"],
        "running_mean_procs": _ratio(running["procs"], running["count"]),
        "running_elapsed": running["elapsed"],
        "running_longest": running["longest"],
        "since_last_end": submit - past.latest(end),
    }


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
