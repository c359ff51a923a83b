"""A check that features use nothing from the future."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.checks import check_count
from dcoral.common.units import DAY
from dcoral.logs.table import aligned, check_history


def check_causal(
    features: Callable[[pd.DataFrame], Any], jobs: pd.DataFrame, trials: int = 30, most: int = 5000
) -> str:
    """Raise ValueError, naming the feature and a job, if what came after a job's submission changes its features.

    `features` maps a job table to a Series, DataFrame or array with a row per job. Each trial picks one of the log's
    first `most` jobs, drops the later submissions, and gives every job not yet over another fate. A pass is evidence,
    not proof: a leak that touches few jobs needs more trials, and one that comes from anywhere but the function's
    argument, such as a table of means over the whole log, is not seen.
    """
    if not callable(features):
        raise ValueError(
            "features must be the function that makes them, since they have to be computed again"
        )
    check_count("trials", trials)
    check_history(jobs := jobs.iloc[:most])
    rng, actual = np.random.default_rng(0), _table(features, jobs)
    positions = np.sort(rng.choice(len(jobs), min(trials, len(jobs)), replace=False))
    for position in positions:
        before, after = (
            actual.iloc[position],
            _table(features, another_future(jobs, position, rng)).iloc[position],
        )
        if leaks := [
            str(name)
            for name in before.index
            if name in after and not _same(before[name], after[name])
        ]:
            job = jobs["job_id"].iloc[position]
            raise ValueError(
                f"{', '.join(leaks)}: for job {job!r}, this depends on what happened after its submission"
            )
    if leak := own_outcome(actual, jobs):
        raise ValueError(leak)
    return f"No leak found in {actual.shape[1]} features, at {len(positions)} jobs."


def own_outcome(features: pd.DataFrame, jobs: pd.DataFrame) -> str | None:
    """The plainest leak, in words: a feature that is a copy of each job's runtime or end."""
    done = jobs["runtime"].notna().to_numpy()
    if (jobs["runtime"] == jobs["requested"])[done].all():
        return None
    for name, values in features.select_dtypes("number")[done].items():
        for outcome in "runtime", "end":
            if np.array_equal(values.to_numpy(float, na_value=np.nan), jobs[outcome][done]):
                return f"{name}: this is each job's own {outcome}, which depends on what happened after its submission"
    return None


def another_future(jobs: pd.DataFrame, position: int, rng: np.random.Generator) -> pd.DataFrame:
    """The log as it might have gone on from this job's submission, had nothing more been submitted."""
    now = jobs["submit"].iloc[position]
    jobs = jobs[jobs["submit"] <= now].copy()
    unstarted, unended = (
        ~(jobs["start"] <= now) | (np.arange(len(jobs)) == position),
        ~(jobs["end"] <= now),
    )

    def delays() -> np.ndarray:
        return np.ceil((7 * DAY) ** rng.random(len(jobs)))

    jobs["start"] = jobs["start"].mask(unstarted, now + delays())
    jobs["end"] = jobs["end"].mask(unended, np.maximum(jobs["start"], now) + delays())
    jobs["runtime"] = jobs["runtime"].mask(unended, jobs["end"] - jobs["start"])
    if "status" in jobs:
        fates = rng.choice(["completed", "failed", "cancelled", "timeout"], len(jobs))
        jobs["status"] = jobs["status"].astype("str").mask(unended, fates)
    if "eligible" in jobs:
        jobs["eligible"] = jobs["eligible"].mask(
            ~(jobs["eligible"] <= now), np.minimum(now + delays(), jobs["start"])
        )
    for name in jobs.filter(regex="^(used_|allocated$)"):
        jobs[name] = jobs[name].mask(unstarted if name == "allocated" else unended, delays())
    return jobs


def _table(features: Callable[[pd.DataFrame], Any], jobs: pd.DataFrame) -> pd.DataFrame:
    values = aligned(features(jobs.copy()), jobs, "the features")
    return pd.DataFrame(values).rename(
        columns=lambda name: f"feature {name}" if isinstance(name, int) else name
    )


def _same(a: Any, b: Any) -> bool:
    if pd.isna(a) or pd.isna(b):
        return pd.isna(a) and pd.isna(b)
    return bool(
        a == b or (isinstance(a, float | np.floating) and np.isclose(a, b, rtol=1e-9, atol=1e-9))
    )
