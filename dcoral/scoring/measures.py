"""What `score` measures. Each metric is a mean over the jobs, so one bootstrap serves all."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcoral.labels import error_class, label
from dcoral.logs.table import capped_runtime
from dcoral.scoring.metrics import errors_in_seconds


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
SECONDS = "predicted_runtime"
CLASS = "predicted_class"
# Near misses too, such as quantile_10 and q2_5, which are refused and so not ignored.
QUANTILE = r"^ *[qQ](uantile)?_?[\d.][\d._% ]*$"


def quantile_levels(predicted: pd.DataFrame) -> dict[str, float]:
    """Each quantile column's level, as in {"q10": 0.1, "q97.5": 0.975}."""
    levels = {}
    for column in predicted.filter(regex=QUANTILE):
        if not re.fullmatch(r"q(0?[1-9]|[1-9]\d)(\.\d+)?", column):
            raise ValueError(f"{column}: name a quantile by its percentage, from q1 to q99.9")
        levels[column] = float(column[1:]) / 100
    return levels


def per_job(predicted: pd.DataFrame, jobs: pd.DataFrame, edges: np.ndarray) -> dict:
    """For each metric that these predictions allow, a value per job, whose mean is the metric."""
    requested = jobs["requested"].to_numpy(float)
    runtime = capped_runtime(jobs)
    classes = {}
    values: dict = {}
    if SECONDS in predicted:
        seconds = predicted[SECONDS].to_numpy(float)
        values |= errors_in_seconds(runtime, np.minimum(seconds, requested))
        # Not cut at the request here, since more than the request predicts "under".
        classes["from_seconds"] = error_class(requested, seconds, edges)
    if CLASS in predicted:
        classes["own"] = predicted[CLASS].to_numpy(int)
    truth = label(jobs, edges)
    for way, guess in classes.items():  # a method's own class comes last, and so stands
        values["accuracy"] = values[f"accuracy_{way}"] = guess == truth
        values["macro_f1"] = values[f"macro_f1_{way}"] = _macro_f1(truth, guess)
    if levels := quantile_levels(predicted):
        level = np.vstack(list(levels.values()))  # these two have a row per level
        miss = runtime - np.minimum(predicted[list(levels)].to_numpy(float).T, requested)
        values["pinball"] = np.maximum(level * miss, (level - 1) * miss).mean(axis=0)
        if len(levels) > 1:
            values["coverage"] = (miss[level.argmin()] >= 0) & (miss[level.argmax()] <= 0)
    return values


def _macro_f1(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Macro-F1 over the classes that occur, plus each job's influence on it (the delta method)."""
    right = guess == truth
    sizes = np.bincount(np.concatenate([truth, guess]))  # a class's true and predicted jobs
    f1 = 2 * np.bincount(truth, right, len(sizes)) / sizes.clip(1)
    influence = (2 * right - f1[truth]) / sizes[truth] - f1[guess] / sizes[guess]
    return (f1.sum() + len(truth) * influence) / np.count_nonzero(sizes)
