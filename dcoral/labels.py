"""What is predicted: the class of a job's runtime error, and whether it hits its limit."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.logs.table import check_jobs

CLASSES = ("under", "<=15m", "15m-1h", "1h-3h", "3h-7h", ">7h")
EDGES = np.array([900.0, 3600.0, 10800.0, 25200.0])  # upper ends of classes 1 to 4, inclusive


def error_class(requested: ArrayLike, runtime: ArrayLike) -> np.ndarray:
    """The class, 0 to 5, of `requested - runtime` in seconds."""
    unused = np.subtract(np.asarray(requested, float), np.asarray(runtime, float))
    return np.where(unused < 0, 0, 1 + np.searchsorted(EDGES, unused))


def label(jobs: pd.DataFrame) -> np.ndarray:
    """Each job's class as an index into `CLASSES`; -1 for a job that has not finished."""
    check_jobs(jobs, "requested", "runtime")
    return np.where(jobs["runtime"].isna(), -1, error_class(jobs["requested"], jobs["runtime"]))


def class_counts(classes: np.ndarray) -> np.ndarray:
    """How many finished jobs each class has."""
    return np.bincount(classes[classes >= 0], minlength=len(CLASSES))


def largest_class(requested: ArrayLike) -> np.ndarray:
    """The last class that a request allows: a runtime above 0 leaves less than the request unused."""
    return error_class(requested, 0)


def limit_margin(requested: ArrayLike) -> np.ndarray:
    """How close to its request, in seconds, a job must run to count as stopped by it."""
    return np.minimum(60, 0.05 * np.asarray(requested, float))


def hit_limit(jobs: pd.DataFrame) -> np.ndarray:
    """Whether each job timed out, or ran past or to within min(60 s, 5%) of its request."""
    hit = jobs["requested"] - jobs["runtime"] <= limit_margin(jobs["requested"])
    return (hit | (jobs["status"] == "timeout") if "status" in jobs else hit).to_numpy(bool)
