"""What is predicted: the class of a job's runtime error, and whether it hits its limit."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.logs.table import check_jobs

CLASSES = ("under", "<=15m", "15m-1h", "1h-3h", "3h-7h", ">7h")
EDGES = np.array([900.0, 3600.0, 10800.0, 25200.0])  # upper ends of classes 1 to 4, inclusive


def checked_edges(edges: ArrayLike) -> np.ndarray:
    """Upper ends in seconds, as `EDGES` are. "Under" always ends at 0, so a leading 0 may be left out."""
    try:
        ends = np.asarray(edges, float)
    except (TypeError, ValueError):
        ends = np.array(np.nan)
    if (
        ends.ndim != 1
        or not np.isfinite(ends).all()
        or (ends < 0).any()
        or (np.diff(ends) <= 0).any()
    ):
        raise ValueError(
            f"edges is {edges!r}; give rising numbers of seconds, as in (900, 3600, 10800, 25200)"
        )
    return ends[ends > 0]


def class_names(edges: ArrayLike = EDGES) -> tuple[str, ...]:
    """As `CLASSES`, for any edges."""
    ends = [
        f"{end / 3600:g}h" if end % 3600 == 0 else f"{end / 60:g}m" for end in checked_edges(edges)
    ]
    if not ends:
        return "under", "not under"
    return (
        "under",
        f"<={ends[0]}",
        *(f"{low}-{high}" for low, high in pairwise(ends)),
        f">{ends[-1]}",
    )


def error_class(requested: ArrayLike, runtime: ArrayLike, edges: ArrayLike = EDGES) -> np.ndarray:
    """The class of `requested - runtime` in seconds: 0 if it is negative, and one more beyond each edge."""
    unused = np.subtract(np.asarray(requested, float), np.asarray(runtime, float))
    return np.where(unused < 0, 0, 1 + np.searchsorted(checked_edges(edges), unused))


def label(jobs: pd.DataFrame, edges: ArrayLike = EDGES) -> np.ndarray:
    """Each job's class as an index into `CLASSES`, or into `class_names(edges)`; -1 if it has not finished."""
    check_jobs(jobs, "requested", "runtime")
    return np.where(
        jobs["runtime"].isna(), -1, error_class(jobs["requested"], jobs["runtime"], edges)
    )


def class_counts(classes: np.ndarray) -> np.ndarray:
    """How many finished jobs each class has."""
    return np.bincount(classes[classes >= 0], minlength=len(CLASSES))


def largest_class(requested: ArrayLike, edges: ArrayLike = EDGES) -> np.ndarray:
    """The last class that a request allows: a runtime above 0 leaves less than the request unused."""
    return error_class(requested, 0, edges)


def limit_margin(requested: ArrayLike) -> np.ndarray:
    """How close to its request, in seconds, a job must run to count as stopped by it."""
    return np.minimum(60, 0.05 * np.asarray(requested, float))


def hit_limit(jobs: pd.DataFrame) -> np.ndarray:
    """Whether each job timed out, or ran past or to within min(60 s, 5%) of its request."""
    hit = jobs["requested"] - jobs["runtime"] <= limit_margin(jobs["requested"])
    return (hit | (jobs["status"] == "timeout") if "status" in jobs else hit).to_numpy(bool)
