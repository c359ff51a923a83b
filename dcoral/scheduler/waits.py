"""What a schedule means for those who wait in it."""

from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.resampling import TINY, interval, mean_draws, time_blocks
from dcoral.common.units import HOUR, MINUTE
from dcoral.logs.table import aligned
from dcoral.scheduler.head_starts import SHORTEST_COUNTED

WIDTHS = {"up to 2%": 0.02, "2-10%": 0.1, "10-50%": 0.5, "over 50%": 1.0}  # of the machine
LENGTHS = {
    "up to 1 min": MINUTE,
    "1-10 min": 10 * MINUTE,
    "10-60 min": HOUR,
    "1-6 h": 6 * HOUR,
    "over 6 h": np.inf,
}
BAND_TITLES = {"length": "runtime", "width": "share of the machine"}
FEWEST_JOBS = 10  # of a user, for their mean wait to say anything


def slowdown(wait: pd.Series, runtime: pd.Series) -> pd.Series:
    """Each job's bounded slowdown."""
    return ((wait + runtime) / runtime.clip(lower=SHORTEST_COUNTED)).clip(lower=1)


def summarise(schedule: pd.DataFrame) -> dict[str, float]:
    """Four measures of how long a schedule's jobs wait.

    Parameters
    ----------
    schedule : DataFrame
        The result of `dcoral.replay`.

    Returns
    -------
    dict
        The mean ``bounded_slowdown``; and ``mean_wait``, ``p99_wait`` (the 99th percentile) and
        ``max_wait``, in seconds.
    """
    wait = schedule["wait"]
    return {
        "bounded_slowdown": float(schedule["slowdown"].mean()),
        "mean_wait": float(wait.mean()),
        "p99_wait": float(wait.quantile(0.99, "higher")),
        "max_wait": float(wait.max()),
    }


def intervals(schedule: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """95% intervals of `summarise`'s measures, but for the maximum. NaN for under three days."""
    wait = schedule["wait"].to_numpy()
    # Woodruff's method: the share of jobs in the tail has an interval, and its ends are quantiles.
    in_tail = wait >= np.quantile(wait, 0.99, method="higher")
    shares = interval(0.99 + in_tail.mean() - mean_draws(in_tail, blocks(schedule)))
    tail = np.interp(shares, np.linspace(0, 1, len(wait)), np.sort(wait))
    return {
        "bounded_slowdown": _mean_interval(schedule, "slowdown"),
        "mean_wait": _mean_interval(schedule, "wait"),
        "p99_wait": tuple(tail),
    }


def mean_measures(schedules: list[pd.DataFrame]) -> pd.Series:
    """The mean over these schedules of `summarise`'s measures, and of their intervals' ends."""
    rows = list(map(summarise, schedules))
    for row, schedule in zip(rows, schedules):
        for name, ends in intervals(schedule).items():
            row[f"{name}_ci_low"], row[f"{name}_ci_high"] = ends
    return pd.DataFrame(rows).mean()


def who_pays(schedule: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """How a change of policy moves the waits of short, long, narrow and wide jobs.

    Parameters
    ----------
    schedule, baseline : DataFrame
        Results of `dcoral.replay` for the same jobs, with the change and without it.

    Returns
    -------
    DataFrame
        A row for each band of runtime (``length``) and of share of the machine (``width``), with
        its number of ``jobs`` and their mean wait in seconds, ``before`` and ``after``.
    """
    share = schedule["procs"] / schedule.attrs["machine_procs"]
    tables = {}
    for by, values, bands in ("length", schedule["runtime"], LENGTHS), ("width", share, WIDTHS):
        band = pd.cut(values, [0, *bands.values()], labels=list(bands))
        tables[by] = _mean_waits(schedule, baseline, band)
    return pd.concat(tables, names=["by", "band"])


def user_waits(schedule: pd.DataFrame, baseline: pd.DataFrame, jobs: pd.DataFrame) -> pd.DataFrame:
    """How a change of policy moves each user's waits, the worst hit first.

    Parameters
    ----------
    schedule, baseline : DataFrame
        Results of `dcoral.replay` for the same jobs, with the change and without it.
    jobs : DataFrame
        The jobs that were replayed, for their ``user``.

    Returns
    -------
    DataFrame
        A row for each user with ten jobs or more (if there is none, for those with the most): the
        number of ``jobs``, and their mean wait in seconds, ``before`` and ``after``.
    """
    users = _mean_waits(schedule, baseline, aligned(jobs["user"], schedule, "the jobs").to_numpy())
    users = users[users["jobs"] >= min(FEWEST_JOBS, users["jobs"].max())]
    return users.iloc[np.argsort(users["before"] - users["after"], kind="stable")]


def _mean_waits(schedule: pd.DataFrame, baseline: pd.DataFrame, group: Any) -> pd.DataFrame:
    both = schedule.assign(before=aligned(baseline, schedule, "the baseline")["wait"])
    return both.groupby(group, observed=True).agg(
        jobs=("wait", "size"), before=("before", "mean"), after=("wait", "mean")
    )


def _mean_interval(schedule: pd.DataFrame, column: str) -> tuple[float, float]:
    """The interval of a column's mean, made on a log scale since waits are skewed and positive."""
    values = schedule[column].to_numpy()
    relative = mean_draws(values, blocks(schedule)) / (values.mean() + TINY)
    return interval(values.mean() * np.exp(relative - 1))


def blocks(schedule: pd.DataFrame) -> np.ndarray:
    """The week in which each job was submitted; or the day, if they span under eight weeks."""
    return time_blocks(schedule["submit"].to_numpy())
