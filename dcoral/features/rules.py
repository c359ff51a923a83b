"""Predictions that need no training, which every model has to beat."""

import numpy as np
import pandas as pd

from dcoral.features.timeline import Events, group_codes
from dcoral.labels import error_class, largest_class
from dcoral.logs.table import capped_runtime

COMMONEST, REQUEST_RULE, LAST_JOB_RULE = RULES = ("commonest class", "request rule", "last-job rule")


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


def rule_classes(jobs: pd.DataFrame) -> pd.DataFrame:
    """What the two rules that need no source site predict for each job."""
    return pd.DataFrame(
        {
            REQUEST_RULE: largest_class(jobs["requested"]),
            LAST_JOB_RULE: error_class(jobs["requested"], last_job_runtime(jobs)),
        },
        jobs.index,
    )
