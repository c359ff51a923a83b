"""The scores that a run's record holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dcoral.history.calibration import score_soft_walltime, soft_walltime
from dcoral.labels import EDGES, class_names, edges_as_text, hit_limit
from dcoral.logs.table import capped_runtime
from dcoral.scoring import metrics

# The fields in which a record has a metric of seconds, summed over each block of time.
SUMS = {"min_max_accuracy": "min_max_sums", "mae": "mae_sums"}


def score_run(facts: pd.DataFrame, predicted: dict, edges: Sequence[float]) -> dict[str, Any]:
    """The scores of a `predicted_class`, and of any `predicted_runtime`, on a domain's jobs."""
    truth, blocks = facts["y"].to_numpy(), facts["block"].to_numpy()
    n_classes = len(class_names(edges))
    scores = metrics.score_classes(truth, predicted["predicted_class"], blocks, n_classes)
    if not np.array_equal(edges, EDGES):
        scores["edges"] = edges_as_text(edges)
    if "predicted_runtime" in predicted:
        seconds = np.minimum(predicted["predicted_runtime"], facts["requested"].to_numpy())
        errors = pd.DataFrame(metrics.errors_in_seconds(capped_runtime(facts), seconds))
        sums = errors.groupby(blocks)[list(SUMS)].sum().round(2).rename(columns=SUMS)
        scores |= errors.mean().to_dict() | sums.to_dict("list")
    return scores


def score_forecast(
    jobs: pd.DataFrame, facts: pd.DataFrame, forecast: pd.DataFrame
) -> tuple[dict, dict[str, Any]]:
    """A forecast's answers for a domain, and their scores. It is of the domain or its whole log."""
    rows = facts["position"].to_numpy()
    is_whole = len(forecast) == len(jobs)
    scored = forecast.iloc[rows] if is_whole else forecast
    answers = scored.filter(["predicted_class", "likeliest_runtime"])
    answers = answers.rename(columns={"likeliest_runtime": "predicted_runtime"})
    chances = scored.filter(regex=r"^p\d+$").to_numpy(float)
    scores = metrics.score_probabilities(facts["y"].to_numpy(), chances)
    if "p_limit" in forecast and is_whole:  # a soft walltime needs the whole log
        warned = scored["p_limit"].to_numpy() >= 0.5
        scores |= metrics.score_warnings(hit_limit(jobs.iloc[rows]), warned)
        scores |= score_soft_walltime(jobs.iloc[rows], soft_walltime(jobs, forecast)[rows])
    return {name: values.to_numpy() for name, values in answers.items()}, scores
