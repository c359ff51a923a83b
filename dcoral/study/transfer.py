"""The history network's three tracks, with XGBoost on the same terms and the rules beside them."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.units import DAY
from dcoral.features.rules import RULES, rule_classes
from dcoral.history.network import HistoryNetwork
from dcoral.labels import label
from dcoral.logs.clock import local_time
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.logs.sources.known import TRAINING_LOGS, TUNING_LOGS, site_of
from dcoral.logs.table import finished
from dcoral.scoring.metrics import score
from dcoral.study.boosted import BoostedHistory
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid
from dcoral.study.engine.runner import Task

POOL = "other sites"
ONE_SOURCE_STEPS = 800  # longer training fits one site's habits, and transfers worse
TREES, ONE_SOURCE_ROWS, POOL_ROWS = 60, 60_000, 200_000
DAYS_OF_HISTORY = (0, 1, 3, 7, 14, 30, 90)


def transfer(experiment: Experiment) -> pd.DataFrame:
    """Every track. `paper` scores every public log; `quick` scores the first jobs of the targets alone."""
    runs = experiment.run(chain(_from_one_source(experiment), _from_the_pool(experiment)))
    return runs.assign(
        dataset=np.where(runs["target"].isin(TUNING_LOGS), "used for tuning", "sites")
    )


def _scored(experiment: Experiment, name: str) -> Domain:
    most = (
        experiment.profile.target_jobs
    )  # a run of jobs, not a sample: online learning needs them all
    return Domain.of(name, experiment.log(name).iloc[: most and 2 * most])


def _from_one_source(experiment: Experiment) -> Iterator[Task]:
    profile = experiment.profile
    domains = {name: Domain.of(name, experiment.log(name)) for name in experiment.sources}
    domains |= {f"to {name}": _scored(experiment, name) for name in experiment.targets}
    pairs = [
        (source, f"to {target}")
        for source, target in experiment.pairs
        if site_of(source) != site_of(target)
    ]
    if not pairs:
        return
    trees = partial(
        BoostedHistory, n_rows=min(ONE_SOURCE_ROWS, profile.source_jobs), trees=profile.scale(TREES)
    )
    network = partial(HistoryNetwork, steps=profile.scale(ONE_SOURCE_STEPS))
    models = {"history": network(), "XGB-masked": trees(relative=False), "XGB-relative": trees()}
    tasks = partial(
        grid,
        experiment,
        "transfer",
        domains=domains,
        pairs=pairs,
        seeds=experiment.seeds[:3],
        sample=False,
    )
    yield from tasks(models)
    if profile.name != "quick":
        yield from tasks(
            {"history": network(coral_weight=1.0)},
            variant="coral",
            seeds=experiment.seeds[:1],
            rules=False,
        )


def _from_the_pool(experiment: Experiment) -> Iterator[Task]:
    """Seed 0 is the stored network that left the site out. The targets' further seeds are trained here."""
    with_pool = experiment.profile.name == "paper" and experiment.have(*PUBLIC_LOGS)
    training = (
        {name: Domain.of(name, experiment.log(name)) for name in TRAINING_LOGS} if with_pool else {}
    )
    by_pool: dict[tuple[str, ...], list[str]] = {}
    for name in dict.fromkeys([*experiment.targets, *(PUBLIC_LOGS if with_pool else ())]):
        by_pool.setdefault(
            tuple(HistoryNetwork.pretrained(unseen=experiment.log(name)).trained_on_), []
        ).append(name)
    for trained_on, logs in by_pool.items():
        stored = HistoryNetwork.pretrained(unseen=experiment.log(logs[0]))
        pool = [domain for name, domain in training.items() if name in trained_on]
        domains = {POOL: pool, "targets": [_scored(experiment, name) for name in logs]}
        tasks = partial(
            grid, experiment, "transfer", domains=domains, pairs=[(POOL, "targets")], sample=False
        )
        yield from tasks({"history-pretrained": stored}, seeds=[0], online="history-online")
        if not pool:
            continue
        seeds = experiment.seeds[: 3 if set(logs) & set(experiment.targets) else 1]
        if further := [seed for seed in seeds if seed != 0]:
            yield from tasks(
                {"history-pretrained": HistoryNetwork()},
                seeds=further,
                online="history-online",
                rules=False,
            )
        if not set(logs) <= set(TUNING_LOGS):
            trees = BoostedHistory(n_rows=POOL_ROWS, trees=TREES)
            yield from tasks(
                {"XGB-pretrained": trees}, seeds=seeds, online="XGB-online", rules=False
            )


def history_length(experiment: Experiment) -> pd.DataFrame:
    """The same test days, predicted from logs that begin 0 to 90 days (`variant`) before each."""
    tasks = []
    for name in experiment.targets:
        log = Domain.of(name, experiment.log(name))
        arguments = {"log": log, "network": HistoryNetwork.pretrained(unseen=log.jobs)}
        labels = {"study": "days", "dataset": "sites", "source": POOL, "seed": 0}
        tasks.append(
            Task(labels, score_test_days, arguments | {"n_days": experiment.profile.scale(40)})
        )
    return experiment.run(tasks)


def score_test_days(log: Domain, network: HistoryNetwork, n_days: int) -> list[dict[str, Any]]:
    day = local_time(log.jobs) // DAY
    busy = np.unique(day[finished(log.jobs)])
    lengths = [length for length in DAYS_OF_HISTORY if length <= np.ptp(busy) / 2]
    late = busy[busy >= busy[0] + lengths[-1]]
    test_days = np.random.default_rng(0).choice(late, min(n_days, len(late)), replace=False)
    records = []
    for length in lengths:
        parts = []
        for test_day in test_days:
            window = (day >= test_day - length) & (day <= test_day)
            jobs = log.jobs[window]
            rows = np.flatnonzero((day[window] == test_day) & finished(jobs))
            part = rule_classes(jobs).assign(y=label(jobs), day=test_day).iloc[rows]
            parts.append(
                part.assign(
                    **{"history-pretrained": network.forecast(jobs, rows)["predicted_class"]}
                )
            )
        found = pd.concat(parts)
        for method in "history-pretrained", *RULES[1:]:
            scores = score(*(found[name].to_numpy() for name in ("y", method, "day")))
            records.append({"target": log.name, "method": method, "variant": str(length), **scores})
    return records
