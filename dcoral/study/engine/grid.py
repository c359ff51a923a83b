"""Pairs x methods x seeds, under the paper's protocol: no target label reaches a model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from sklearn.base import BaseEstimator

from dcoral.features.rules import COMMONEST, RULES
from dcoral.losses import ALIGNMENTS
from dcoral.models.backbones import BACKBONES
from dcoral.models.neural import CNN, DCORAL, FF, BiLSTM, NeuralClassifier
from dcoral.models.trees import RF, XGB
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.estimators import adapts, fresh_copy, is_trained, reads_jobs
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.fits import fit_and_score, score_rule
from dcoral.study.engine.profiles import Profile
from dcoral.study.engine.runner import Task

METHODS = {"RF": RF, "XGB": XGB, "FF": FF, "Bi-LSTM": BiLSTM, "CNN": CNN, "DCORAL": DCORAL}
PARTS: dict[str, dict[str, Any]] = {"backbone": BACKBONES, "alignment": ALIGNMENTS}


def method(name: str, profile: Profile, **settings: Any) -> BaseEstimator:
    """Return one of the paper's methods, with as much training as the profile allows."""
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
    """Yield the tasks that put models through every pair and seed, for `Experiment.run`.

    No model sees a target's labels. One that adapts gets the target's unlabelled rows, and is
    fitted for each pair; any other is fitted once for all of a source's targets.

    Parameters
    ----------
    experiment : Experiment
        Gives the pairs, the seeds and the profile.
    study : str
        A label for the records.
    models : dict
        Unfitted scikit-learn estimators, by name. A classifier learns the classes, and a
        regressor the runtime in seconds. A model adapts if it is skada's, or if its ``fit`` takes
        ``X_target`` or ``sample_domain``; it may be a step of a pipeline. A `dcoral.HistoryNetwork`
        reads the job tables, and is scored as it is if it is trained already.
    domains : dict
        From `Experiment.domains` or `Experiment.weeks`. A list of domains is pooled as a source.
    pairs : list of (str, str), optional
        Sources and targets among `domains`; by default the experiment's.
    seeds : list of int, optional
        Each replaces every ``random_state`` in a model; by default the experiment's.
    dataset, variant : str
        Labels for the records.
    rules : bool
        Whether to score the four rules too.
    sample : bool
        Whether to cut the domains to the profile's sizes.
    online : str, optional
        The name of a further row, for a history network that goes on learning from the target.
    predictions : bool
        Whether to keep each job's prediction, for `run_predictions`.

    Yields
    ------
    Task
        One fit, not yet run.
    """
    for title, model in models.items():
        if isinstance(model, type):
            raise ValueError(f"{title} is a class; give an instance, as in {model.__name__}()")

    def cut(name: str, most: int | None) -> list[Domain]:
        found = domains[name]
        pooled = found if isinstance(found, list) else [found]
        return [domain.sample(most) for domain in pooled] if sample else pooled

    pairs = pairs or experiment.pairs
    scored = {name: cut(name, experiment.profile.target_jobs) for _, name in pairs}
    # Beside a model that reads jobs, the rules are scored in seconds too, and so need the logs.
    rules_need_logs = any(map(reads_jobs, models.values()))
    for name in dict(pairs):
        sources = cut(name, experiment.profile.source_jobs)
        targets = [domain for start, target in pairs if start == name for domain in scored[target]]
        labels = {"study": study, "dataset": dataset, "source": name, "variant": variant}
        data = {"sources": _to_send(sources), "targets": _to_send(targets, rules_need_logs)}
        for rule in RULES:
            if rules and (sources or rule != COMMONEST):
                yield Task(labels | {"method": rule, "seed": 0}, score_rule, {"rule": rule} | data)
        for seed, (title, model) in product(seeds or experiment.seeds, models.items()):
            groups = [[target] for target in targets] if adapts(model) else [targets]
            for group in groups:
                arguments = {
                    "model": with_seed(model, seed),
                    "online": online,
                    "predictions": predictions,
                    "sources": _to_send(sources, reads_jobs(model)),
                    "targets": _to_send(group, reads_jobs(model)),
                }
                yield Task(labels | {"method": title, "seed": seed}, fit_and_score, arguments)


def _to_send(domains: list[Domain], with_logs: bool = False) -> list[Domain]:
    return domains if with_logs else [domain.without_log for domain in domains]


def with_seed(model: Any, seed: int) -> Any:
    """Return a copy with this seed, and with its backbone and loss in place of their names.

    A worker could not look up a name that the reader has added.
    """
    if is_trained(model):
        return model
    parameters = model.get_params()
    settings: dict[str, Any] = {}
    for name, value in parameters.items():
        path, _, setting = name.rpartition("__")
        if setting == "random_state":
            settings[name] = seed
        elif isinstance(parameters.get(path, model), NeuralClassifier) and isinstance(value, str):
            settings[name] = PARTS.get(setting, {}).get(value, value)
    return fresh_copy(model).set_params(**settings)
