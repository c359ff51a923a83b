"""What a schedule means for those who wait in it."""

import numpy as np
import pandas as pd

from dcoral.common.resampling import TINY, interval, mean_draws, ratio_draws, time_blocks
from dcoral.common.units import HOUR, MINUTE
from dcoral.logs.table import aligned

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
    """95% intervals of `summarise`'s measures, but for the maximum. NaN for one day's jobs."""
    wait = schedule["wait"].to_numpy()
    # Woodruff's method: the share of jobs in the tail has an interval, and its ends are quantiles.
    in_tail = wait >= np.quantile(wait, 0.99, method="higher")
    shares = np.array(interval(0.99 + in_tail.mean() - mean_draws(in_tail, _blocks(schedule))))
    tail = np.interp(shares, np.linspace(0, 1, len(wait)), np.sort(wait))
    return {
        "bounded_slowdown": _mean_interval(schedule, "slowdown"),
        "mean_wait": _mean_interval(schedule, "wait"),
        "p99_wait": tuple(tail.tolist()),
    }


def resampled_ratio(
    schedule: pd.DataFrame, baseline: pd.DataFrame, column: str = "slowdown"
) -> np.ndarray:
    """A column's mean over the baseline's, in each paired draw of weeks (days, if under eight)."""
    baseline = aligned(baseline, schedule, "the baseline")
    return ratio_draws(schedule[column].to_numpy(), baseline[column].to_numpy(), _blocks(schedule))


def waits_by_width(schedule: pd.DataFrame) -> pd.DataFrame:
    """Jobs, and the mean wait in seconds with its interval, by share of the machine."""
    shares = schedule["procs"] / schedule.attrs["machine_procs"]
    return _waits_by(schedule, shares, WIDTHS).rename_axis("width")


def waits_by_length(schedule: pd.DataFrame) -> pd.DataFrame:
    """Jobs, and the mean wait in seconds with its interval, by runtime."""
    return _waits_by(schedule, schedule["runtime"], LENGTHS).rename_axis("length")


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
    tables = {}
    for name, waits_by in ("length", waits_by_length), ("width", waits_by_width):
        before = waits_by(baseline)
        after = waits_by(schedule)
        tables[name] = before[["jobs"]].assign(before=before["mean_wait"], after=after["mean_wait"])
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
    before = aligned(baseline, schedule, "the baseline")["wait"]
    both = pd.DataFrame({"before": before, "after": schedule["wait"]})
    groups = both.groupby(aligned(jobs["user"], schedule, "the jobs").to_numpy())
    users = groups.mean().assign(jobs=groups.size())[["jobs", "before", "after"]]
    users = users[users["jobs"] >= min(FEWEST_JOBS, users["jobs"].max())]
    gain = users["before"] - users["after"]
    return users.iloc[np.argsort(gain.to_numpy(), kind="stable")]


def _waits_by(schedule: pd.DataFrame, values: pd.Series, bands: dict[str, float]) -> pd.DataFrame:
    band_of_job = pd.cut(values, [0, *bands.values()], labels=list(bands))
    rows = {
        band: (len(part), part["wait"].mean(), *_mean_interval(part, "wait"))
        for band, part in schedule.groupby(band_of_job, observed=True)
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["jobs", "mean_wait", "low", "high"])


def _mean_interval(schedule: pd.DataFrame, column: str) -> tuple[float, float]:
    """The interval of a column's mean, made on a log scale since waits are skewed and positive."""
    values = schedule[column].to_numpy()
    relative = mean_draws(values, _blocks(schedule)) / (values.mean() + TINY)
    return interval(values.mean() * np.exp(relative - 1))


def _blocks(schedule: pd.DataFrame) -> np.ndarray:
    return time_blocks(schedule["submit"].to_numpy())
