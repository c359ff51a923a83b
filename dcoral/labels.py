"""What is predicted: the class of a job's runtime error, and whether it hits its limit."""

import reprlib
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.units import HOUR, MINUTE
from dcoral.logs.table import check_jobs

CLASSES = ("under", "<=15m", "15m-1h", "1h-3h", "3h-7h", ">7h")
EDGES = np.array([900.0, 3600.0, 10800.0, 25200.0])  # upper ends of classes 1 to 4, inclusive
MOST_EDGES = 100  # a confusion matrix grows with the square of the classes


def checked_edges(edges: ArrayLike) -> np.ndarray:
    """`edges` as an array of seconds, without a leading 0: the class "under" always ends there."""
    try:
        ends = np.asarray(edges, float)
    except (TypeError, ValueError):
        ends = np.array(np.nan)
    are_seconds = ends.ndim == 1 and (np.isfinite(ends) & (ends >= 0)).all()
    if not (are_seconds and (np.diff(ends) > 0).all()):
        raise ValueError(
            f"edges is {reprlib.repr(edges)}; "
            "give rising numbers of seconds, as in (900, 3600, 10800, 25200)"
        )
    if len(ends) > MOST_EDGES:
        raise ValueError(f"there are {len(ends):,} edges; give at most {MOST_EDGES}")
    return ends[ends > 0]


def edges_as_text(edges: ArrayLike) -> str:
    """The edges for one cell of a table, as in "900 3600 s"."""
    return " ".join(f"{edge:.10g}" for edge in checked_edges(edges)) + " s"


def class_names(edges: ArrayLike = EDGES) -> tuple[str, ...]:
    """The names of the classes that `edges` make, in the form of `CLASSES`."""
    ends = [
        f"{end / HOUR:g}h" if end % HOUR == 0 else f"{end / MINUTE:g}m"
        for end in checked_edges(edges)
    ]
    if not ends:
        return "under", "not under"
    between = [f"{low}-{high}" for low, high in pairwise(ends)]
    return "under", f"<={ends[0]}", *between, f">{ends[-1]}"


def error_class(requested: ArrayLike, runtime: ArrayLike, edges: ArrayLike = EDGES) -> np.ndarray:
    """The class of the time left unused, ``requested - runtime``.

    Parameters
    ----------
    requested, runtime : array_like
        In seconds. Either may be a single number.
    edges : array_like
        The classes' upper ends, as in `dcoral.label`.

    Returns
    -------
    numpy.ndarray of int
        0 where the runtime exceeds the request, 1 up to the first edge, and one more beyond each.
    """
    unused = np.asarray(requested, float) - np.asarray(runtime, float)
    return np.where(unused < 0, 0, 1 + np.searchsorted(checked_edges(edges), unused))


def label(jobs: pd.DataFrame, edges: ArrayLike = EDGES) -> np.ndarray:
    """Each job's class: how much of its requested time it left unused.

    Parameters
    ----------
    jobs : pandas.DataFrame
        A job table, as `read_log` returns.
    edges : array_like
        The classes' upper ends in seconds, rising, and at most 100 of them. A job on an edge is in
        the class that ends there. By default the paper's: 15 minutes, and 1, 3 and 7 hours.

    Returns
    -------
    numpy.ndarray of int
        With the default edges, an index into `CLASSES`. Class 0, "under", holds the jobs that ran
        past their request. A job that has not finished gets -1.
    """
    check_jobs(jobs, "requested", "runtime")
    classes = error_class(jobs["requested"], jobs["runtime"], edges)
    return np.where(jobs["runtime"].isna(), -1, classes)


def class_counts(classes: np.ndarray) -> np.ndarray:
    """How many finished jobs each class has."""
    return np.bincount(classes[classes >= 0], minlength=len(CLASSES))


def largest_class(requested: ArrayLike, edges: ArrayLike = EDGES) -> np.ndarray:
    """The last class that a request allows, which is that of a job that ends at once."""
    return error_class(requested, 0, edges)


def limit_margin(requested: ArrayLike) -> np.ndarray:
    """How close to its request, in seconds, a job must run to count as stopped by it."""
    return np.minimum(MINUTE, 0.05 * np.asarray(requested, float))


def hit_limit(jobs: pd.DataFrame) -> np.ndarray:
    """Whether each job timed out, or ran past or to within min(60 s, 5%) of its request."""
    near_limit = jobs["requested"] - jobs["runtime"] <= limit_margin(jobs["requested"])
    timed_out = jobs.get("status") == "timeout"
    return (near_limit | timed_out).to_numpy(bool)
