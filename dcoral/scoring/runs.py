"""Estimates from run records, whose draws resample each target's weeks and the seeds."""

import re

import numpy as np
import pandas as pd

from dcoral.common.resampling import block_draws, deviations
from dcoral.scoring.estimates import Estimate
from dcoral.scoring.metrics import cell_values, matrices

# The fields in which a record has a metric of seconds, summed over each block of time.
SUMS = {"min_max_accuracy": "min_max_sums", "mae": "mae_sums"}
COMPARABLE = ("accuracy", "macro_f1", "balanced_accuracy", *SUMS)


def by_pair(runs: pd.DataFrame, metric: str = "accuracy") -> Estimate:
    """One method's metric, with a last axis for the (source, target) pairs.

    A draw depends on the target's name and the number of seeds alone, so two methods are paired.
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
    scores = seeds[metric].to_numpy()
    return draws + deviations(len(seeds), "seeds") @ (scores - scores.mean()) / len(seeds)


def _was_trained(run: pd.Series) -> bool:
    """Whether another seed could move a run. None moves a rule, or a network that came trained."""
    settings = run.get("settings", {})
    came_trained = re.fullmatch("[0-9a-f]+", str(settings.get("model")))  # its weights' hash
    return not ("rule" in settings or came_trained)
