"""What a schedule means for those who wait in it."""

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval, resample, resampled_mean, time_blocks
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
FEWEST_JOBS = 10  # of a user, for their mean wait to say anything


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


def resampled_ratio(
    schedule: pd.DataFrame, baseline: pd.DataFrame, column: str = "slowdown"
) -> np.ndarray:
    """A column's mean over the baseline's, in each of the same draws of time; 1 where both are 0."""
    blocks, baseline = _blocks(schedule), aligned(baseline, schedule, "the baseline")
    ours, theirs = (
        resampled_mean(schedule[column], blocks),
        resampled_mean(baseline[column], blocks),
    )
    return (ours + 1e-9) / (theirs + 1e-9)


def waits_by_width(schedule: pd.DataFrame) -> pd.DataFrame:
    """Jobs, and the mean wait in seconds with its interval, by share of the machine."""
    return _waits_by(
        schedule, schedule["procs"] / schedule.attrs["machine_procs"], WIDTHS
    ).rename_axis("width")


def waits_by_length(schedule: pd.DataFrame) -> pd.DataFrame:
    """The same, by runtime."""
    return _waits_by(schedule, schedule["runtime"], LENGTHS).rename_axis("length")


def who_pays(schedule: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """Jobs, and their mean wait in seconds `before` and `after`, by length and by width."""
    tables = {}
    for name, waits_by in ("length", waits_by_length), ("width", waits_by_width):
        before, after = waits_by(baseline), waits_by(schedule)
        tables[name] = before[["jobs"]].assign(before=before["mean_wait"], after=after["mean_wait"])
    return pd.concat(tables, names=["by", "band"])


def user_waits(schedule: pd.DataFrame, baseline: pd.DataFrame, jobs: pd.DataFrame) -> pd.DataFrame:
    """The same for each user with enough jobs, the worst hit first."""
    both = pd.DataFrame(
        {"before": aligned(baseline, schedule, "the baseline")["wait"], "after": schedule["wait"]}
    )
    groups = both.groupby(aligned(jobs["user"], schedule, "the jobs").to_numpy())
    users = groups.mean().assign(jobs=groups.size())
    users = users.loc[
        users["jobs"] >= min(FEWEST_JOBS, users["jobs"].max()), ["jobs", "before", "after"]
    ]
    return users.iloc[np.argsort((users["before"] - users["after"]).to_numpy(), kind="stable")]


def _waits_by(schedule: pd.DataFrame, values: pd.Series, bands: dict[str, float]) -> pd.DataFrame:
    rows = {
        band: (
            len(part),
            part["wait"].mean(),
            *interval(resampled_mean(part["wait"], _blocks(part))),
        )
        for band, part in schedule.groupby(
            pd.cut(values, [0, *bands.values()], labels=list(bands)), observed=True
        )
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["jobs", "mean_wait", "low", "high"])


def _blocks(schedule: pd.DataFrame) -> np.ndarray:
    return np.unique(time_blocks(schedule["submit"].to_numpy()), return_inverse=True)[1]
