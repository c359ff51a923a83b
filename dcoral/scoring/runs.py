"""Estimates from run records, with draws that resample weeks and seeds, or sites."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.resampling import FEWEST, block_draws, deviations, jackknife, mean_draws
from dcoral.scoring.estimates import Estimate
from dcoral.scoring.metrics import cell_values, matrices
from dcoral.scoring.run_scores import SUMS

COMPARABLE = ("accuracy", "macro_f1", "balanced_accuracy", *SUMS)
Scores = dict[str, np.ndarray]  # by method, with a last axis for the pairs
Statistic = Callable[[Scores], Any]  # over that axis


def measure(
    runs: pd.DataFrame, statistic: Statistic, metric: str = "accuracy", these_pairs: bool = False
) -> Estimate:
    """A statistic of the methods' scores on the pairs.

    The `pairs` study stands for sites in general, so its draws resample those, unless the
    statistic is about `these_pairs` alone.
    """
    check_same_jobs(runs)
    if runs.duplicated(["method", "source", "target", "seed"]).any():
        raise ValueError("these runs mix methods, variants or data sets; select one of each")
    if of_sites(runs) and not these_pairs:
        cells = runs.pivot_table(metric, ["source", "target"], "method")
        return over_sites(cells, lambda part: statistic(as_scores(part)))
    values: dict = {}
    draws: dict = {}
    for method, rows in runs.sort_values("seed").groupby("method"):
        pairs = rows.groupby(["source", "target"])
        values[method] = pairs[metric].mean().to_numpy()
        draws[method] = np.transpose([_draws(seeds, metric) for _, seeds in pairs])
    return Estimate(statistic(values), statistic(draws))


def mean_lead(method: str, *rivals: str) -> Statistic:
    """A method's mean over its pairs, less that of its best rival among those that were run."""

    def lead(scores: Scores) -> Any:
        means = [scores[rival].mean(-1) for rival in rivals if rival in scores]
        return scores[method].mean(-1) - np.max(means, 0)

    return lead


def of_sites(runs: pd.DataFrame) -> bool:
    return set(runs.get("study", [])) == {"pairs"}


def as_scores(cells: pd.DataFrame) -> Scores:
    return {str(name): column.to_numpy() for name, column in cells.items()}


def lacking(runs: pd.DataFrame) -> str:
    """What these runs would need for an interval, where they have none."""
    if of_sites(runs):
        return f"{FEWEST} sites, and {FEWEST} seeds"
    if runs["confusion"].map(len).min() < FEWEST:
        return f"jobs on {FEWEST} days of each target, and {FEWEST} seeds"
    return f"{FEWEST} seeds"


def methods_apart(runs: pd.DataFrame, cell: Sequence[str] = ("source", "target")) -> pd.DataFrame:
    """Rename each method that has several variants, studies or data sets in one `cell`."""
    runs = runs.reset_index(drop=True)
    for label in runs.filter(["variant", "study", "dataset"]):
        mixed = runs.groupby([*cell, "method"])[label].transform("nunique") > 1
        renamed = runs["method"].isin(runs["method"][mixed])
        runs.loc[renamed, "method"] += " (" + runs[label].astype(str) + ")"
    return runs


def check_same_jobs(runs: pd.DataFrame) -> None:
    """Refuse methods whose targets differ, or their jobs of each true class in each week."""
    counts = [str(matrices(blocks).sum(-1).tolist()) for blocks in runs["confusion"]]
    scored = runs.assign(jobs=counts).drop_duplicates(["method", "source", "target", "jobs"])
    shares = scored.groupby("method")[["target", "jobs"]].value_counts(normalize=True)
    distinct = shares.unstack(["target", "jobs"]).round(9).drop_duplicates().index
    if len(distinct) > 1:
        sizes = scored.groupby("method")["n_target"].mean()[distinct]
        raise ValueError(
            "the runs are not paired, since they were scored on different jobs or classes; use the "
            f"same targets, edges and profile. Jobs per target: {sizes.astype(int).to_dict()}"
        )


def _draws(seeds: pd.DataFrame, metric: str) -> np.ndarray:
    """One method's metric on one pair, in draws that resample the target's weeks and the seeds.

    They depend on the target's name and the number of seeds alone, so two methods are paired.
    """
    first = seeds.iloc[0]
    counts = matrices(seeds["confusion"].tolist())  # seed, block, true class, predicted class
    jobs = counts[0].sum(axis=(1, 2))  # in each block, the same for every seed
    if metric not in SUMS:
        totals = [np.tensordot(run, cell_values(run.sum(0))[metric]) for run in counts]
    elif SUMS[metric] in seeds and seeds[SUMS[metric]].notna().all():
        totals = seeds[SUMS[metric]].tolist()
    else:
        raise ValueError(f"only some of these runs, or none, hold {metric} for each week")
    draws = block_draws(np.mean(totals, 0), jobs, first["target"])
    if len(seeds) == 1 and not _was_trained(first):
        return draws
    return draws + by_seeds(seeds[metric].to_numpy())


def by_seeds(scores: np.ndarray) -> np.ndarray:
    """How far the mean of a score for each seed moves in each draw."""
    return deviations(len(scores), "seeds") @ (scores - scores.mean()) / len(scores)


def over_sites(scores: Any, statistic: Callable[[Any], float] = np.mean) -> Estimate:
    """A statistic of scores by (source, target), with draws that resample the sites.

    A site counts by how far the statistic moves without it, as a source and as a target. Each
    source has its own fits, so that covers the noise of training too.
    """
    source, target = map(scores.index.get_level_values, ["source", "target"])
    parts = [scores[(source != site) & (target != site)] for site in sorted({*source, *target})]
    without = np.array([statistic(part) if len(part) else np.nan for part in parts])
    return Estimate(statistic(scores), statistic(scores) + jackknife(without, "sites"))


def over_months(scores: pd.Series) -> Estimate:
    """The mean of scores by (dataset, target, seed), in which each log counts once.

    Its draws resample the seeds and the logs, or the targets if the logs are too few.
    """
    by_seed = scores.dropna().unstack("seed")
    by_log = by_seed.groupby("dataset").mean()
    units = (by_log if len(by_log) >= FEWEST else by_seed).mean(axis=1).to_numpy()
    value = by_log.mean(axis=None)
    by_units = mean_draws(units, np.arange(len(units))) - units.mean()
    return Estimate(value, value + by_units + by_seeds(by_log.mean().to_numpy()))


def _was_trained(run: pd.Series) -> bool:
    """Whether another seed could move a run. None moves a rule, or a stored network."""
    settings = run.get("settings", {})
    came_trained = re.fullmatch("[0-9a-f]+", str(settings.get("model")))  # its weights' hash
    return not ("rule" in settings or came_trained) or run["method"] == settings.get("online")
