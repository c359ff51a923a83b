"""The paper's features: a job's request, and the history features of Gaussier et al. (SC15)."""

import re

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
IN_SECONDS = re.compile(
    r"requested|cpu_time|.*runtime|mean_last_\w+|running_(elapsed|longest)|since_last_end"
)


def paper_features(jobs: pd.DataFrame) -> pd.DataFrame:
    """26 numbers per job, from what was known at its submission.

    Eight come from the fields of the Standard Workload Format (SWF), 14 from the user's finished
    and running jobs, and four from the time of day and of the week.

    An id means nothing at another site. So the user becomes their share of the jobs finished so
    far, and every other category a flag: whether it differs from the user's last finished job.

    Parameters
    ----------
    jobs : pandas.DataFrame
        A job table, as `read_log` returns. Give the whole log, and select rows afterwards, since a
        job's features come from the jobs before it.

    Returns
    -------
    pandas.DataFrame
        Indexed as `jobs`. Times are in seconds and memory in MiB. What is unknown is 0.

    References
    ----------
    Gaussier et al., "Improving backfilling by using machine learning to predict running times",
    SC15, 2015.
    """
    return _features(jobs, SWF_NUMBERS, SWF_CATEGORIES)


def pbs_features(jobs: pd.DataFrame) -> pd.DataFrame:
    """`paper_features`, and ten fields that PBS and Slurm record at submission and SWF does not.

    These are the numbers `nodes`, `gpus`, `mpi_procs`, `cpu_time` and `array`, and flags for a
    change of `account`, `project`, `qos`, `place` and `select`.

    Parameters
    ----------
    jobs : pandas.DataFrame
        A whole job table, as `read_log` returns.

    Returns
    -------
    pandas.DataFrame
        36 columns, indexed as `jobs`. Times are in seconds and memory in MiB. What is unknown is 0.
    """
    return _features(jobs, PBS_NUMBERS, PBS_CATEGORIES)


def _features(
    jobs: pd.DataFrame, numbers: tuple[str, ...], categories: tuple[str, ...]
) -> pd.DataFrame:
    check_history(jobs)
    ends = Events(jobs, "end")
    past = ends.by("user")
    running = running_jobs(jobs, past, Events(jobs, "start").by("user"))

    given = jobs.reindex(columns=numbers)
    columns = {name: np.nan_to_num(given[name].to_numpy(float)) for name in numbers}
    n_finished = np.bincount(ends.first_seen, minlength=len(jobs)).cumsum()[: len(jobs)]
    columns["user_permille"] = _ratio(1000 * past.count, n_finished)
    for name in categories:
        codes = group_codes(jobs, name)
        columns[f"{name}_changed"] = past.latest(codes, default=codes) != codes
    columns |= _user_history(jobs, past, running)
    for name, period in ("day", DAY), ("week", WEEK):
        angle = 2 * np.pi * (local_time(jobs) % period) / period
        columns[f"{name}_sin"] = np.sin(angle)
        columns[f"{name}_cos"] = np.cos(angle)
    return pd.DataFrame(columns, jobs.index, dtype=float, copy=False)


def _user_history(
    jobs: pd.DataFrame, past: Timeline, running: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    submit, end, runtime, procs = (
        jobs[name].to_numpy(float) for name in ("submit", "end", "runtime", "procs")
    )
    last, second, third = (past.latest(runtime, back, default=0) for back in (1, 2, 3))
    mean_procs = _ratio(past.total(procs), past.count)
    return {
        "last_runtime": last,
        "second_last_runtime": second,
        "third_last_runtime": third,
        "mean_last_two": _ratio(last + second, np.minimum(past.count, 2)),
        "mean_last_three": _ratio(last + second + third, np.minimum(past.count, 3)),
        "mean_runtime": _ratio(past.total(runtime), past.count),
        "mean_procs": mean_procs,
        "procs_over_mean": _ratio(procs, mean_procs),
        "running_jobs": running["count"],
        "running_procs": running["procs"],
        "running_mean_procs": _ratio(running["procs"], running["count"]),
        "running_elapsed": running["elapsed"],
        "running_longest": running["longest"],
        "since_last_end": submit - past.latest(end, default=submit),
    }


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
