"""A check that features use nothing from the future."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.checks import check_choice, check_count
from dcoral.common.units import WEEK
from dcoral.logs.parsing.headers import plain
from dcoral.logs.table import COLUMNS, OPTIONAL_COLUMNS, aligned, check_history, finished

LATER = "depends on what happened after its submission"
# The job table's columns that tell of a job's run, beside its times.
OUTCOMES = ["allocated", "status", "used_procs", "used_cpu", "used_memory"]
# The further columns that Slurm and PBS record at submission, without case or punctuation.
AT_SUBMISSION = (
    "workdir|workingdirectory|submitline|jobname|timelimit(raw)?|constraints|licenses|container|"
    "std(in|out|err)|wckey(id)?|uid|gid|req(cpus|gres|mem|nodes|tres)|resourcelist.+"
)


def check_causal(
    features: Callable[[pd.DataFrame], Any],
    jobs: pd.DataFrame,
    trials: int = 30,
    most: int = 5000,
    known: Sequence[str] = (),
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
    known : sequence of str
        The columns that you kept with `keep=`, or added, and that are known at submission. Any
        other is unknown until its job ends, unless the scheduler records it at submission, as
        Slurm does `WorkDir`, `SubmitLine` and `ReqTRES`.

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
    A pass is evidence, not proof: a leak that touches few jobs needs more trials. Two kinds are
    not seen at all. One comes from outside the function's argument, such as means computed
    beforehand over the whole log. And a count of queued jobs leaks, since the table lacks those
    that were later cancelled in the queue.
    """
    if not callable(features):
        raise ValueError("features must be the function that makes them, to be computed again")
    check_count("trials", trials)
    check_count("most", most)
    unknown = _unknown_columns(jobs, known)
    fates = {name: each.drop_duplicates() for name, each in jobs.filter(OUTCOMES + unknown).items()}
    jobs = jobs.iloc[:most]
    check_history(jobs)
    if not jobs["submit"].is_monotonic_increasing:
        raise ValueError("the jobs must be in submit order, as read_log returns them")
    actual = feature_table(features, jobs)
    check_no_copy(actual, jobs)
    rng = np.random.default_rng(0)
    positions = np.sort(rng.choice(len(jobs), min(trials, len(jobs)), replace=False))
    for position in positions:
        other = feature_table(features, _another_future(jobs, position, fates, rng))
        # A column that one side lacks counts as 0 there, as one of `get_dummies` would be.
        before, after = actual.iloc[position].align(other.iloc[position], fill_value=0)
        if leaks := [str(name) for name in before.index if not _same(before[name], after[name])]:
            message = f"{', '.join(leaks)}: for job {jobs['job_id'].iloc[position]!r}, this {LATER}"
            if unknown:
                message += (
                    f". If any of the columns {unknown} is known at submission, "
                    "list it in check_causal(..., known=[...]), and then give check=False"
                )
            raise ValueError(message)
    return f"No leak found in {actual.shape[1]} features, at {len(positions)} jobs."


def _unknown_columns(jobs: pd.DataFrame, known: Sequence[str]) -> list[str]:
    """The kept or added columns that are unknown until their job ends."""
    further = jobs.columns.difference([*COLUMNS, *OPTIONAL_COLUMNS])
    known = [known] if isinstance(known, str) else known
    for name in known:
        check_choice("a kept column in `known`", name, further)
    return [
        name for name in further.difference(known) if not re.fullmatch(AT_SUBMISSION, plain(name))
    ]


def check_no_copy(features: pd.DataFrame, jobs: pd.DataFrame) -> None:
    """Refuse each job's own runtime or end, which no trial sees if it comes from outside."""
    done = finished(jobs)
    if (jobs["runtime"] == jobs["requested"])[done].all():
        return
    for name, values in features.select_dtypes("number")[done].items():
        for outcome in "runtime", "end":
            if np.array_equal(values.to_numpy(float, na_value=np.nan), jobs[outcome][done]):
                raise ValueError(f"{name}: this is each job's own {outcome}, which {LATER}")


def _another_future(
    jobs: pd.DataFrame, position: int, fates: dict[str, pd.Series], rng: np.random.Generator
) -> pd.DataFrame:
    """The log as it might have gone on from this job's submission, with nothing more submitted.

    `fates` has the values that each column of outcomes can take.
    """
    now = jobs["submit"].iloc[position]
    jobs = jobs[jobs["submit"] <= now].copy()
    unstarted = ~(jobs["start"] <= now) | (np.arange(len(jobs)) == position)
    unended = ~(jobs["end"] <= now)

    def delays() -> np.ndarray:
        return np.ceil(WEEK ** rng.random(len(jobs)))

    jobs["start"] = jobs["start"].mask(unstarted, now + delays())
    jobs["end"] = jobs["end"].mask(unended, np.maximum(jobs["start"], now) + delays())
    jobs["runtime"] = jobs["runtime"].mask(unended, jobs["end"] - jobs["start"])
    if "eligible" in jobs:
        released = np.minimum(now + delays(), jobs["start"])
        jobs["eligible"] = jobs["eligible"].where(jobs["eligible"] <= now, released)
    for name, values in fates.items():
        drawn = values.sample(len(jobs), replace=True, random_state=rng)
        jobs[name] = jobs[name].mask(unstarted if name == "allocated" else unended, drawn.array)
    return jobs


def feature_table(features: Any, jobs: pd.DataFrame) -> pd.DataFrame:
    """A row per job and a name per column, from features or the function that makes them."""
    values = features
    if callable(features):
        values = features(jobs.copy())
        if np.shape(values)[:1] != (len(jobs),):
            raise ValueError(
                "the features must have a row for each job of the table that their function "
                "is given, and be computed from that table"
            )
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
