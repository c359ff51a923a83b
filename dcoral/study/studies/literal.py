"""The paper read literally: a hypothesis about why its Table 1 is so unlike ours.

The paper counts 34 features. SWF has 18 fields, one of them the runtime, which leaves 16 for
history. It names no scaling, and a common choice is to z-score each log by its own statistics.
This reading was picked after seeing the published numbers, and without the authors' code.

It breaks the protocol on purpose: the runtime gives the answer away, and a target is scaled by
its own statistics. No other study may use these inputs.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from dcoral.features.paper import paper_features
from dcoral.labels import error_class
from dcoral.logs.formats.swf import FIELDS
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.fits import score_rule
from dcoral.study.engine.grid import grid
from dcoral.study.engine.runner import Task
from dcoral.study.studies.methods import method

LITERAL = "literal"
ARITHMETIC = "arithmetic"
HELD_OUT = "held-out source"
LEAK = ["wait", "runtime", "used_procs", "used_cpu", "used_memory", "status"]
SWF_STATUS = {"failed": 0, "completed": 1, "cancelled": 5}

# Each trains until it is right on 90% of held-out source jobs. No target had a say in these.
_NETWORK = {"steps": 2000, "scaling": "none"}  # its inputs are scaled already
_CNN = _NETWORK | {"learning_rate": 3e-3}
SETTINGS: dict[str, dict[str, Any]] = {
    "RF": {},
    "XGB": {},
    "FF": _NETWORK,
    "Bi-LSTM": _NETWORK | {"learning_rate": 2e-2},
    "CNN": _CNN,
    "DCORAL": _CNN,
}
# The centre and the scale of a log's columns, for every per-log scaling that was tried.
SCALINGS: dict[str, Callable[[pd.DataFrame], tuple[Any, Any]]] = {
    LITERAL: lambda X: (X.mean(), X.std()),
    "quartiles": lambda X: (X.median(), X.quantile(0.75) - X.quantile(0.25)),
    "min-max": lambda X: (X.min(), X.max() - X.min()),
    "deviation alone": lambda X: (0, X.std()),
    "column norms": lambda X: (0, np.linalg.norm(X, axis=0)),
}


def literal(experiment: Experiment) -> pd.DataFrame:
    """A run for each reading (`variant`), method, pair and seed.

    The literal reading has all six methods and three seeds. Those that undo its leak, its scaling
    or both have RF, FF and one seed. Scores on held-out source jobs have a variant of their own.
    """
    raw = experiment.domains(literal_features, check=False)
    scaled = {name: _z_scored(domain) for name, domain in raw.items()}
    models = {name: method(name, experiment.profile, **SETTINGS[name]) for name in SETTINGS}
    two = {"RF": models["RF"], "FF": models["FF"]}
    two_by_source = two | {"FF": clone(models["FF"]).set_params(scaling="zscore")}
    tasks = chain(
        grid(experiment, LITERAL, {}, raw, variant=LITERAL),  # the rules
        _arithmetic(experiment, raw),
        _fits(experiment, LITERAL, models, scaled, 3),
        _fits(experiment, "no leak", two, _without_leak(scaled), 1),
        _fits(experiment, "source's z-score", two_by_source, raw, 1),
        _fits(experiment, "source's z-score, no leak", two_by_source, _without_leak(raw), 1),
    )
    runs = experiment.run(tasks)
    runs.loc[runs["target"] == HELD_OUT, "variant"] += f" ({HELD_OUT})"
    return runs


def literal_features(jobs: pd.DataFrame) -> pd.DataFrame:
    """SWF's 18 fields as numbers, -1 where unknown, then 14 of history and 2 of the time of day."""
    fields = jobs.assign(
        submit=jobs["submit"] - jobs["submit"].min(),
        wait=jobs["start"] - jobs["submit"],
        status=jobs["status"].map(SWF_STATUS),
    ).reindex(columns=FIELDS)
    numbers = fields.apply(pd.to_numeric, errors="coerce").fillna(-1)
    features = paper_features(jobs)
    history = features.columns.slice_indexer("last_runtime", "day_cos")
    return numbers.join(features.iloc[:, history])


def _z_scored(domain: Domain) -> Domain:
    scaler = StandardScaler().set_output(transform="pandas")
    return replace(domain, X=scaler.fit_transform(domain.X))


def _without_leak(domains: Mapping[str, Domain]) -> dict[str, Domain]:
    return {name: replace(one, X=one.X.drop(columns=LEAK)) for name, one in domains.items()}


def _arithmetic(experiment: Experiment, domains: Mapping[str, Domain]) -> Iterator[Task]:
    """Score a model that has learnt request - runtime perfectly, in its source's scaled units."""
    for reading, statistics in SCALINGS.items():
        for source, name in experiment.pairs:
            target = domains[name]
            times = target.facts[["requested", "runtime"]]
            centre, scale = statistics(times)
            source_centre, source_scale = statistics(domains[source].facts[times.columns])
            seen = (times - centre) / scale * source_scale + source_centre
            answers = {ARITHMETIC: error_class(seen["requested"], seen["runtime"])}
            scored = replace(target.without_log, facts=target.facts.assign(**answers))
            labels = {"study": LITERAL, "dataset": "sites", "source": source, "seed": 0}
            yield Task(
                labels | {"method": ARITHMETIC, "variant": reading},
                score_rule,
                {"rule": ARITHMETIC, "sources": [], "targets": [scored]},
            )


def _fits(
    experiment: Experiment,
    reading: str,
    models: Mapping[str, Any],
    domains: Mapping[str, Domain],
    n_seeds: int,
) -> Iterator[Task]:
    """The fits of one reading. Every tenth job of a source is held out, and scored as a target."""
    for source, name in product(experiment.sources, models):
        whole = domains[source]
        is_held = np.arange(len(whole.y)) % 10 == 0
        held_out = replace(whole.take(is_held), name=HELD_OUT)
        pairs = [pair for pair in experiment.pairs if source == pair[0]]
        if name != "DCORAL":  # which would need another fit, aligned to the held-out jobs
            pairs.append((source, HELD_OUT))
        yield from grid(
            experiment,
            LITERAL,
            {name: models[name]},
            {**domains, source: whole.take(~is_held), HELD_OUT: held_out},
            pairs=pairs,
            seeds=experiment.seeds[:n_seeds],
            variant=reading,
            rules=False,
        )
