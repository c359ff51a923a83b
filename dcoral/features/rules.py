"""Predictions that need no training, which every model has to beat."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.features.timeline import Events
from dcoral.labels import EDGES, class_names, error_class, largest_class
from dcoral.logs.table import capped_runtime

COMMONEST = "commonest class"
REQUEST_RULE = "request rule"
LAST_JOB_RULE = "last-job rule"
VOTE_RULE = "vote rule"
RULES = (COMMONEST, REQUEST_RULE, LAST_JOB_RULE, VOTE_RULE)

VOTERS = 10  # jobs per group
FADING = 0.7  # the weight that a vote keeps for each later job
REQUEST_VOTE = 0.3  # the weight of the request rule's vote


def last_job_runtime(jobs: pd.DataFrame) -> np.ndarray:
    """The last-job rule's runtime: that of the user's last finished job with the same request.

    Without such a job it is that of the user's last finished job, cut at the request. For a user's
    first job it is the request.

    Parameters
    ----------
    jobs : pandas.DataFrame
        A whole job table, as `dcoral.read_log` returns.

    Returns
    -------
    numpy.ndarray
        Seconds for each job. They exceed the request where the earlier job ran past its own.
    """
    ends = Events(jobs, "end")
    runtime = jobs["runtime"].to_numpy(float)
    any_request = ends.by("user").latest(runtime)
    fallback = np.fmin(any_request, jobs["requested"].to_numpy(float))
    return ends.by("user", "requested").latest(runtime, default=fallback)


def last_two_runtime(jobs: pd.DataFrame) -> np.ndarray:
    """The mean of the user's last two runtimes, cut at the request; with fewer, the request."""
    past = Events(jobs, "end").by("user")
    runtime = capped_runtime(jobs)
    mean = np.ceil((past.latest(runtime) + past.latest(runtime, 2)) / 2)
    return np.fmin(mean, jobs["requested"].to_numpy(float))


def voters(jobs: pd.DataFrame, fading: float = FADING) -> Iterator[tuple[np.ndarray, float]]:
    """Each voter's runtime for every job (NaN where it has none), and its weight.

    The user's last jobs with this request vote. So, again, do the last with this width too.
    """
    ends = Events(jobs, "end")
    runtime = jobs["runtime"].to_numpy(float)
    for group in ("user", "requested"), ("user", "requested", "procs"):
        past = ends.by(*group)
        for age in range(VOTERS):
            yield past.latest(runtime, age + 1), fading**age


def vote_class(
    jobs: pd.DataFrame,
    edges: ArrayLike = EDGES,
    fading: float = FADING,
    request_vote: float = REQUEST_VOTE,
) -> np.ndarray:
    """The class that wins when earlier jobs vote for the one that their runtime would give."""
    requested = jobs["requested"].to_numpy(float)
    rows = np.arange(len(jobs))
    votes = np.zeros((len(jobs), len(class_names(edges))))
    votes[rows, largest_class(requested, edges)] = request_vote
    for runtime, weight in voters(jobs, fading):
        votes[rows, error_class(requested, runtime, edges)] += weight * np.isfinite(runtime)
    return votes.argmax(1)


def vote_runtime(jobs: pd.DataFrame) -> np.ndarray:
    """The vote in seconds: the voter's runtime with the best min/max accuracy on all the voters'.

    A job with no voters gets the last-job rule's runtime. All are cut at the request.
    """
    requested = jobs["requested"].to_numpy(float)
    votes = [
        (np.minimum(runtime, requested).astype(np.float32), weight)
        for runtime, weight in voters(jobs)
    ]
    chosen = np.minimum(last_job_runtime(jobs), requested)
    best = np.zeros(len(jobs))
    for guess, _ in votes:
        support = sum(
            weight * np.fmax(np.minimum(guess / other, other / guess), 0)  # NaN counts as 0
            for other, weight in votes
        )
        chosen = np.where(support > best, guess, chosen)
        best = np.maximum(support, best)
    return chosen


def rule_classes(jobs: pd.DataFrame, edges: ArrayLike = EDGES) -> pd.DataFrame:
    """The class that each of three rules predicts for each job. None of them needs training.

    request rule
        The job ends at once, and so falls in the last class that its request allows.
    last-job rule
        The job runs for `last_job_runtime`.
    vote rule
        The user's last ten finished jobs with this request each vote for the class that their
        runtime would give. Each has 0.7 of the weight of the one after it. The last ten that also
        had as many processors vote again, and the request rule gets 0.3 of a vote.

    Parameters
    ----------
    jobs : pandas.DataFrame
        A whole job table, as `dcoral.read_log` returns.
    edges : array_like
        The classes' upper ends in seconds, as in `dcoral.label`.

    Returns
    -------
    pandas.DataFrame
        A column of classes for each rule, indexed as `jobs`.
    """
    classes = {
        REQUEST_RULE: largest_class(jobs["requested"], edges),
        LAST_JOB_RULE: error_class(jobs["requested"], last_job_runtime(jobs), edges),
        VOTE_RULE: vote_class(jobs, edges),
    }
    return pd.DataFrame(classes, jobs.index)


# The same rules in seconds. A request is its user's own estimate.
RULE_RUNTIMES: dict[str, Callable] = {
    REQUEST_RULE: lambda jobs: jobs["requested"].to_numpy(float),
    LAST_JOB_RULE: last_job_runtime,
    VOTE_RULE: vote_runtime,
}
