"""The one way to compare two methods: estimates whose draws are paired, and can be subtracted."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval

MEAN = "mean"


class Estimate(NamedTuple):
    """A figure, and the same figure in each draw. The draws are NaN if there was too little."""

    value: float
    draws: np.ndarray

    def with_interval(self) -> tuple[float, float, float]:
        return float(self.value), *interval(self.draws)


Estimates = dict[tuple[str, str], Estimate]  # by method and metric


def mean_over_logs(estimates: Sequence[Estimate], mean: Callable[..., Any] = np.mean) -> Estimate:
    """The mean of one estimate from each log. Its interval holds for these logs, and no others."""
    # A shift for each log makes the logs' draws independent, and keeps methods paired.
    draws = [np.roll(estimate.draws, shift) for shift, estimate in enumerate(estimates)]
    return Estimate(mean([estimate.value for estimate in estimates]), mean(draws, axis=0))


def with_mean(
    by_log: Mapping[str, Estimates], tabulate: Callable, mean: Callable[..., Any] = np.mean
) -> pd.DataFrame:
    """Each log's table, and then that of the mean of every estimate that all the logs have."""
    logs = list(by_log.values())
    shared = [key for key in logs[0] if all(key in log for log in logs)]
    means = {key: mean_over_logs([log[key] for log in logs], mean) for key in shared}
    tables = {log: tabulate(estimates) for log, estimates in {**by_log, MEAN: means}.items()}
    return pd.concat(tables, names=["log"])


def interval_table(estimates: Estimates) -> pd.DataFrame:
    """A row per method, with each metric and its interval: NAME, NAME_ci_low and NAME_ci_high."""
    rows: dict = {method: {} for method, _ in estimates}
    for (method, metric), estimate in estimates.items():
        columns = metric, f"{metric}_ci_low", f"{metric}_ci_high"
        rows[method].update(zip(columns, estimate.with_interval()))
    return pd.DataFrame(rows.values(), pd.Index(rows, name="method"))


def side(low: float, high: float, threshold: float = 0) -> str | None:
    """Where an interval lies: "above", "below" or "across". With no interval there is no side."""
    if np.isnan(low):
        return None
    if low > threshold:
        return "above"
    return "below" if high < threshold else "across"
