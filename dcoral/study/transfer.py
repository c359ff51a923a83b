"""The history network's three tracks, with XGBoost on the same terms and the rules beside them."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dcoral.features.rules import COMMONEST, RULES, rule_classes
from dcoral.labels import hit_limit, label
from dcoral.logs.catalogue import site_of
from dcoral.logs.clock import DAY, local_time
from dcoral.logs.download import PUBLIC_LOGS
from dcoral.logs.table import finished
from dcoral.models.history import PROBABILITIES, HistoryNetwork
from dcoral.resampling import time_blocks
from dcoral.site.calibration import score_soft_walltime, soft_walltime
from dcoral.study import boosted
from dcoral.study.domains import fingerprint
from dcoral.study.experiment import Experiment
from dcoral.study.metrics import score, score_probabilities, score_warnings
from dcoral.study.runner import Task

TUNING_LOGS = ("Curie", "CM5", "Ross", "LPC")
POOL = "other sites"
ONE_SOURCE_STEPS = 800  # longer training fits one site's habits, and transfers worse
TREES, ONE_SOURCE_ROWS, POOL_ROWS = 60, 60_000, 200_000
DAYS_OF_HISTORY = (0, 1, 3, 7, 14, 30, 90)


@dataclass(frozen=True)
class Log:
    name: str
    jobs: pd.DataFrame

    @cached_property
    def fingerprint(self) -> str:
        return f"{self.name}:{fingerprint(self.jobs)}"

    def record(self, predicted: np.ndarray) -> dict[str, Any]:
        """Scores of predicted classes, or of their probabilities, on the finished jobs."""
        done = finished(self.jobs)
        y, predicted, blocks = (label(self.jobs)[done], predicted[done], time_blocks(local_time(self.jobs)[done]))
        about = {"target": self.name, "dataset": "used for tuning" if self.name in TUNING_LOGS else "sites"}
        if predicted.ndim == 1:
            return about | score(y, predicted, blocks)
        return about | score(y, predicted.argmax(1), blocks) | score_probabilities(y, predicted.astype(float))

    def forecast_record(self, forecast: pd.DataFrame) -> dict[str, Any]:
        done = finished(self.jobs)
        warnings = score_warnings(hit_limit(self.jobs)[done], forecast["p_limit"].to_numpy()[done] >= 0.5)
        soft = score_soft_walltime(self.jobs, soft_walltime(self.jobs, forecast))
        return self.record(forecast[PROBABILITIES].to_numpy()) | warnings | soft


def transfer(experiment: Experiment) -> pd.DataFrame:
    """Every track. `paper` scores every public log; `quick` scores the first jobs of the targets alone."""
    return experiment.run([*_one_source_tasks(experiment), *_pooled_tasks(experiment)])


def _scored(experiment: Experiment, name: str) -> Log:
    most = experiment.profile.target_jobs  # a run of jobs, not a sample: online learning needs them all
    return Log(name, experiment.log(name).iloc[: most and 2 * most])


def _one_source_tasks(experiment: Experiment) -> list[Task]:
    profile, tasks = experiment.profile, []
    scored = {name: _scored(experiment, name) for name in experiment.targets}
    for name in experiment.sources:
        source = Log(name, experiment.log(name))
        targets = [scored[target] for start, target in experiment.pairs if start == name]
        targets = [target for target in targets if site_of(target.name) != site_of(name)]
        labels: dict[str, Any] = {"study": "transfer", "source": name, "variant": "headline"}
        logs: dict[str, Any] = {"sources": [source], "targets": targets}
        if not targets:
            continue
        tasks.append(Task(labels | {"seed": 0}, score_rules, logs))
        for seed in experiment.seeds[:3]:
            labels = labels | {"seed": seed}
            network = {"steps": profile.scale(ONE_SOURCE_STEPS), "random_state": seed}
            tasks.append(Task(labels | {"method": "history"}, score_network, logs | {"settings": network}))
            trees = {"n_rows": min(ONE_SOURCE_ROWS, profile.source_jobs), "trees": profile.scale(TREES), "seed": seed}
            for title, relative in ("XGB-masked", False), ("XGB-relative", True):
                tasks.append(Task(labels | {"method": title}, score_trees, logs | trees | {"relative": relative}))
            for target in targets if profile.name != "quick" else ():
                arguments = logs | {"targets": [target], "settings": network | {"coral_weight": 1.0}}
                tasks.append(Task(labels | {"method": "history", "variant": "coral"}, score_network, arguments))
    return tasks


def _pooled_tasks(experiment: Experiment) -> list[Task]:
    """Seed 0 is the stored network that left the site out. The targets' further seeds are trained here."""
    with_pool = experiment.profile.name == "paper" and experiment.have(*PUBLIC_LOGS)
    public = {name: Log(name, experiment.log(name)) for name in PUBLIC_LOGS} if with_pool else {}
    names = dict.fromkeys([*experiment.targets, *public])
    tasks = []
    for site in dict.fromkeys(map(site_of, names)):
        targets = [_scored(experiment, name) for name in names if site_of(name) == site]
        stored = HistoryNetwork.pretrained(unseen=experiment.log(targets[0].name))
        pool = [log for name, log in public.items() if name in stored.trained_on_]
        labels = {"study": "transfer", "source": POOL, "variant": "headline"}
        tasks.append(Task(labels | {"seed": 0}, score_rules, {"sources": pool, "targets": targets}))
        tasks.append(Task(labels | {"seed": 0}, score_pretrained, {"targets": targets, "network": stored}))
        chosen = [target for target in targets if target.name in experiment.targets]
        for seed in experiment.seeds[:3] if pool and chosen else ():
            seeded = {"sources": pool, "targets": targets, "seed": seed}
            if seed != 0:
                tasks.append(Task(labels | {"seed": seed}, pretrain_and_score, seeded))
            trees = {"targets": chosen, "n_rows": POOL_ROWS, "trees": TREES}
            tasks.append(Task(labels | {"seed": seed}, score_pooled_trees, seeded | trees))
    return tasks


def score_rules(sources: list[Log], targets: list[Log]) -> list[dict[str, Any]]:
    records = []
    for target in targets:
        classes = rule_classes(target.jobs)
        if sources:
            shares = [np.bincount(label(log.jobs) + 1, minlength=7)[1:] / len(log.jobs) for log in sources]
            classes[COMMONEST] = np.sum(shares, 0).argmax()
        records += [target.record(classes[rule].to_numpy()) | {"method": rule} for rule in RULES if rule in classes]
    return records


def score_network(sources: list[Log], targets: list[Log], settings: dict[str, Any]) -> list[dict[str, Any]]:
    network = HistoryNetwork(**settings).fit([log.jobs for log in sources], target=targets[0].jobs)
    return [target.forecast_record(network.forecast(target.jobs)) for target in targets]


def pretrain_and_score(sources: list[Log], targets: list[Log], seed: int) -> list[dict[str, Any]]:
    network = HistoryNetwork(random_state=seed).fit({log.name: log.jobs for log in sources})
    return score_pretrained(targets, network)


def score_pretrained(targets: list[Log], network: HistoryNetwork) -> list[dict[str, Any]]:
    records = []
    for target in targets:
        if seen := network.has_seen(target.jobs):
            raise ValueError(f"a score on {target.name} would be in-sample: the network was trained on {seen[0]}")
        learnt = copy.deepcopy(network).forecast_online(target.jobs)
        records.append(target.forecast_record(network.forecast(target.jobs)) | {"method": "history-pretrained"})
        records.append(target.forecast_record(learnt) | {"method": "history-online", "variant": "target labels"})
    return records


def score_trees(sources: list[Log], targets: list[Log], relative: bool, **settings: Any) -> list[dict[str, Any]]:
    booster = boosted.train((log.jobs for log in sources), relative, **settings)
    return [
        target.record(boosted.probabilities(booster, boosted.Examples(target.jobs, relative))) for target in targets
    ]


def score_pooled_trees(sources: list[Log], targets: list[Log], **settings: Any) -> list[dict[str, Any]]:
    booster, records = boosted.train((log.jobs for log in sources), True, **settings), []
    for target in targets:
        examples = boosted.Examples(target.jobs, True)
        learnt = boosted.probabilities_online(booster, examples, settings["seed"])
        records.append(target.record(boosted.probabilities(booster, examples)) | {"method": "XGB-pretrained"})
        records.append(target.record(learnt) | {"method": "XGB-online", "variant": "target labels"})
    return records


def history_length(experiment: Experiment) -> pd.DataFrame:
    """The same test days, predicted from logs that begin 0 to 90 days (`variant`) before each."""
    tasks = []
    for name in experiment.targets:
        log = Log(name, experiment.log(name))
        arguments = {"log": log, "network": HistoryNetwork.pretrained(unseen=log.jobs)}
        labels = {"study": "days", "dataset": "sites", "source": POOL, "seed": 0}
        tasks.append(Task(labels, score_test_days, arguments | {"n_days": experiment.profile.scale(40)}))
    return experiment.run(tasks)


def score_test_days(log: Log, network: HistoryNetwork, n_days: int) -> list[dict[str, Any]]:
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
            parts.append(part.assign(**{"history-pretrained": network.forecast(jobs, rows)["predicted_class"]}))
        found = pd.concat(parts)
        for method in "history-pretrained", *RULES[1:]:
            scores = score(*(found[name].to_numpy() for name in ("y", method, "day")))
            records.append({"target": log.name, "method": method, "variant": str(length), **scores})
    return records
