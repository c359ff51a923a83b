"""The scores that a run's record holds, and the estimates that they give."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.resampling import block_draws, deviations, jackknife
from dcoral.history.calibration import score_soft_walltime, soft_walltime
from dcoral.labels import class_names, hit_limit
from dcoral.logs.table import capped_runtime
from dcoral.scoring import metrics
from dcoral.scoring.estimates import Estimate
from dcoral.scoring.metrics import cell_values, matrices

# The fields in which a record has a metric of seconds, summed over each block of time.
SUMS = {"min_max_accuracy": "min_max_sums", "mae": "mae_sums"}
COMPARABLE = ("accuracy", "macro_f1", "balanced_accuracy", *SUMS)


def score_run(facts: pd.DataFrame, predicted: dict, edges: Sequence[float]) -> dict[str, Any]:
    """The scores of a `predicted_class`, and of any `predicted_runtime`, on a domain's jobs."""
    truth, blocks = facts["y"].to_numpy(), facts["block"].to_numpy()
    n_classes = len(class_names(edges))
    scores = metrics.score_classes(truth, predicted["predicted_class"], blocks, n_classes)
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


def by_pair(runs: pd.DataFrame, metric: str = "accuracy") -> Estimate:
    """One method's metric, with a last axis for the (source, target) pairs.

    A draw resamples the target's weeks and the seeds. It depends on the target's name and the
    number of seeds alone, so two methods are paired.
    """
    if runs.duplicated(["source", "target", "seed"]).any():
        raise ValueError("these runs mix methods, variants or data sets; select one of each")
    pairs = runs.sort_values("seed").groupby(["source", "target"])
    draws = [_draws(rows, metric, target) for (_, target), rows in pairs]
    return Estimate(pairs[metric].mean().to_numpy(), np.transpose(draws))


def _draws(seeds: pd.DataFrame, metric: str, target: str) -> np.ndarray:
    counts = matrices(seeds["confusion"].tolist())  # seed, block, true class, predicted class
    jobs = counts[0].sum(axis=(1, 2))  # in each block, the same for every seed
    if metric not in SUMS:
        totals = [np.tensordot(run, cell_values(run.sum(0))[metric]) for run in counts]
    elif SUMS[metric] in seeds and seeds[SUMS[metric]].notna().all():
        totals = seeds[SUMS[metric]].tolist()
    else:
        raise ValueError(f"the runs of {seeds['method'].iloc[0]} hold no {metric} for each week")
    draws = block_draws(np.mean(totals, 0), jobs, target)
    if len(seeds) == 1 and not _was_trained(seeds.iloc[0]):
        return draws
    return draws + by_seeds(seeds[metric].to_numpy())


def by_seeds(scores: np.ndarray) -> np.ndarray:
    """How far the mean of a score for each seed moves in each draw."""
    return deviations(len(scores), "seeds") @ (scores - scores.mean()) / len(scores)


def over_sites(scores: pd.Series, statistic: Callable[[pd.Series], float] = np.mean) -> Estimate:
    """A statistic of scores by (source, target), with draws that resample the sites.

    A site counts by how far the statistic moves without it, as a source and as a target. Each
    source has its own fits, so that covers the noise of training too.
    """
    source, target = map(scores.index.get_level_values, ["source", "target"])
    sites = sorted({*source, *target})
    without = np.array([statistic(scores[(source != site) & (target != site)]) for site in sites])
    return Estimate(statistic(scores), statistic(scores) + jackknife(without, "sites"))


def _was_trained(run: pd.Series) -> bool:
    """Whether another seed could move a run. None moves a rule, or a stored network."""
    settings = run.get("settings", {})
    came_trained = re.fullmatch("[0-9a-f]+", str(settings.get("model")))  # its weights' hash
    return not ("rule" in settings or came_trained) or run["method"] == settings.get("online")
