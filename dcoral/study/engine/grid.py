"""Pairs x methods x seeds, under the paper's protocol: no target label reaches a model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from sklearn.base import BaseEstimator, clone

from dcoral.features.rules import COMMONEST, RULES
from dcoral.losses import ALIGNMENTS
from dcoral.models.backbones import BACKBONES
from dcoral.models.neural import CNN, DCORAL, FF, BiLSTM, NeuralClassifier
from dcoral.models.trees import RF, XGB
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.fits import adapts, fit_and_score, is_trained, reads_jobs, score_rule
from dcoral.study.engine.profiles import Profile
from dcoral.study.engine.runner import Task

METHODS = {"RF": RF, "XGB": XGB, "FF": FF, "Bi-LSTM": BiLSTM, "CNN": CNN, "DCORAL": DCORAL}
PARTS: dict[str, dict[str, Any]] = {"backbone": BACKBONES, "alignment": ALIGNMENTS}


def method(name: str, profile: Profile, **settings: Any) -> BaseEstimator:
    """One of the paper's methods, with as much training as the profile allows."""
    model = METHODS[name](**settings)
    length = "n_estimators" if name in ("RF", "XGB") else "steps"
    return model.set_params(**{length: profile.scale(getattr(model, length))})


def grid(
    experiment: Experiment,
    study: str,
    models: Mapping[str, Any],
    domains: Mapping[str, Domain | list[Domain]],
    *,
    pairs: Sequence[tuple[str, str]] | None = None,
    seeds: Sequence[int] | None = None,
    dataset: str = "sites",
    variant: str = "headline",
    rules: bool = True,
    sample: bool = True,
    online: str | None = None,
    predictions: bool = False,
) -> Iterator[Task]:
    """The tasks of a table. A model that does not adapt is fitted once for all of a source's targets.

    A source may be a list of domains, which are pooled. A network that is trained already is scored as it is.
    Without `sample`, domains are not cut to the profile's sizes. `online` names a further row, for a model of job
    tables as it goes on learning from the target. With `predictions`, `records.predictions` can give each job's.
    """

    def cut(name: str, most: int | None) -> list[Domain]:
        found = domains[name]
        return [
            domain.sample(most) if sample else domain
            for domain in (found if isinstance(found, list) else [found])
        ]

    pairs = pairs or experiment.pairs
    scored = {name: cut(name, experiment.profile.target_jobs) for _, name in pairs}
    for name in dict.fromkeys(source for source, _ in pairs):
        sources = cut(name, experiment.profile.source_jobs)
        targets = [domain for start, target in pairs if start == name for domain in scored[target]]
        labels = {"study": study, "dataset": dataset, "source": name, "variant": variant}
        data = _data(sources, targets) | (
            {"targets": targets} if any(map(reads_jobs, models.values())) else {}
        )
        for rule in RULES if rules else ():
            if sources or rule != COMMONEST:
                yield Task(labels | {"method": rule, "seed": 0}, score_rule, {"rule": rule} | data)
        for seed, (title, model) in product(seeds or experiment.seeds, models.items()):
            for group in [[target] for target in targets] if adapts(model) else [targets]:
                arguments = {
                    "model": with_seed(model, seed),
                    "online": online,
                    "predictions": predictions,
                }
                arguments |= _data(sources, group, reads_jobs(model))
                yield Task(labels | {"method": title, "seed": seed}, fit_and_score, arguments)


def _data(sources: list[Domain], targets: list[Domain], with_logs: bool = False) -> dict[str, Any]:
    both = {"sources": sources, "targets": targets}
    return (
        both
        if with_logs
        else {name: [domain.without_log for domain in both[name]] for name in both}
    )


def with_seed(model: Any, seed: int) -> Any:
    """A copy with this seed. Names of backbones and losses are looked up now: a worker's tables lack the reader's."""
    if is_trained(model):
        return model
    settings: dict[str, Any] = {}
    for name, value in model.get_params().items():
        path, _, setting = name.rpartition("__")
        owner = model.get_params().get(path, model)
        if setting == "random_state":
            settings[name] = seed
        elif (
            isinstance(value, str)
            and isinstance(owner, NeuralClassifier)
            and value in (known := PARTS.get(setting, {}))
        ):
            settings[name] = known[value]
    return clone(model).set_params(**settings)
