"""What a schedule means for those who wait in it."""

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval, resample, resampled_mean, time_blocks
from dcoral.logs.table import aligned

WIDTHS = {"up to 2%": 0.02, "2-10%": 0.1, "10-50%": 0.5, "over 50%": 1.0}  # of the machine


def summarise(schedule: pd.DataFrame) -> dict[str, float]:
    """Mean bounded slowdown, and the mean, 99th-percentile and longest wait in seconds."""
    wait = schedule["wait"]
    return {
        "bounded_slowdown": float(schedule["slowdown"].mean()),
        "mean_wait": float(wait.mean()),
        "p99_wait": float(wait.quantile(0.99, "higher")),
        "max_wait": float(wait.max()),
    }


def intervals(schedule: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """95% intervals over weeks (days, for a short log). A maximum has none: resampling cannot exceed it."""
    blocks = _blocks(schedule)
    wait = schedule["wait"].to_numpy()
    # The 99th percentile of a draw, from each block's counts on a fine grid over the upper tail.
    grid = np.unique(np.quantile(wait, np.r_[0, np.linspace(0.9, 1, 400)], method="higher"))
    counts = np.zeros((blocks.max() + 1, len(grid)))
    np.add.at(counts, (blocks, np.searchsorted(grid, wait)), 1)
    below = (resample(len(counts)) @ counts).cumsum(1)
    return {
        "bounded_slowdown": interval(resampled_mean(schedule["slowdown"], blocks)),
        "mean_wait": interval(resampled_mean(wait, blocks)),
        "p99_wait": interval(grid[(below > 0.99 * below[:, -1:]).argmax(1)]),
    }


def resampled_ratio(schedule: pd.DataFrame, baseline: pd.DataFrame, column: str = "slowdown") -> np.ndarray:
    """A column's mean over the baseline's, in each of the same draws of time; 1 where both are 0."""
    blocks, baseline = _blocks(schedule), aligned(baseline, schedule, "the baseline")
    ours, theirs = resampled_mean(schedule[column], blocks), resampled_mean(baseline[column], blocks)
    return (ours + 1e-9) / (theirs + 1e-9)


def waits_by_width(schedule: pd.DataFrame) -> pd.DataFrame:
    """Jobs, and the mean wait in seconds with its interval, by share of the machine."""
    bands = pd.cut(schedule["procs"] / schedule.attrs["machine_procs"], [0, *WIDTHS.values()], labels=list(WIDTHS))
    rows = {
        band: (len(part), part["wait"].mean(), *interval(resampled_mean(part["wait"], _blocks(part))))
        for band, part in schedule.groupby(bands, observed=True)
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["jobs", "mean_wait", "low", "high"]).rename_axis("width")


def _blocks(schedule: pd.DataFrame) -> np.ndarray:
    return np.unique(time_blocks(schedule["submit"].to_numpy()), return_inverse=True)[1]
