"""A check that features use nothing from the future."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.checks import check_count
from dcoral.common.units import WEEK
from dcoral.logs.table import aligned, check_history, finished

LATER = "depends on what happened after its submission"


def check_causal(
    features: Callable[[pd.DataFrame], Any], jobs: pd.DataFrame, trials: int = 30, most: int = 5000
) -> str:
    """Check that a job's features do not change with what came after its submission.

    Each trial picks a job, drops the later submissions, gives every job not yet over another
    fate, and computes the features again.

    Parameters
    ----------
    features : function
        From a job table to a Series, DataFrame or array with a row per job.
    jobs : DataFrame
        A job table, in submit order.
    trials : int
        How many jobs to try.
    most : int
        They are picked among the log's first `most`.

    Returns
    -------
    str
        A sentence that says how much was checked.

    Raises
    ------
    ValueError
        On a leak, naming the feature and a job.

    Notes
    -----
    A pass is evidence, not proof: a leak that touches few jobs needs more trials. Three kinds are
    not seen at all. One comes from outside the function's argument, such as means computed
    beforehand over the whole log. One comes from a column that `keep=` kept, which is taken to
    be known at submission. And a count of queued jobs leaks, since the table lacks those that
    were later cancelled in the queue.
    """
    if not callable(features):
        raise ValueError("features must be the function that makes them, to be computed again")
    check_count("trials", trials)
    check_count("most", most)
    jobs = jobs.iloc[:most]
    check_history(jobs)
    if not jobs["submit"].is_monotonic_increasing:
        raise ValueError("the jobs must be in submit order, as read_log returns them")
    actual = feature_table(features, jobs)
    rng = np.random.default_rng(0)
    positions = np.sort(rng.choice(len(jobs), min(trials, len(jobs)), replace=False))
    for position in positions:
        other = feature_table(features, another_future(jobs, position, rng))
        # A column that one side lacks counts as 0 there, as one of `get_dummies` would be.
        before, after = actual.iloc[position].align(other.iloc[position], fill_value=0)
        if leaks := [str(name) for name in before.index if not _same(before[name], after[name])]:
            job = jobs["job_id"].iloc[position]
            raise ValueError(f"{', '.join(leaks)}: for job {job!r}, this {LATER}")
    if leak := own_outcome(actual, jobs):
        raise ValueError(leak)
    return f"No leak found in {actual.shape[1]} features, at {len(positions)} jobs."


def own_outcome(features: pd.DataFrame, jobs: pd.DataFrame) -> str | None:
    """A sentence that names a feature which copies each job's runtime or end, if there is one."""
    done = finished(jobs)
    if (jobs["runtime"] == jobs["requested"])[done].all():
        return None
    for name, values in features.select_dtypes("number")[done].items():
        for outcome in "runtime", "end":
            if np.array_equal(values.to_numpy(float, na_value=np.nan), jobs[outcome][done]):
                return f"{name}: this is each job's own {outcome}, which {LATER}"
    return None


def another_future(jobs: pd.DataFrame, position: int, rng: np.random.Generator) -> pd.DataFrame:
    """The log as it might have gone on from this job's submission, with nothing more submitted."""
    now = jobs["submit"].iloc[position]
    jobs = jobs[jobs["submit"] <= now].copy()
    unstarted = ~(jobs["start"] <= now) | (np.arange(len(jobs)) == position)
    unended = ~(jobs["end"] <= now)

    def delays() -> np.ndarray:
        return np.ceil(WEEK ** rng.random(len(jobs)))

    jobs["start"] = jobs["start"].mask(unstarted, now + delays())
    jobs["end"] = jobs["end"].mask(unended, np.maximum(jobs["start"], now) + delays())
    jobs["runtime"] = jobs["runtime"].mask(unended, jobs["end"] - jobs["start"])
    if "status" in jobs:
        fates = rng.choice(["completed", "failed", "cancelled", "timeout"], len(jobs))
        jobs["status"] = jobs["status"].astype("str").mask(unended, fates)
    if "eligible" in jobs:
        released = np.minimum(now + delays(), jobs["start"])
        jobs["eligible"] = jobs["eligible"].where(jobs["eligible"] <= now, released)
    for name in jobs.filter(regex="^(used_|allocated$)"):
        jobs[name] = jobs[name].mask(unstarted if name == "allocated" else unended, delays())
    return jobs


def feature_table(features: Any, jobs: pd.DataFrame) -> pd.DataFrame:
    """A row per job and a name per column, from features or the function that makes them."""
    values = features(jobs.copy()) if callable(features) else features
    table = pd.DataFrame(aligned(values, jobs, "the features"), jobs.index)
    if table.empty or not table.columns.is_unique:
        raise ValueError("the features need a row and a column or more, and no name twice")
    return table.rename(columns=lambda name: f"feature {name}" if isinstance(name, int) else name)


def _same(a: Any, b: Any) -> bool:
    if pd.isna(a) or pd.isna(b):
        return pd.isna(a) and pd.isna(b)
    if isinstance(a, float | np.floating):
        return math.isclose(a, b, abs_tol=1e-9)
    return a == b
