"""Pairs x methods x seeds, under the paper's protocol: no target label reaches a model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from dcoral.features.rules import COMMONEST, RULES
from dcoral.models.neural import CNN, DCORAL, FF, BiLSTM
from dcoral.models.trees import RF, XGB
from dcoral.study.domains import Domain
from dcoral.study.experiment import Experiment
from dcoral.study.metrics import score
from dcoral.study.profiles import Profile
from dcoral.study.runner import Task

METHODS = {"RF": RF, "XGB": XGB, "FF": FF, "Bi-LSTM": BiLSTM, "CNN": CNN, "DCORAL": DCORAL}


def method(name: str, profile: Profile, **settings: Any) -> BaseEstimator:
    """One of the paper's methods, with as much training as the profile allows."""
    model = METHODS[name](**settings)
    length = "n_estimators" if name in ("RF", "XGB") else "steps"
    return model.set_params(**{length: profile.scale(getattr(model, length))})


def grid(
    experiment: Experiment,
    study: str,
    models: Mapping[str, BaseEstimator],
    domains: Mapping[str, Domain],
    *,
    pairs: Sequence[tuple[str, str]] | None = None,
    seeds: Sequence[int] | None = None,
    dataset: str = "sites",
    variant: str = "headline",
    rules: bool = True,
) -> Iterator[Task]:
    """The tasks of a table. A model that does not adapt is fitted once for all of a source's targets."""
    pairs = pairs or experiment.pairs
    scored = {name: domains[name].sample(experiment.profile.target_jobs) for _, name in pairs}
    for name in dict.fromkeys(source for source, _ in pairs):
        source = domains[name].sample(experiment.profile.source_jobs)
        targets = [scored[target] for start, target in pairs if start == name]
        labels = {"study": study, "dataset": dataset, "source": name, "variant": variant}
        for rule in RULES if rules else ():
            arguments = {"rule": rule, "source": source, "targets": targets}
            yield Task(labels | {"method": rule, "seed": 0}, score_rule, arguments)
        for seed in seeds or experiment.seeds:
            for title, model in models.items():
                for group in [[target] for target in targets] if adapts(model) else [targets]:
                    arguments = {"model": with_seed(model, seed), "source": source, "targets": group}
                    yield Task(labels | {"method": title, "seed": seed}, fit_and_score, arguments)


def with_seed(model: BaseEstimator, seed: int) -> BaseEstimator:
    return clone(model).set_params(**{name: seed for name in model.get_params() if name.endswith("random_state")})


def adapts(model: BaseEstimator) -> bool:
    if isinstance(model, Pipeline):
        return "linearcoral" in model.named_steps
    return getattr(model, "alignment", None) not in (None, "none")


def fit_and_score(model: BaseEstimator, source: Domain, targets: list[Domain]) -> list[dict[str, Any]]:
    model, unlabelled = clone(model), {}
    if adapts(model) and isinstance(model, Pipeline):
        # A pipeline hands extra arguments on untouched, so the steps before LinearCORAL are applied here.
        before = clone(model[: list(model.named_steps).index("linearcoral")])
        rows = before.fit(source.X, source.y).transform(targets[0].X) if len(before) else targets[0].X
        unlabelled = {"linearcoral__X_target": rows}
    elif adapts(model):
        unlabelled = {"X_target": targets[0].X}
    model.fit(source.X, source.y, **unlabelled)
    losses = model.history_.tail(50).mean().add_suffix("_loss").to_dict() if hasattr(model, "history_") else {}
    return [record(target, model.predict(target.X), source) | losses for target in targets]


def score_rule(rule: str, source: Domain, targets: list[Domain]) -> list[dict[str, Any]]:
    commonest = np.bincount(source.y).argmax()
    return [
        record(target, np.full(len(target.y), commonest) if rule == COMMONEST else target.facts[rule], source)
        for target in targets
    ]


def record(target: Domain, predicted: Any, source: Domain) -> dict[str, Any]:
    shares = [np.bincount(domain.y, minlength=6) / len(domain.y) for domain in (source, target)]
    shift = float(np.abs(shares[0] - shares[1]).sum() / 2)  # total variation, for analysis only
    scores = score(target.y, np.asarray(predicted), target.facts["block"].to_numpy())
    return {"target": target.name, **scores, "class_shift": shift}
