"""The one set of metrics. Each is a mean over the jobs, so one bootstrap serves all."""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.labels import CLASSES


class Metric(NamedTuple):
    title: str
    form: str = "{:.3f}"
    sign: int = 1  # of an improvement; 0 if neither more nor less is better


METRICS = {
    "accuracy": Metric("accuracy"),
    "macro_f1": Metric("macro-F1"),
    "mae": Metric("MAE (s)", "{:,.0f}", -1),
    "rmse": Metric("RMSE (s)", "{:,.0f}", -1),
    "min_max_accuracy": Metric("min/max"),
    "under_share": Metric("too short", sign=0),
    "accuracy_from_seconds": Metric("acc. from s"),
    "macro_f1_from_seconds": Metric("F1 from s"),
    "pinball": Metric("pinball (s)", "{:,.0f}", -1),
    "coverage": Metric("coverage", sign=0),
}
OF_CLASSES = ("accuracy", "macro_f1")  # each is measured again as NAME_own and NAME_from_seconds
BINS = 15  # of confidence, for the calibration error


def confusion(truth: np.ndarray, guess: np.ndarray, n_classes: int) -> np.ndarray:
    """The number of jobs of each true class (rows) and predicted class (columns)."""
    if guess.dtype.kind not in "iu" or guess.min() < 0 or guess.max() >= n_classes:
        raise ValueError(f"a predicted class must be a whole number from 0 to {n_classes - 1}")
    return np.bincount(truth * n_classes + guess, minlength=n_classes**2).reshape(n_classes, -1)


def cell_values(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """For each metric of classes, what a job counts for in each cell of a confusion matrix.

    The metric is the mean of that over the jobs. Macro-F1 and balanced accuracy, which average
    over the classes that occur, are their own value plus the job's influence (the delta method).
    """
    right = np.eye(len(matrix))
    actual = matrix.sum(1)
    sizes = actual + matrix.sum(0)  # a class's true and predicted jobs
    f1 = 2 * matrix.diagonal() / sizes.clip(1)
    on_f1 = (2 * right - f1[:, None]) / sizes.clip(1)[:, None] - f1 / sizes.clip(1)
    recall = matrix.diagonal() / actual.clip(1)
    on_recall = (right - recall[:, None]) / actual.clip(1)[:, None]
    return {
        "accuracy": right,
        "macro_f1": (f1.sum() + matrix.sum() * on_f1) / np.count_nonzero(sizes),
        "balanced_accuracy": (recall.sum() + matrix.sum() * on_recall) / np.count_nonzero(actual),
    }


def score_classes(
    truth: np.ndarray, guess: np.ndarray, blocks: np.ndarray, n_classes: int = len(CLASSES)
) -> dict[str, Any]:
    """The scores of `from_confusion`, for predicted classes of jobs in these blocks of time."""
    masks = (blocks == block for block in np.unique(blocks))
    return from_confusion(
        [confusion(truth[rows], guess[rows], n_classes).ravel() for rows in masks]
    )


def matrices(counts: Any) -> np.ndarray:
    """Stored counts, with their last axis unfolded into (true class, predicted class)."""
    *leading, n_cells = np.shape(counts)
    return np.reshape(counts, (*leading, isqrt(n_cells), -1))


def from_confusion(counts: Any) -> dict[str, Any]:
    """The number of jobs, the metrics of classes, and `counts` as `confusion`.

    `counts` has a row for each block of time that has jobs: its confusion matrix, flattened.
    """
    matrix = matrices(counts).sum(0)
    scores = {
        name: np.average(cells, weights=matrix) for name, cells in cell_values(matrix).items()
    }
    return {"n_target": int(matrix.sum()), **scores, "confusion": np.asarray(counts).tolist()}


def score_probabilities(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """Log-loss, and the calibration error of the top class over equal bins of confidence.

    `reliability` holds each bin's jobs, their summed confidence, and how many were right.
    """
    confidence = probabilities.max(1)
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    jobs = np.bincount(bins, minlength=BINS)
    claimed = np.bincount(bins, confidence, BINS)
    earned = np.bincount(bins, probabilities.argmax(1) == truth, BINS)
    return {
        "log_loss": float(-np.log(probabilities[np.arange(len(truth)), truth].clip(1e-7)).mean()),
        "calibration_error": float(np.abs(claimed - earned).sum() / len(truth)),
        "reliability": np.round([jobs, claimed, earned], 1).tolist(),
    }


def errors_in_seconds(truth: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """For each of four scores, a value per job, whose mean is the score.

    Both arguments are runtimes in seconds, already cut at the request.
    """
    error = np.abs(predicted - truth)
    rmse = np.sqrt(np.mean(error**2))
    return {
        "mae": error,
        "rmse": (rmse + error**2 / (rmse or 1)) / 2,  # the square root's tangent: the delta method
        "min_max_accuracy": np.minimum(truth, predicted) / np.maximum(truth, predicted),
        "under_share": predicted < truth,
    }


def score_warnings(hit: np.ndarray, warned: np.ndarray) -> dict[str, Any]:
    """Precision and recall of the warning that a job will hit its limit."""
    return {
        "limit_share": float(hit.mean()),
        "limit_precision": float(hit[warned].mean()) if warned.any() else None,
        "limit_recall": float(warned[hit].mean()) if hit.any() else None,
    }


def second_half_start(jobs_per_block: np.ndarray) -> int:
    """The position of the block that starts nearest to the middle job."""
    share_before = np.cumsum(jobs_per_block)[:-1] / np.sum(jobs_per_block)
    return int(np.abs(share_before - 0.5).argmin()) + 1 if len(share_before) else 0


def on_second_half(runs: pd.DataFrame) -> pd.DataFrame:
    """The same runs, scored on the later half of each target alone."""
    halves = [
        np.array(counts)[second_half_start(np.sum(counts, 1)) :] for counts in runs["confusion"]
    ]
    return runs.assign(**pd.DataFrame(map(from_confusion, halves), runs.index))
