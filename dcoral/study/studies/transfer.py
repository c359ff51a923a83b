"""What the history network is worth at another site, beside the rules and XGB on equal terms."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from dcoral.history.boosted import BoostedHistory
from dcoral.history.inputs import with_masked_names
from dcoral.history.network import HistoryNetwork
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.logs.sources.known import TRAINING_LOGS, TUNING_LOGS, site_of
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid
from dcoral.study.engine.runner import Task

POOL = "other sites"
PRETRAINED = "history-pretrained"
ONE_SOURCE_STEPS = 800  # longer training fits one site's habits, and transfers worse
ONE_SOURCE_ROWS = 60_000
MOST_SEEDS = 3


def transfer_tracks(experiment: Experiment) -> pd.DataFrame:
    """Score the history network on each target, beside the rules and XGB on equal terms.

    ================== ===========================================================================
    method             training
    ================== ===========================================================================
    history            800 steps of 256 jobs, on one source
    XGB-relative       60 rounds on 60,000 rows of one source, with the network's inputs
    XGB-masked         the same with the paper's features
    history-pretrained 4,000 steps on every known log but Theta, Mason and the target's site
    XGB-pretrained     60 rounds on 200,000 rows of those logs
    history-online     pre-trained, then learning from the target's finished jobs
    XGB-online         pre-trained, then one more round whenever the network learns
    ================== ===========================================================================

    XGB gets the network's query, three of its tokens, its stretching of time, and a mask on the
    classes that a request rules out. The pre-trained models see the target's job names with their
    digits masked. Only the online ones use target labels.

    Parameters
    ----------
    experiment : Experiment
        Under `paper`, the pre-trained models are scored on every public log, the targets get up to
        three seeds, and the network is also tried with CORAL. Under `quick`, only each target's
        first 10,000 jobs are scored, and XGB is not pre-trained.

    Returns
    -------
    pandas.DataFrame
        A row per run. The `source` of the pre-trained models is "other sites", and the `variant`
        of the network with CORAL is "coral".
    """
    runs = experiment.run([*_from_one_source(experiment), *_from_the_pool(experiment)])
    was_tuned_on = runs["target"].isin(TUNING_LOGS)
    return runs.assign(dataset=np.where(was_tuned_on, "used for tuning", "sites"))


def _scored_jobs(experiment: Experiment, name: str) -> pd.DataFrame:
    """A target's first jobs. A sample would not do, since online learning needs them all."""
    most = experiment.profile.target_jobs
    return experiment.log(name) if most is None else experiment.log(name).head(2 * most)


def _from_one_source(experiment: Experiment) -> Iterator[Task]:
    profile = experiment.profile
    pairs = [
        (source, f"to {target}")
        for source, target in experiment.pairs
        if site_of(source) != site_of(target)
    ]
    domains = {name: Domain.of(name, experiment.log(name)) for name in experiment.sources}
    for name in experiment.targets:
        domains[f"to {name}"] = Domain.of(name, _scored_jobs(experiment, name))
    trees = partial(
        BoostedHistory,
        n_rows=min(ONE_SOURCE_ROWS, profile.source_jobs),
        trees=profile.scale(BoostedHistory.trees),
    )
    network = partial(HistoryNetwork, steps=profile.scale(ONE_SOURCE_STEPS))
    tasks = partial(grid, experiment, "transfer", domains=domains, pairs=pairs, sample=False)
    models = {"history": network(), "XGB-masked": trees(relative=False), "XGB-relative": trees()}
    yield from tasks(models, seeds=experiment.seeds[:MOST_SEEDS])
    if profile.name != "quick":
        aligned = {"history": network(coral_weight=1.0)}
        yield from tasks(aligned, variant="coral", seeds=experiment.seeds[:1], rules=False)


def _from_the_pool(experiment: Experiment) -> Iterator[Task]:
    """Seed 0 is the stored network that left the site out. Further seeds are trained here."""
    names = experiment.targets
    training = {}
    if experiment.profile.name == "paper" and experiment.have(*PUBLIC_LOGS):
        names = list(dict.fromkeys([*names, *PUBLIC_LOGS]))
        training = {name: Domain.of(name, experiment.log(name)) for name in TRAINING_LOGS}
    by_pool: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        stored = HistoryNetwork.pretrained(unseen=experiment.log(name))
        by_pool.setdefault(tuple(stored.trained_on_), []).append(name)

    for trained_on, logs in by_pool.items():
        stored = HistoryNetwork.pretrained(unseen=experiment.log(logs[0]))
        pool = [domain for name, domain in training.items() if name in trained_on]
        # The stored network masks digits when it predicts, so every model is given the same.
        targets = [
            Domain.of(name, with_masked_names(_scored_jobs(experiment, name))) for name in logs
        ]
        domains = {POOL: pool, "targets": targets}
        tasks = partial(
            grid, experiment, "transfer", domains=domains, pairs=[(POOL, "targets")], sample=False
        )
        yield from tasks({PRETRAINED: stored}, seeds=[0], online="history-online")
        if not pool:
            continue
        seeds = experiment.seeds[: MOST_SEEDS if set(logs) & set(experiment.targets) else 1]
        if further := [seed for seed in seeds if seed != 0]:
            networks = {PRETRAINED: HistoryNetwork()}
            yield from tasks(networks, seeds=further, online="history-online", rules=False)
        if not set(logs) <= set(TUNING_LOGS):
            trees = {"XGB-pretrained": BoostedHistory()}
            yield from tasks(trees, seeds=seeds, online="XGB-online", rules=False)
