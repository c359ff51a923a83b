"""Pairs x methods x seeds, under the paper's protocol: no target label reaches a model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from sklearn.frozen import FrozenEstimator

from dcoral.features.rules import COMMONEST, RULES
from dcoral.models.protocol import adapts, prepared, reads_jobs
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.fits import fit_and_score, score_rule
from dcoral.study.engine.overlap import check_pair
from dcoral.study.engine.runner import Task


def grid(
    experiment: Experiment,
    study: str,
    models: Mapping[Any, Any],
    domains: Mapping[str, Any],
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

    No model sees a target's labels, and a job that is in both a source and its target is refused.
    Jobs in two exports of one log are matched by their times, which must be to the minute or finer.
    A model that adapts gets the target's unlabelled rows, and is fitted for each pair; any other
    is fitted once for all of a source's targets.

    Parameters
    ----------
    experiment : Experiment
        Gives the pairs, the seeds and the profile.
    study : str
        A label for the records.
    models : dict
        Unfitted scikit-learn estimators, by name or by (name, variant). A classifier learns the
        classes, and a regressor the runtime in seconds. A model adapts if it is skada's, or if its
        ``fit`` takes ``X_target`` or ``sample_domain``; it may be a step of a pipeline. A
        `dcoral.HistoryNetwork` reads the job tables, and is scored as it is if it is trained.
    domains : dict
        Of `Domain`, as from `Experiment.domains`. A list of domains is pooled as a source.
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

    Examples
    --------
    >>> experiment = study.Experiment("smoke")
    >>> tasks = study.grid(experiment, "mine", {"RF": dcoral.RF()}, experiment.domains())
    >>> list(study.table(experiment.run(tasks)))
    ['commonest class', 'request rule', 'last-job rule', 'vote rule', 'RF']
    """
    titled = {key if isinstance(key, tuple) else (key, variant): models[key] for key in models}
    for (title, _), model in titled.items():
        _check_model(title, model)
    pairs = experiment.pairs if pairs is None else pairs
    pools = {name: _listed(domains[name]) for pair in pairs for name in pair}
    for source, target in pairs:
        for ours, theirs in product(pools[source], pools[target]):
            # Under smoke, whose numbers mean nothing, a copy of a file may play the second site.
            are_given = len({ours.name, theirs.name} & set(experiment.logs.paths)) == 2
            check_pair(ours, theirs, are_given and experiment.profile.name == "smoke")

    def cut(name: str, most: int | None) -> list[Domain]:
        return [domain.sample(most if sample else None) for domain in pools[name]]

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
        for seed, ((title, kind), model) in product(seeds or experiment.seeds, titled.items()):
            for group in [[target] for target in targets] if adapts(model) else [targets]:
                arguments = {
                    "model": prepared(model, seed, targets[0].edges),
                    "online": online,
                    "predictions": predictions,
                    "sources": _to_send(sources, reads_jobs(model)),
                    "targets": _to_send(group, reads_jobs(model)),
                }
                own = {"method": title, "variant": kind, "seed": seed}
                yield Task(labels | own, fit_and_score, arguments)


def _check_model(title: str, model: Any) -> None:
    if isinstance(model, type):
        raise ValueError(f"{title} is a class; give an instance, as in {model.__name__}()")
    if isinstance(model, FrozenEstimator):
        raise ValueError(f"{title} is frozen, so cannot learn from a source; use dcoral.score")
    if title in RULES:
        raise ValueError(f"{title!r} is the name of a rule; choose another")


def check_plain_names(models: Mapping[Any, Any]) -> None:
    """For a study that has its own use for the variant."""
    for name in models:
        if not isinstance(name, str):
            raise ValueError(f"a model is named {name!r}; here its name must be one text")


def _listed(domains: Domain | list[Domain]) -> list[Domain]:
    return domains if isinstance(domains, list) else [domains]


def _to_send(domains: list[Domain], with_logs: bool = False) -> list[Domain]:
    return domains if with_logs else [domain.without_log for domain in domains]
