"""The paper's future work: other backbones and alignments, and what decides whether they help."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from dcoral.models.backbones import BACKBONES
from dcoral.models.neural import CNN
from dcoral.study.engine.domains import Domain, class_shares
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid
from dcoral.study.engine.runner import Task
from dcoral.study.studies.methods import LINEAR, aligned, method, tuned

ALIGNMENTS = ("none", "coral", "mmd", "coral+centres")


def alignments(experiment: Experiment, backbones: Sequence[str] = tuple(BACKBONES)) -> pd.DataFrame:
    """Run each backbone with each alignment loss, and FF and XGB behind linear CORAL.

    Parameters
    ----------
    experiment : Experiment
        Its logs, seeds and profile are used.
    backbones : sequence of str
        Some of "FF", "CNN" and "Bi-LSTM"; by default all.

    Returns
    -------
    DataFrame
        Run records of the study `adaptation`, on Table 1's pairs with at most three seeds.
        `method` names the backbone, and `variant` the alignment or "none".
    """
    cells = [*product(backbones, ALIGNMENTS), ("FF", LINEAR), ("XGB", "none"), ("XGB", LINEAR)]
    models = {cell: aligned(*cell, experiment.profile) for cell in cells}
    tasks = grid(
        experiment,
        "adaptation",
        models,
        experiment.domains(),
        seeds=experiment.seeds[:3],
        variant="none",
    )
    return experiment.run(tasks)


def weight_sweep(experiment: Experiment) -> pd.DataFrame:
    """Run DCORAL on Table 1's pairs with CORAL weights from 0 to 10,000, and one seed.

    Parameters
    ----------
    experiment : Experiment
        Its logs, seeds and profile are used.

    Returns
    -------
    DataFrame
        Run records of the study `sweep`. `variant` is the weight, as text.
    """
    model = method("DCORAL", experiment.profile)
    return _with_weights(experiment, "sweep", model, (0, 1, 10, 100, 1000, 10_000), n_seeds=1)


def bound(experiment: Experiment) -> pd.DataFrame:
    """Table 1's DCORAL under three CORAL weights, of which each pair's best is an upper bound."""
    model = tuned("DCORAL", experiment.profile)
    return _with_weights(experiment, "bound", model, (1, 30, 1000), n_seeds=3)


def _with_weights(
    experiment: Experiment, study: str, model: BaseEstimator, weights: Sequence[int], n_seeds: int
) -> pd.DataFrame:
    models = {("DCORAL", str(weight)): clone(model).set_params(weight=weight) for weight in weights}
    seeds = experiment.seeds[:n_seeds]
    return experiment.run(
        grid(experiment, study, models, experiment.domains(), seeds=seeds, rules=False)
    )


def full_width(experiment: Experiment) -> pd.DataFrame:
    """The run records of DCORAL with all of AlexNet's channels, on the first pair and seed."""
    rate = CNN.learning_rate * CNN.width  # Adam's step must shrink as the layers widen
    models = {"DCORAL": method("DCORAL", experiment.profile, width=1.0, learning_rate=rate)}
    first = experiment.first_pair()
    return first.run(
        grid(first, "width", models, first.domains(), seeds=first.seeds[:1], variant="full width")
    )


def equal_class_shares(experiment: Experiment) -> pd.DataFrame:
    """Run FF's alignments again, with each target redrawn to have its source's class shares.

    The redraw uses target labels, so it is a diagnosis and not a method.

    Parameters
    ----------
    experiment : Experiment
        Its logs, seeds and profile are used.

    Returns
    -------
    DataFrame
        Run records of the study `shares`. `variant` is the alignment, or "none".
    """
    models = {("FF", one): aligned("FF", one, experiment.profile) for one in (*ALIGNMENTS, LINEAR)}
    domains = experiment.domains()
    tasks: list[Task] = []
    for source, target in experiment.pairs:
        pair = {source: domains[source], target: with_shares_of(domains[source], domains[target])}
        tasks += grid(
            experiment,
            "shares",
            models,
            pair,
            pairs=[(source, target)],
            seeds=experiment.seeds[:3],
            dataset="redrawn with target labels",
            variant="none",
        )
    return experiment.run(tasks)


def with_shares_of(source: Domain, target: Domain) -> Domain:
    """The target, redrawn to have the source's class shares."""
    return redrawn(target, class_shares([source])[target.y] / class_shares([target])[target.y])


def redrawn(domain: Domain, weights: np.ndarray, most: int = 30_000) -> Domain:
    """As many jobs again, or `most`, drawn with replacement in proportion to their `weights`."""
    n_jobs = len(weights)
    rows = np.random.default_rng(0).choice(n_jobs, min(most, n_jobs), p=weights / weights.sum())
    return domain.take(np.sort(rows))
