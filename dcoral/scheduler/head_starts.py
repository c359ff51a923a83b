"""Head starts: a job that is likely to be short queues as if it had arrived earlier.

The replay and `dcoral steer` both take theirs from here, so that what is switched on is what was
measured.
"""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.checks import check_choice
from dcoral.common.units import HOUR
from dcoral.features.rules import last_job_runtime
from dcoral.logs.table import aligned, finished
from dcoral.scheduler.machine import recorded_waits


class Ramp(NamedTuple):
    """How a job's estimated runtime sets its share of the longest head start."""

    short: float  # seconds: an estimate of this or less earns all of it
    long: float  # and of this or more, none
    trust: float  # the rule's weight on the last job's runtime, against the request


PREDICTORS = ("request", "rule", "model")  # what a live queue can use
DEFAULT_PREDICTOR = "rule"
SHORTEST_COUNTED = 10  # seconds: the bound in "bounded slowdown"
# When a job ends, a replay revises so many of its waiting siblings (the jobs with its user and
# request), oldest first. The bound keeps a large array cheap.
REVISED = 10
# These two are the best of `dcoral study ramp`. It tries 27 settings on five tuning logs, and takes
# the least slowdown among those that keep every log's longest wait within 1.5 times.
RAMP = Ramp(SHORTEST_COUNTED, 24 * HOUR, 0.5)
MEAN_WAITS = 48  # the longest head start, in the site's mean waits
MOST_HOURS = 168  # by default Slurm stops counting a job's age after a week
HOURS_WITHOUT_HISTORY = 24.0


def head_start_seconds(estimate: ArrayLike, hours: float) -> np.ndarray:
    """The head start that each estimated runtime earns: whole seconds, from 0 to `hours`.

    It falls with the logarithm of the estimate, from all at 10 s to none at 24 h.
    """
    check_hours(hours)
    return on_the_ramp(np.asarray(estimate, float), hours * HOUR, RAMP).astype(np.int64)


def on_the_ramp(estimate: Any, most: float, ramp: Ramp) -> Any:
    """The head start, of at most `most` seconds, for a number or an array of estimates."""
    within = np.minimum(np.maximum(estimate, ramp.short), ramp.long)
    return np.floor(most * (np.log(ramp.long / within) / np.log(ramp.long / ramp.short)))


def blend(last_runtime: Any, requested: Any, ramp: Ramp) -> Any:
    """The rule's estimate: a weighted geometric mean of the last runtime and the request."""
    return requested * np.minimum(last_runtime / requested, 1.0) ** ramp.trust


def check_hours(hours: float) -> None:
    """Refuse a longest head start that is not a number of hours, up to a year."""
    if isinstance(hours, bool | np.timedelta64) or not (
        isinstance(hours, Real) and 0 <= hours <= 24 * 365
    ):
        raise ValueError(f"the longest head start is {hours!r} hours; it must be from 0 to 8,760")


def default_hours(jobs: pd.DataFrame, mean_waits: float = MEAN_WAITS) -> float:
    """The longest head start that suits a site.

    Parameters
    ----------
    jobs : DataFrame
        As `dcoral.read_log` returns it.
    mean_waits : float
        How many times the log's mean wait to give.

    Returns
    -------
    float
        Whole hours, from 1 to 168; or 24 if the log has under 100 started jobs, or no waits.
    """
    waits = recorded_waits(jobs).dropna() if "start" in jobs else pd.Series()
    if len(waits) < 100 or not waits.any():
        return HOURS_WITHOUT_HISTORY
    return float(np.clip(np.ceil(mean_waits * waits.mean() / HOUR), 1, MOST_HOURS))


def estimates(
    jobs: pd.DataFrame,
    predictor: str = DEFAULT_PREDICTOR,
    now: float | None = None,
    predictions: pd.DataFrame | ArrayLike | None = None,
    ramp: Ramp = RAMP,
) -> np.ndarray:
    """The runtime, in seconds, that sets each job's head start. Unfinished jobs get one too.

    It comes from what was known at the job's submission. Given `now`, on the clock of `submit`, the
    rule also reads the jobs that have finished since. `predictions` saves forecasting again.
    """
    check_choice("the head start", predictor, PREDICTORS)
    requested = jobs["requested"].to_numpy(float)
    if predictor == "request" or jobs.empty:
        return requested
    if predictor == "model":
        if predictions is None:
            from dcoral.history.network import HistoryNetwork

            predictions = HistoryNetwork.pretrained(unseen=jobs).forecast(jobs)
        return np.sqrt(length_over_urgency(quantiles_of(predictions, jobs)))
    runtime = last_job_runtime(jobs)
    if now is not None:
        past = jobs[finished(jobs) & (jobs["end"] <= now)].sort_values("end", kind="stable")
        latest = past.groupby(["user", "requested"])["runtime"].last()
        groups = pd.MultiIndex.from_frame(jobs[["user", "requested"]])
        sibling = latest.reindex(groups).to_numpy(float)
        runtime = np.where(finished(jobs) | np.isnan(sibling), runtime, sibling)
    return blend(runtime, requested, ramp)


def quantiles_of(predictions: pd.DataFrame | ArrayLike, jobs: pd.DataFrame) -> pd.DataFrame:
    """A forecast's columns `q2` to `q99`, in the order of `jobs`. A point estimate is `q50`."""
    predictions = aligned(predictions, jobs, "predictions")
    if not isinstance(predictions, pd.DataFrame):
        return pd.DataFrame({"q50": np.asarray(predictions, float)})
    quantiles = predictions.filter(regex=r"^q\d\d?$")
    if len(quantiles.columns):
        return quantiles[sorted(quantiles, key=lambda name: int(name[1:]))]
    if "predicted_runtime" not in predictions:
        raise ValueError(
            "predictions has neither predicted_runtime nor quantiles such as q50, in seconds"
        )
    return predictions[["predicted_runtime"]].set_axis(["q50"], axis=1)


def length_over_urgency(quantiles: pd.DataFrame) -> np.ndarray:
    """E[runtime] / E[1 / runtime] for each job, from its forecast's quantiles.

    A second of waiting adds 1 / runtime to a job's slowdown, so the least of these should go first.
    """
    levels = np.array([int(name[1:]) / 100 for name in quantiles])
    chances = np.diff([0, *(levels[1:] + levels[:-1]) / 2, 1])  # that each quantile stands for
    runtimes = quantiles.to_numpy(float)
    # Not a matrix product, whose rounding depends on a job's row, and so would break ties.
    length = (chances * runtimes).sum(axis=1)
    return length / (chances / runtimes.clip(SHORTEST_COUNTED)).sum(axis=1)
