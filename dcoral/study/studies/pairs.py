"""Every ordered pair of twelve sites, under one protocol: a standing benchmark."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from dcoral.history.network import HistoryNetwork
from dcoral.labels import EDGES
from dcoral.models import protocol
from dcoral.models.last_three import LastThreeVote
from dcoral.models.relative import Relative
from dcoral.models.reweighting import CorrectedShares, ImportanceWeighted
from dcoral.models.transforms import Scaler
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import check_plain_names, grid
from dcoral.study.engine.keys import key_of
from dcoral.study.engine.profiles import Profile
from dcoral.study.engine.runner import Task
from dcoral.study.studies.methods import METHODS, aligned, method
from dcoral.study.studies.transfer import ONE_SOURCE_STEPS, POOL

SITES = "CTC KTH SDSC Curie CM5 Ross LPC Intrepid Graham Theta Mason Leuven".split()
SOURCE_JOBS, TARGET_JOBS = 20_000, 5_000
PROTOCOL = {"source_jobs": SOURCE_JOBS, "target_jobs": TARGET_JOBS, "effort": 1.0}
SEEDS = [0, 1, 2]
BLOCKS = 4  # of a target's time, in a record: a block for each week would take tens of megabytes
OWN = "the target"
WITH_MORE_DATA = ("FF", "XGB", "CNN", "Relative")
LOSSES = {
    "CORAL": "coral",
    "MMD": "mmd",
    "DANN": "adversarial",
    "class CORAL": "class coral",
    "entropy": "entropy",
}


def pairs(experiment: Experiment) -> pd.DataFrame:
    """A run for each pair, method and seed. `unadapted` names the same model without adaptation."""
    sites = _sites(experiment.given) if experiment.have(*SITES) else experiment.sites
    if experiment.profile.name != "smoke":
        experiment = experiment.with_profile(**PROTOCOL)  # which is a copy
        experiment.seeds = SEEDS
    domains = {name: _domain(experiment, name) for name in sites}
    models = _models(experiment.profile)
    between = list(permutations(sites, 2))
    network = HistoryNetwork(steps=experiment.profile.scale(ONE_SOURCE_STEPS))
    tasks = partial(grid, experiment, "pairs", domains=domains, pairs=between)
    runs = experiment.run(
        [
            *tasks(models),
            *tasks({"history": network}, rules=False),
            *_with_more_data(experiment, models, domains),
        ]
    )
    unadapted = {name: name.partition(" + ")[0] for name in models if " + " in name}
    return runs.assign(unadapted=runs["method"].map(unadapted | {"DCORAL": "CNN"}))


def benchmark(
    models: Mapping[str, Any],
    sites: Any = None,
    seeds: Sequence[int] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Run your models on every pair of the `pairs` study, for `leaderboard`.

    Each learns from 20,000 jobs of the source, and is scored on 5,000 of the target. The rules
    are run too, and so is each model without its alignment loss or adapting steps. A call that
    was killed resumes.

    Parameters
    ----------
    models : dict
        Unfitted estimators by name, as for `grid`.
    sites : list, optional
        Further logs, by name or path, to pair with the twelve sites and with each other. If you
        name some of the twelve, the others are left out.
    seeds : list of int, optional
        By default 0, 1 and 2, as in the committed records.
    **settings
        As for `Experiment`: ``out``, ``n_jobs``, ``scheduler``, ``columns`` or ``timezone``.

    Returns
    -------
    pandas.DataFrame
        Run records. ``unadapted`` names the row of the same model without adaptation, and
        ``model_key`` is a hash of the model's settings and code, whatever its seed.
    """
    check_plain_names(models)
    experiment = Experiment(
        "paper", targets=sites, seeds=SEEDS if seeds is None else seeds, **settings
    )
    experiment = experiment.with_profile(**PROTOCOL)
    domains = {name: _domain(experiment, name) for name in _sites(experiment.given)}
    if len(domains) < 2:
        raise ValueError("sites makes no pair; name two of the twelve, or none of them")
    models = dict(models)
    unadapted = {}
    for name, model in list(models.items()):
        if protocol.adapts(model) and (plain := protocol.unadapted(model)) is not None:
            unadapted[name] = f"{name}, unadapted"
            models.setdefault(unadapted[name], plain)
    between = list(permutations(domains, 2))
    tasks = list(grid(experiment, "pairs", models, domains, pairs=between))  # checks the models
    # Before the fits, which may change what a loss holds.
    keys = {name: key_of(protocol.prepared(models[name], 0, EDGES.tolist())) for name in models}
    runs = experiment.run(tasks)
    return runs.assign(unadapted=runs["method"].map(unadapted), model_key=runs["method"].map(keys))


def _sites(given: list[str]) -> list[str]:
    return given if set(given) & set(SITES) else SITES + given


def _domain(experiment: Experiment, name: str) -> Domain:
    domain = experiment.domain(name)
    block = domain.facts["position"] * BLOCKS // len(domain.jobs)
    return replace(domain, facts=domain.facts.assign(block=block))


def _models(profile: Profile) -> dict[str, Any]:
    models = {name: method(name, profile) for name in METHODS}
    models |= {f"FF + {name}": aligned("FF", loss, profile) for name, loss in LOSSES.items()}
    with config_context(enable_metadata_routing=True):  # or importing skada would leave it on
        from skada import CORALAdapter, make_da_pipeline

        linear = make_da_pipeline(Scaler(), CORALAdapter(), models["XGB"])
    return models | {
        "XGB + linear CORAL": linear,
        "XGB + importance weights": ImportanceWeighted(models["XGB"]),
        "XGB + class shares": CorrectedShares(models["XGB"]),
        "last-three vote": LastThreeVote(),
        "Relative": Relative(models["FF"]),
        "Relative + CORAL": Relative(models["FF + CORAL"]),
    }


def _with_more_data(
    experiment: Experiment, models: Mapping[str, Any], domains: Mapping[str, Domain]
) -> Iterator[Task]:
    """Train on all other sites, in equal parts; and on the target's jobs that are not scored."""
    profile = experiment.profile
    tasks = partial(grid, experiment, "pairs", rules=False)
    for site, target in domains.items():
        others = [domain for domain in domains.values() if domain is not target]
        scored = target.sample(profile.target_jobs)
        sources: dict[str, Any] = {
            POOL: [other.sample(profile.source_jobs // len(others)) for other in others],
            OWN: target.take(np.flatnonzero(~target.X.index.isin(scored.X.index))),
        }
        for source, variant in (POOL, "pooled"), (OWN, "target labels"):
            titled = {(f"{name}, from {source}", variant): models[name] for name in WITH_MORE_DATA}
            if source == POOL or len(sources[OWN].X):
                yield from tasks(titled, sources | {site: scored}, pairs=[(source, site)])
