"""One comparison on one log or on several, with intervals and a mean over the logs."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval

MEAN = "mean"
Logs = pd.DataFrame | Mapping[str, pd.DataFrame]


class Estimate(NamedTuple):
    value: float
    draws: np.ndarray  # its bootstrap draws, which are paired within a log


Estimates = dict[tuple[str, str], Estimate]  # by method and metric


def over_logs(work: Callable, logs: Mapping, methods: Mapping, **options: Any) -> dict:
    """`work(jobs, methods, **options)` by log. Whatever differs between logs is a dict by log."""
    if not (isinstance(logs, Mapping) and logs and MEAN not in logs):
        raise ValueError(f'give a job table, or several as {{"KTH": jobs, ...}}, none named {MEAN}')
    results: dict = {}
    for log, jobs in logs.items():
        print(f"{log}: log {len(results) + 1} of {len(logs)}", file=sys.stderr)
        results[log] = work(jobs, _for_log(methods, log), **_for_log(options, log))
    return results


def _for_log(given: Mapping, log: str) -> dict:
    chosen = dict(given)
    for name, value in given.items():
        if isinstance(value, Mapping) and log in value:
            chosen[name] = value[log]
        elif isinstance(value, Mapping | pd.Series | pd.DataFrame | np.ndarray | list | str | Path):
            raise ValueError(f"{name} has nothing for the log {log!r}; give it as a dict by log")
    return chosen


def with_mean(
    found: dict[str, Estimates], tabulate: Callable, mean: Callable = np.mean
) -> pd.DataFrame:
    """Each log's table, and then that of the mean of every estimate that all the logs have."""
    logs = list(found.values())
    means = {}
    for key in logs[0]:
        if all(key in log for log in logs):
            # A shift for each log makes the logs' draws independent, and keeps methods paired.
            draws = [np.roll(log[key].draws, shift) for shift, log in enumerate(logs)]
            means[key] = Estimate(mean([log[key].value for log in logs]), mean(draws, axis=0))
    tables = {log: tabulate(estimates) for log, estimates in (found | {MEAN: means}).items()}
    return pd.concat(tables, names=["log"])


def interval_table(found: Estimates) -> pd.DataFrame:
    """A row per method, with each metric and its interval: NAME, NAME_ci_low and NAME_ci_high."""
    rows: dict = {method: {} for method, _ in found}
    for (method, metric), (value, draws) in found.items():
        low, high = interval(draws)
        rows[method] |= {metric: value, f"{metric}_ci_low": low, f"{metric}_ci_high": high}
    return pd.DataFrame(rows.values(), pd.Index(rows, name="method"))
