"""Predictions that need no training, which every model has to beat."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.features.timeline import Events, group_codes
from dcoral.labels import EDGES, checked_edges, error_class, largest_class
from dcoral.logs.table import capped_runtime

RULES = ("commonest class", "request rule", "last-job rule", "vote rule")
COMMONEST, REQUEST_RULE, LAST_JOB_RULE, VOTE_RULE = RULES
VOTERS, FADING, REQUEST_VOTE = (
    10,
    0.7,
    0.3,
)  # jobs per group; a vote's weight per later job; the request rule's vote


def last_job_runtime(jobs: pd.DataFrame) -> np.ndarray:
    """The user's latest runtime with this request; else their latest, capped; else the request."""
    ends = Events(jobs, "end")
    runtime, requested = jobs["runtime"].to_numpy(float), jobs["requested"].to_numpy(float)
    same_request = ends.by(group_codes(jobs, "user", "requested")).latest(runtime)
    any_request = ends.by(group_codes(jobs, "user")).latest(runtime)
    return np.where(np.isnan(same_request), np.fmin(any_request, requested), same_request)


def last_two_runtime(jobs: pd.DataFrame) -> np.ndarray:
    """The mean of the user's last two runtimes, capped at the request; the request until there are two."""
    past = Events(jobs, "end").by(group_codes(jobs, "user"))
    runtime, requested = capped_runtime(jobs), jobs["requested"].to_numpy(float)
    return np.fmin(np.ceil((past.latest(runtime) + past.latest(runtime, 2)) / 2), requested)


def _voters(jobs: pd.DataFrame, fading: float = FADING) -> Iterator[tuple[np.ndarray, float]]:
    """Runtimes (or NaN) and weights of the user's last jobs with this request, and again with this width too."""
    ends, runtime = Events(jobs, "end"), jobs["runtime"].to_numpy(float)
    for group in ("user", "requested"), ("user", "requested", "procs"):
        past = ends.by(group_codes(jobs, *group))
        for age in range(VOTERS):
            yield past.latest(runtime, age + 1), fading**age


def vote_class(
    jobs: pd.DataFrame,
    edges: ArrayLike = EDGES,
    fading: float = FADING,
    request_vote: float = REQUEST_VOTE,
) -> np.ndarray:
    """Each of those jobs votes for the class that its runtime would give this one."""
    requested, rows = jobs["requested"].to_numpy(float), np.arange(len(jobs))
    votes = np.zeros((len(jobs), len(checked_edges(edges)) + 2))
    votes[rows, largest_class(requested, edges)] = request_vote
    for runtime, weight in _voters(jobs, fading):
        votes[rows, error_class(requested, runtime, edges)] += weight * np.isfinite(runtime)
    return votes.argmax(1)


def vote_runtime(jobs: pd.DataFrame) -> np.ndarray:
    """The voter's runtime that has the best min/max accuracy on all the voters'; with none, the last-job rule's."""
    requested = jobs["requested"].to_numpy(float)
    voters = [
        (np.minimum(runtime, requested).astype(np.float32), weight)
        for runtime, weight in _voters(jobs)
    ]
    chosen, best = np.minimum(last_job_runtime(jobs), requested), np.zeros(len(jobs))
    for guess, _ in voters:
        support = sum(
            weight * np.fmax(np.minimum(guess / other, other / guess), 0)
            for other, weight in voters
        )
        chosen, best = np.where(support > best, guess, chosen), np.maximum(support, best)
    return chosen


def rule_classes(jobs: pd.DataFrame, edges: ArrayLike = EDGES) -> pd.DataFrame:
    """What the rules that need no source site predict for each job."""
    return pd.DataFrame(
        {
            REQUEST_RULE: largest_class(jobs["requested"], edges),
            LAST_JOB_RULE: error_class(jobs["requested"], last_job_runtime(jobs), edges),
            VOTE_RULE: vote_class(jobs, edges),
        },
        jobs.index,
    )


# The same rules in seconds. A request is its user's own estimate.
RULE_RUNTIMES: dict[str, Callable[[pd.DataFrame], np.ndarray]] = {
    REQUEST_RULE: lambda jobs: jobs["requested"].to_numpy(float),
    LAST_JOB_RULE: last_job_runtime,
    VOTE_RULE: vote_runtime,
}
