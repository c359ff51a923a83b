"""Head starts: the queue is ordered by submit time minus a bounded lead for jobs that look short.

The replay and `dcoral steer` both take theirs from here, so that what is switched on is what was measured.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.checks import check_choice
from dcoral.common.units import DAY, HOUR
from dcoral.features.rules import last_job_runtime
from dcoral.logs.table import aligned, finished

PREDICTORS = ("request", "rule", "model")  # what a live queue can use
DEFAULT_PREDICTOR = "rule"
SHORTEST_COUNTED = 10  # seconds: the bound in "bounded slowdown"
RAMP = (SHORTEST_COUNTED, DAY)  # the estimates that earn the whole head start, and none of it
HOURS_WITHOUT_HISTORY = 24.0


def head_start_seconds(estimate: ArrayLike, hours: float, ramp: tuple[float, float] = RAMP) -> np.ndarray:
    """Whole seconds, from 0 to `hours`, falling with the logarithm of the estimated runtime in seconds."""
    check_hours(hours)
    short, long = ramp
    share = np.log(long / np.clip(np.asarray(estimate, float), short, long)) / np.log(long / short)
    return np.floor(hours * HOUR * share).astype(np.int64)


def check_hours(hours: float) -> None:
    if isinstance(hours, bool) or not 0 <= hours <= 24 * 365:
        raise ValueError(f"the longest head start is {hours!r} hours; it must be from 0 to 8,760")


def default_hours(jobs: pd.DataFrame) -> float:
    """The longest head start that suits a site, from its recorded waits."""
    waits = (jobs["start"] - jobs["submit"]).dropna()
    if len(waits) < 100 or not waits.any():
        return HOURS_WITHOUT_HISTORY
    return float(np.clip(np.ceil(2 * waits.quantile(0.99) / HOUR), 1, 336))


def estimates(
    jobs: pd.DataFrame,
    predictor: str = DEFAULT_PREDICTOR,
    now: float | None = None,
    predictions: pd.DataFrame | None = None,
) -> np.ndarray:
    """The runtime, in seconds, that sets each job's head start. Unfinished jobs get one too.

    It comes from what was known at the job's submission. Given `now`, on the clock of `submit`, the rule
    also reads the jobs that have finished since. `predictions` saves the model from forecasting again.
    """
    check_choice("the head start", predictor, PREDICTORS)
    requested = jobs["requested"].to_numpy(float)
    if predictor == "request" or jobs.empty:
        return requested
    if predictor == "model":
        return _from_network(jobs, predictions)
    runtime = last_job_runtime(jobs)
    if now is not None:
        past = jobs[finished(jobs) & (jobs["end"] <= now)].sort_values("end", kind="stable")
        latest = past.groupby(["user", "requested"])["runtime"].last()
        sibling = latest.reindex(pd.MultiIndex.from_frame(jobs[["user", "requested"]])).to_numpy(float)
        runtime = np.where(finished(jobs) | np.isnan(sibling), runtime, sibling)
    return np.sqrt(np.minimum(runtime, requested) * requested)


def _from_network(jobs: pd.DataFrame, predictions: pd.DataFrame | None) -> np.ndarray:
    """sqrt(E[runtime] / E[1 / runtime]): a second of waiting adds 1 / runtime to a job's slowdown."""
    if predictions is None:
        from dcoral.history.network import HistoryNetwork

        predictions = HistoryNetwork.pretrained(unseen=jobs).forecast(jobs)
    quantiles = aligned(predictions, jobs, "predictions").filter(regex=r"^q\d+$")
    levels = np.array([int(name[1:]) / 100 for name in quantiles])
    shares = np.diff([0, *(levels[1:] + levels[:-1]) / 2, 1])
    seconds = quantiles.to_numpy(float)
    return np.sqrt((seconds @ shares) / ((1 / seconds.clip(SHORTEST_COUNTED)) @ shares))
