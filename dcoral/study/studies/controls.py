"""Where CORAL works: one log is split at random, and one half is shifted in a known way.

The halves are alike but for the shift, so what a model loses, and what an alignment wins back,
has one cause.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from dcoral.common.checks import check_choice
from dcoral.features.paper import IN_SECONDS
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid
from dcoral.study.engine.runner import Task
from dcoral.study.studies.adaptation import redrawn
from dcoral.study.studies.methods import LINEAR, aligned

SHIFTS = ("none", "noisy features", "failing shortcut", "other units", "other class shares")
METHODS = {"CNN": "none", "DCORAL": "coral", "linear CORAL": LINEAR}  # the CNN's alignments
SETTINGS = {"steps": 300, "learning_rate": 3e-3}  # fixed beforehand; the same for all three
N_LOGS = 2
CLOCK = ["day_sin", "day_cos", "week_sin", "week_cos"]


def shifted_halves(domain: Domain, shift: str) -> tuple[Domain, Domain]:
    """Split one log's jobs at random into a source and a target, and shift the target.

    Parameters
    ----------
    domain : Domain
        With the paper's features, as from `Experiment.domains`.
    shift : str
        - "none": the halves are left alike.
        - "noisy features": the target's four clock features become noise with a standard
          deviation of 10.
        - "failing shortcut": a new feature is the class plus noise of deviation 1 in the source,
          and only noise, of deviation 100, in the target.
        - "other units": the target's features that are times become ten times as large.
        - "other class shares": the target is redrawn, with a job of each class twice as likely
          to be drawn as one of the class before.

    Returns
    -------
    source, target : Domain
        The same halves at every call.
    """
    check_choice("shift", shift, SHIFTS)
    rng = np.random.default_rng(0)
    halves = np.array_split(rng.permutation(len(domain.y)), 2)
    source, target = (domain.take(np.sort(rows)) for rows in halves)
    X = target.X.copy()
    if shift == "noisy features":
        X[CLOCK] = rng.normal(0, 10, X[CLOCK].shape)
    elif shift == "failing shortcut":
        source = replace(source, X=source.X.assign(shortcut=rng.normal(source.y)))
        X["shortcut"] = rng.normal(0, 100, len(X))
    elif shift == "other units":
        X[list(filter(IN_SECONDS.fullmatch, X))] *= 10
    elif shift == "other class shares":
        return source, redrawn(target, 2.0**target.y)
    return source, replace(target, X=X)


def controls(experiment: Experiment) -> pd.DataFrame:
    """A run for each log, made shift (`variant`), method and seed, and for each rule."""
    models = {
        title: aligned("CNN", alignment, experiment.profile, **SETTINGS)
        for title, alignment in METHODS.items()
    }
    tasks: list[Task] = []
    for name in experiment.sites[:N_LOGS]:
        domain = experiment.domain(name)
        pair = name, "other half"
        for shift in SHIFTS:
            halves = dict(zip(pair, shifted_halves(domain, shift)))
            tasks += grid(
                experiment,
                "controls",
                models,
                halves,
                pairs=[pair],
                dataset="random halves",
                variant=shift,
            )
    return experiment.run(tasks)
