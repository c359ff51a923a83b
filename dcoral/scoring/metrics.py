"""Scores of one run, and resampled accuracies for intervals."""

from math import isqrt
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.resampling import deviations
from dcoral.labels import CLASSES


def score(
    truth: np.ndarray, predicted: np.ndarray, blocks: np.ndarray, n_classes: int = len(CLASSES)
) -> dict[str, Any]:
    """Metrics, and `confusion`: for each block of time that has jobs, its confusion matrix, row after row."""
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
    matrix = matrices(counts).sum(0)
    right, actual, claimed = matrix.diagonal(), matrix.sum(1), matrix.sum(0)
    seen = actual + claimed > 0
    return {
        "n_target": int(matrix.sum()),
        "accuracy": float(right.sum() / matrix.sum()),
        "macro_f1": float((2 * right[seen] / (actual + claimed)[seen]).mean()),
        "balanced_accuracy": float((right[actual > 0] / actual[actual > 0]).mean()),
        "confusion": np.asarray(counts).tolist(),
    }


def score_probabilities(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """Log-loss, and the calibration error of the top class over 15 equal bins of confidence."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
    bins = np.minimum(confidence * 15, 14).astype(int)
    jobs, claimed, earned = (
        np.bincount(bins, weights, 15) for weights in (None, confidence, right)
    )
    return {
        "log_loss": float(-np.log(probabilities[np.arange(len(truth)), truth].clip(1e-7)).mean()),
        "calibration_error": float(np.abs(claimed - earned).sum() / len(truth)),
        "reliability": np.round([jobs, claimed, earned], 1).tolist(),
    }


def min_max(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.minimum(truth, predicted) / np.maximum(truth, predicted)


def score_seconds(truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Both are runtimes, already cut at the request."""
    return {
        "mae": float(np.abs(predicted - truth).mean()),
        "rmse": float(np.sqrt(np.square(predicted - truth).mean())),
        "min_max_accuracy": float(min_max(truth, predicted).mean()),
        "under_share": float((predicted < truth).mean()),
    }


def score_warnings(hit: np.ndarray, warned: np.ndarray) -> dict[str, Any]:
    """Precision and recall of the warning that a job will hit its limit."""
    both = int((hit & warned).sum())
    return {
        "limit_share": float(hit.mean()),
        "limit_precision": both / int(warned.sum()) if warned.any() else None,
        "limit_recall": both / int(hit.sum()) if hit.any() else None,
    }


def second_half_start(jobs_per_block: np.ndarray) -> int:
    """The block boundary nearest to the middle job."""
    share_before = np.cumsum(jobs_per_block)[:-1] / np.sum(jobs_per_block)
    return int(np.abs(share_before - 0.5).argmin()) + 1 if len(share_before) else 0


def on_second_half(runs: pd.DataFrame) -> pd.DataFrame:
    """The same runs, scored on the later half of each target alone."""
    halves = [
        np.array(counts)[second_half_start(np.sum(counts, 1)) :] for counts in runs["confusion"]
    ]
    return runs.assign(**pd.DataFrame(map(from_confusion, halves), runs.index))


def resampled_accuracy(runs: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """One method's accuracy or `min_max_accuracy`, a column per (source, target), in each bootstrap draw.

    A draw resamples the target's blocks of time, and the seeds. It depends on the target's name
    and the number of seeds alone, so two methods' draws are paired and can be subtracted.
    """
    columns = {}
    for (source, target), rows in runs.sort_values("seed").groupby(["source", "target"]):
        counts = np.array(rows["confusion"].tolist())  # seed, block, cell
        right, jobs = matrices(counts).trace(axis1=2, axis2=3), counts[0].sum(1)
        right = right if metric == "accuracy" else np.array(rows["min_max_sums"].tolist())
        accuracy = right.sum(1) / jobs.sum()
        by_blocks = (
            deviations(len(jobs), target) @ (right.mean(0) - accuracy.mean() * jobs) / jobs.sum()
        )
        by_seeds = deviations(len(counts), "seeds") @ (accuracy - accuracy.mean()) / len(counts)
        columns[source, target] = accuracy.mean() + by_blocks + by_seeds
    return pd.DataFrame(columns)
