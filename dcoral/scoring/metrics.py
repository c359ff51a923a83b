"""The scores that a run's record holds, and resampled accuracies for their intervals."""

from math import isqrt
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.resampling import deviations
from dcoral.labels import CLASSES

BINS = 15  # of confidence, for the calibration error


def score(
    truth: np.ndarray, predicted: np.ndarray, blocks: np.ndarray, n_classes: int = len(CLASSES)
) -> dict[str, Any]:
    """The scores of `from_confusion`, for predicted classes of jobs in these blocks of time."""
    if predicted.dtype.kind not in "iu" or predicted.min() < 0 or predicted.max() >= n_classes:
        raise ValueError(f"a predicted class must be a whole number from 0 to {n_classes - 1}")
    block = np.unique(blocks, return_inverse=True)[1]
    counts = np.zeros((block.max() + 1, n_classes, n_classes), int)
    np.add.at(counts, (block, truth, predicted), 1)
    return from_confusion(counts.reshape(len(counts), -1))


def matrices(confusion: Any) -> np.ndarray:
    """Stored counts, with their last axis unfolded into (true class, predicted class)."""
    *leading, n_cells = np.shape(confusion)
    return np.reshape(confusion, (*leading, isqrt(n_cells), -1))


def from_confusion(counts: np.ndarray) -> dict[str, Any]:
    """The number of jobs, three scores, and `counts` as `confusion`.

    `counts` has a row for each block of time that has jobs: its confusion matrix, flattened.
    """
    matrix = matrices(counts).sum(0)
    right = matrix.diagonal()
    actual = matrix.sum(1)
    sizes = actual + matrix.sum(0)  # a class's true and predicted jobs
    return {
        "n_target": int(matrix.sum()),
        "accuracy": float(right.sum() / matrix.sum()),
        "macro_f1": float(np.mean(2 * right[sizes > 0] / sizes[sizes > 0])),
        "balanced_accuracy": float(np.mean(right[actual > 0] / actual[actual > 0])),
        "confusion": counts.tolist(),
    }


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


def min_max(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each job, the smaller of the two runtimes over the larger."""
    return np.minimum(truth, predicted) / np.maximum(truth, predicted)


def errors_in_seconds(truth: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """For each of four scores, a value per job, whose mean is the score.

    Both arguments are runtimes in seconds, already cut at the request.
    """
    error = np.abs(predicted - truth)
    rmse = np.sqrt(np.mean(error**2))
    return {
        "mae": error,
        "rmse": (rmse + error**2 / (rmse or 1)) / 2,  # the square root's tangent: the delta method
        "min_max_accuracy": min_max(truth, predicted),
        "under_share": predicted < truth,
    }


def score_seconds(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {name: float(each.mean()) for name, each in errors_in_seconds(truth, predicted).items()}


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


def resampled_accuracy(runs: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """One method's accuracy or `min_max_accuracy`: a row per draw, a column per (source, target).

    A draw resamples the target's blocks of time, and the seeds. It depends on the target's name
    and the number of seeds alone, so two methods' draws are paired and can be subtracted.
    """
    columns = {}
    for (source, target), rows in runs.sort_values("seed").groupby(["source", "target"]):
        counts = matrices(rows["confusion"].tolist())  # seed, block, true class, predicted class
        jobs = counts[0].sum(axis=(1, 2))  # in each block, the same for every seed
        if metric == "accuracy":
            right = counts.trace(axis1=2, axis2=3)
        else:
            right = np.array(rows["min_max_sums"].tolist())
        accuracy = right.sum(1) / jobs.sum()
        excess = right.mean(0) - accuracy.mean() * jobs
        by_blocks = deviations(len(jobs), target) @ excess / jobs.sum()
        by_seeds = deviations(len(rows), "seeds") @ (accuracy - accuracy.mean()) / len(rows)
        columns[source, target] = accuracy.mean() + by_blocks + by_seeds
    return pd.DataFrame(columns)
