"""The columns of a predictor's answers, and what each job adds to their metrics."""

import re
from itertools import count, takewhile

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.labels import class_names, error_class, label
from dcoral.logs.table import aligned, capped_runtime, finished
from dcoral.scoring.metrics import OF_CLASSES, cell_values, confusion, errors_in_seconds

SECONDS = "predicted_runtime"
CLASS = "predicted_class"
QUANTILE = r"q(0?[1-9]|[1-9]\d)(\.\d+)?"
# Such as p10, Q2_5, runtime_quantile_90, 0.1 and 10%, which are refused and so not ignored.
LIKE_A_QUANTILE = r"(?i)(^|[ _])(q|quantile|p|pct|percentile)[ _]?[\d.][\d._% ]*$|^0?\.\d+$|\d%$"


def finished_among(jobs: pd.DataFrame, rows: ArrayLike | None) -> np.ndarray:
    """The jobs that can be scored: those that have finished, and are in any mask `rows`."""
    if rows is None:
        return finished(jobs)
    mask = np.asarray(aligned(rows, jobs, "rows"))
    if not np.isin(mask, [True, False]).all():
        raise ValueError("rows must be True or False for each job")
    return finished(jobs) & mask.astype(bool)


def chance_columns(predicted: pd.DataFrame) -> list[str]:
    """The classes' probabilities, as `predict` names them: p0, p1 and on, without a gap."""
    return list(takewhile(lambda name: name in predicted, map("p{}".format, count())))


def quantile_levels(predicted: pd.DataFrame) -> dict[str, float]:
    """Each quantile column's level, as in {"q10": 0.1, "q97.5": 0.975}."""
    levels = {}
    for column in predicted.drop(columns=chance_columns(predicted)).filter(regex=LIKE_A_QUANTILE):
        if not re.fullmatch(QUANTILE, str(column)):
            raise ValueError(
                f"{column}: name a quantile by its percentage, from q1 to q99.9, "
                "or drop the column if it is none"
            )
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
        cells = cell_values(confusion(truth, guess, len(class_names(edges))))
        for metric in OF_CLASSES:
            values[metric] = values[f"{metric}_{way}"] = cells[metric][truth, guess]
    if levels := quantile_levels(predicted):
        level = np.vstack(list(levels.values()))  # these two have a row per level
        miss = runtime - np.minimum(predicted[list(levels)].to_numpy(float).T, requested)
        values["pinball"] = np.maximum(level * miss, (level - 1) * miss).mean(axis=0)
        if len(levels) > 1:
            values["coverage"] = (miss[level.argmin()] >= 0) & (miss[level.argmax()] <= 0)
    return values
