"""The paper read literally: a hypothesis about why its Table 1 is so unlike ours.

The paper counts 34 features. SWF has 18 fields, one of them the runtime, which leaves 16 for
history. It names no scaling, and a common choice is to z-score each log by its own statistics.
This reading was picked after seeing the published numbers, and without the authors' code.

It breaks the protocol on purpose: the runtime gives the answer away, and a target is scaled by
its own statistics. No other study may use these inputs.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from dcoral.features.paper import paper_features
from dcoral.labels import error_class
from dcoral.logs.formats.swf import FIELDS
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.fits import score_rule
from dcoral.study.engine.grid import grid, method
from dcoral.study.engine.records import published
from dcoral.study.engine.runner import Task

LITERAL = "literal"
ARITHMETIC = "arithmetic"
HELD_OUT = "held-out source"
LEAK = ["wait", "runtime", "used_procs", "used_cpu", "used_memory", "status"]
SWF_STATUS = {"failed": 0, "completed": 1, "cancelled": 5}

# Each trains until it is right on 90% of held-out source jobs. No target had a say in these.
_CNN = {"steps": 2000, "learning_rate": 3e-3}
SETTINGS: dict[str, dict[str, Any]] = {
    "RF": {},
    "XGB": {},
    "FF": {"steps": 2000},
    "Bi-LSTM": {"steps": 2000, "learning_rate": 2e-2},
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
    raw = experiment.domains(literal_features)
    scaled = {name: _z_scored(domain) for name, domain in raw.items()}
    seeds = experiment.seeds[:3]
    tasks = list(grid(experiment, LITERAL, {}, raw, variant=LITERAL))  # the rules
    tasks += _arithmetic(experiment, raw)
    for name in SETTINGS:
        tasks += _fits(experiment, name, LITERAL, scaled, "none", seeds)
    for reading, domains, scaling in (
        ("no leak", _without_leak(scaled), "none"),
        ("source's z-score", raw, "zscore"),
        ("source's z-score, no leak", _without_leak(raw), "zscore"),
    ):
        for name in "RF", "FF":
            tasks += _fits(experiment, name, reading, domains, scaling, seeds[:1])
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
    return numbers.join(paper_features(jobs).loc[:, "last_runtime":"day_cos"])


def cells_beside_published(runs: pd.DataFrame) -> pd.DataFrame:
    """Each reading's mean accuracies, beside the `published` cell in each method's `row`.

    A method stands beside its own row, and the arithmetic beside every row.
    """
    ours = runs.groupby(["variant", "method", "source", "target"], sort=False)["accuracy"].mean()
    theirs = published(1).rename(columns={"method": "row", "accuracy": "published"})
    cells = ours.reset_index().merge(theirs)
    return cells[(cells["method"] == cells["row"]) | (cells["method"] == ARITHMETIC)]


def agreement_with_published(runs: pd.DataFrame) -> pd.DataFrame:
    """Measure how closely runs follow the rows of the paper's Table 1.

    Parameters
    ----------
    runs : DataFrame
        Run records on the paper's six pairs, such as those of `table1` or the study `literal`.

    Returns
    -------
    DataFrame
        Indexed by `variant`, `method` and the published `row`: the `correlation` over the six
        cells, and their mean absolute `distance` in accuracy. The arithmetic is compared with
        every row, and each other method with its own.
    """
    rows = cells_beside_published(runs).groupby(["variant", "method", "row"], sort=False)
    return rows.apply(_agreement)


def _agreement(cells: pd.DataFrame) -> pd.Series:
    ours, theirs = cells["accuracy"], cells["published"]
    return pd.Series({"correlation": ours.corr(theirs), "distance": (ours - theirs).abs().mean()})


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
    name: str,
    reading: str,
    domains: Mapping[str, Domain],
    scaling: str,
    seeds: list[int],
) -> Iterator[Task]:
    """One method's fits under one reading. Every tenth job of a source is held out and scored."""
    model = method(name, experiment.profile, **SETTINGS[name])
    if "scaling" in model.get_params():
        model.set_params(scaling=scaling)
    for source in experiment.sources:
        whole = domains[source]
        is_held = np.arange(len(whole.y)) % 10 == 0
        parts = {
            source: whole.take(~is_held),
            HELD_OUT: replace(whole.take(is_held), name=HELD_OUT),
        }
        pairs = [pair for pair in experiment.pairs if pair[0] == source]
        if not model.adapts:  # DCORAL would need another fit, aligned to the held-out jobs
            pairs.append((source, HELD_OUT))
        yield from grid(
            experiment,
            LITERAL,
            {name: model},
            {**domains, source: whole.take(~is_held), HELD_OUT: held_out},
            pairs=pairs,
            seeds=seeds,
            variant=reading,
            rules=False,
        )
