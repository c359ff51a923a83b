"""The paper's future work: other backbones and alignments, and what decides whether they help."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from dcoral.labels import class_counts
from dcoral.losses import ALIGNMENTS
from dcoral.models.backbones import BACKBONES
from dcoral.models.neural import CNN
from dcoral.models.transforms import LinearCORAL, Scaler
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import METHODS, grid, method
from dcoral.study.engine.profiles import Profile
from dcoral.study.engine.runner import Task

WEIGHTS = (0.0, 1.0, 10.0, 100.0, 1000.0, 10_000.0)
LINEAR = "linear coral"


def aligned(backbone: str, alignment: str, profile: Profile, **settings: Any) -> BaseEstimator:
    """A model with an alignment: "none", the name of a loss, or `LINEAR`."""
    if alignment == LINEAR:
        if backbone != "XGB":
            settings["scaling"] = "none"  # the pipeline has scaled already
        return make_pipeline(Scaler(), LinearCORAL(), method(backbone, profile, **settings))
    if (backbone, alignment) == ("CNN", "coral"):
        return method("DCORAL", profile, **settings)
    if alignment != "none":
        settings["alignment"] = alignment
    if backbone in METHODS:
        return method(backbone, profile, **settings)
    return method("FF", profile, backbone=backbone, **settings)  # a reader's own backbone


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
    cells = [(backbone, alignment) for backbone in backbones for alignment in ("none", *ALIGNMENTS)]
    cells += [("FF", LINEAR), ("XGB", "none"), ("XGB", LINEAR)]
    domains = experiment.domains()
    seeds = experiment.seeds[:3]
    tasks = list(grid(experiment, "adaptation", {}, domains, variant="none"))
    for backbone, alignment in cells:
        model = {backbone: aligned(backbone, alignment, experiment.profile)}
        tasks += grid(
            experiment, "adaptation", model, domains, seeds=seeds, variant=alignment, rules=False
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
    return with_weights(experiment, "sweep", method("DCORAL", experiment.profile), WEIGHTS, 1)


def with_weights(
    experiment: Experiment, study: str, model: BaseEstimator, weights: Sequence[float], n_seeds: int
) -> pd.DataFrame:
    """The runs of a DCORAL on Table 1's pairs, under each CORAL weight (`variant`)."""
    domains = experiment.domains()
    tasks: list[Task] = []
    for weight in weights:
        tasks += grid(
            experiment,
            study,
            {"DCORAL": clone(model).set_params(weight=weight)},
            domains,
            seeds=experiment.seeds[:n_seeds],
            variant=f"{weight:g}",
            rules=False,
        )
    return experiment.run(tasks)


def full_width(experiment: Experiment) -> pd.DataFrame:
    """The run records of DCORAL with all of AlexNet's channels, on the first pair and seed."""
    rate = CNN.learning_rate * CNN.width  # Adam's step must shrink as the layers widen
    tasks = grid(
        experiment,
        "width",
        {"DCORAL": method("DCORAL", experiment.profile, width=1.0, learning_rate=rate)},
        experiment.domains(),
        pairs=experiment.pairs[:1],
        seeds=experiment.seeds[:1],
        variant="full width",
    )
    return experiment.run(tasks)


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
    domains = experiment.domains()
    tasks: list[Task] = []
    for source, target in experiment.pairs:
        pair = {source: domains[source], target: with_shares_of(domains[source], domains[target])}
        for alignment in "none", *ALIGNMENTS, LINEAR:
            tasks += grid(
                experiment,
                "shares",
                {"FF": aligned("FF", alignment, experiment.profile)},
                pair,
                pairs=[(source, target)],
                seeds=experiment.seeds[:3],
                dataset="redrawn with target labels",
                variant=alignment,
                rules=alignment == "none",
            )
    return experiment.run(tasks)


def with_shares_of(source: Domain, target: Domain) -> Domain:
    """The target, redrawn to have the source's class shares."""
    return redrawn(target, class_counts(source.y)[target.y] / np.bincount(target.y)[target.y])


def redrawn(domain: Domain, weights: np.ndarray, most: int = 30_000) -> Domain:
    """As many jobs again, or `most`, drawn with replacement in proportion to their `weights`."""
    n_jobs = len(weights)
    rows = np.random.default_rng(0).choice(n_jobs, min(most, n_jobs), p=weights / weights.sum())
    return domain.take(np.sort(rows))


# As released.
adaptation = alignments
class_shares = equal_class_shares
