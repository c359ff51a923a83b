"""The paper's future work: other backbones, other alignments, and what decides whether they help."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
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


def aligned(backbone: str, alignment: str, profile: Profile) -> BaseEstimator:
    if alignment == LINEAR:
        settings = {} if backbone == "XGB" else {"scaling": "none"}
        return make_pipeline(Scaler(), LinearCORAL(), method(backbone, profile, **settings))
    if (backbone, alignment) == ("CNN", "coral"):
        return method("DCORAL", profile)
    settings = {} if alignment == "none" else {"alignment": alignment}
    if backbone in METHODS:
        return method(backbone, profile, **settings)
    return method("FF", profile, backbone=backbone, **settings)


def adaptation(experiment: Experiment, backbones: Sequence[str] = tuple(BACKBONES)) -> pd.DataFrame:
    """Backbone (`method`) x alignment (`variant`), and linear CORAL in front of FF and XGB."""
    cells = [(backbone, alignment) for backbone in backbones for alignment in ("none", *ALIGNMENTS)]
    cells += [("FF", LINEAR), ("XGB", "none"), ("XGB", LINEAR)]
    domains, seeds = experiment.domains(), experiment.seeds[:3]
    tasks = list(grid(experiment, "adaptation", {}, domains, variant="none"))
    for backbone, alignment in cells:
        model = {backbone: aligned(backbone, alignment, experiment.profile)}
        tasks += grid(
            experiment, "adaptation", model, domains, seeds=seeds, variant=alignment, rules=False
        )
    return experiment.run(tasks)


def weight_sweep(experiment: Experiment) -> pd.DataFrame:
    """DCORAL with its CORAL weight (`variant`) from 0 up, one seed."""
    domains, seeds = experiment.domains(), experiment.seeds[:1]
    tasks: list[Task] = []
    for weight in WEIGHTS:
        model = {"DCORAL": method("DCORAL", experiment.profile, weight=weight)}
        tasks += grid(
            experiment, "sweep", model, domains, seeds=seeds, variant=f"{weight:g}", rules=False
        )
    return experiment.run(tasks)


def full_width(experiment: Experiment) -> pd.DataFrame:
    """DCORAL with all of AlexNet's channels, once: the first pair and seed. Adam's step shrinks as layers widen."""
    model = {
        "DCORAL": method(
            "DCORAL", experiment.profile, width=1.0, learning_rate=CNN.learning_rate * CNN.width
        )
    }
    once: dict[str, Any] = {"pairs": experiment.pairs[:1], "seeds": experiment.seeds[:1]}
    return experiment.run(
        grid(experiment, "width", model, experiment.domains(), variant="full width", **once)
    )


def class_shares(experiment: Experiment) -> pd.DataFrame:
    """FF's alignments again, with each target redrawn to have its source's class shares.

    The redraw uses target labels. It is a diagnosis, not a method.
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


def with_shares_of(source: Domain, target: Domain, most: int = 30_000) -> Domain:
    chances = class_counts(source.y)[target.y] / np.bincount(target.y)[target.y]
    rows = np.random.default_rng(0).choice(
        len(target.y), min(most, len(target.y)), p=chances / chances.sum()
    )
    return target.take(np.sort(rows))
