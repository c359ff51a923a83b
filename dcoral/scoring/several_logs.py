"""The same work on each of several logs."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcoral.scoring.estimates import MEAN

Logs = pd.DataFrame | Mapping[str, pd.DataFrame]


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
