"""The runtimes that a replayed scheduler plans with."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.checks import check_choice
from dcoral.features.rules import last_two_runtime
from dcoral.labels import EDGES
from dcoral.logs.table import aligned
from dcoral.scheduler.choices import ESTIMATES
from dcoral.scheduler.head_starts import length_over_urgency, quantiles_of


class ModelPolicy(NamedTuple):
    """How a forecast steers backfilling. `dcoral study policy` compares the choices."""

    quantile: str = "q40"  # the estimate
    # The guard: for how many seconds the head may be overdue before only requests count, and
    # whether a job that has started is expected to run for its "request" or its "estimate".
    patience: float = 0
    plan: str = "request"


def class_runtime(requested: ArrayLike, classes: ArrayLike) -> np.ndarray:
    """Turn predicted classes into seconds, so that a classifier can be replayed.

    Parameters
    ----------
    requested : array
        Each job's request, in seconds.
    classes : array
        Its class, from 0 to 5, in the same order.

    Returns
    -------
    ndarray
        The middle of the runtimes that the class allows for the request.
    """
    unused = np.array([0, 0, *EDGES, np.inf])  # class c leaves from unused[c] to unused[c + 1]
    limit = np.asarray(requested, float)
    number = np.asarray(classes, int)
    return limit - np.minimum([unused[number], unused[number + 1]], limit).mean(axis=0)


def forecast(jobs: pd.DataFrame) -> pd.DataFrame:
    """The predictions of a network that never saw this site, indexed as the jobs are."""
    from dcoral.history.predict import predict

    # Matching by id would take longer than a replay.
    return predict(jobs).drop(columns="job_id")


def planning_estimates(
    jobs: pd.DataFrame,
    estimate: str | ArrayLike,
    predictions: pd.DataFrame | ArrayLike | None,
    quantile: str,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each job's estimate in seconds; and its rank for backfilling, or None to rank by estimate."""
    if not isinstance(estimate, str):
        return np.asarray(aligned(estimate, jobs, "estimate"), float), None
    check_choice("estimate", estimate, ESTIMATES)
    if estimate == "last-two-recorded":
        return last_two_runtime(jobs), None
    if estimate not in ("model", "soft-walltime"):
        return jobs["runtime" if estimate == "actual" else "requested"].to_numpy(float), None
    if predictions is None:
        predictions = forecast(jobs)
    if estimate == "soft-walltime":
        if "soft_walltime" not in getattr(predictions, "columns", ()):
            raise ValueError("predictions has no column soft_walltime; dcoral.predict gives one")
        return aligned(predictions, jobs, "predictions")["soft_walltime"].to_numpy(float), None
    quantiles = quantiles_of(predictions, jobs)
    if len(quantiles.columns) == 1:  # a point estimate
        return quantiles.iloc[:, 0].to_numpy(float), None
    check_choice("the policy's quantile", quantile, quantiles.columns)
    return quantiles[quantile].to_numpy(float), length_over_urgency(quantiles)
