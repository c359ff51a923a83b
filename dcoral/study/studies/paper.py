"""The paper's two tables, and the studies that put them in context."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcoral.features.paper import SWF_CATEGORIES, paper_features
from dcoral.scoring.metrics import second_half_start
from dcoral.study.engine.experiment import Experiment, both_ways
from dcoral.study.engine.grid import grid
from dcoral.study.engine.runner import Task
from dcoral.study.engine.weeks import WEEKS
from dcoral.study.studies.methods import METHODS, method, tuned


def table1(experiment: Experiment, methods: Sequence[str] = tuple(METHODS)) -> pd.DataFrame:
    """Run the paper's Table 1: train on one site, and predict another.

    The `paper` profile has the settings that the search chose, and the others have the defaults.
    DCORAL has the CNN's settings, and the paper's CORAL weight of 1.

    Parameters
    ----------
    experiment : Experiment
        Its logs, seeds and profile are used.
    methods : sequence of str
        Some of "RF", "XGB", "FF", "Bi-LSTM", "CNN" and "DCORAL"; by default all.

    Returns
    -------
    DataFrame
        A run record for each pair of sites, method and seed, and for each rule.
    """
    models = {name: tuned(name, experiment.profile) for name in methods}
    return experiment.run(grid(experiment, "table1", models, experiment.domains()))


def table2(experiment: Experiment, methods: Sequence[str] = tuple(METHODS)) -> pd.DataFrame:
    """Run the paper's Table 2: train on one week of a month, and predict another.

    The methods have their default settings.

    Parameters
    ----------
    experiment : Experiment
        Its logs, seeds and profile are used.
    methods : sequence of str
        Some of "RF", "XGB", "FF", "Bi-LSTM", "CNN" and "DCORAL"; by default all.

    Returns
    -------
    DataFrame
        A run record for each month (`dataset`), pair of weeks, method and seed, and for each rule.
    """
    if not experiment.months():
        raise ValueError(
            "Table 2 needs jobs in each of the three weeks after a month's first Saturday, which "
            f"{' and '.join(experiment.given)} cannot give; set weeks_log to a longer log"
        )
    profile = experiment.profile._replace(effort=experiment.profile.weeks_effort)
    models = {name: method(name, profile) for name in methods}
    tasks: list[Task] = []
    for log, month in experiment.months():
        weeks = experiment.weeks(log, month)
        tasks += grid(
            experiment, "table2", models, weeks, pairs=both_ways(WEEKS), dataset=f"{log} {month}"
        )
    return experiment.run(tasks)


def own_first_half(experiment: Experiment) -> pd.DataFrame:
    """Train XGB on each target's own first half, and score it on the second.

    This uses target labels, so it shows what a model loses by learning at another site.

    Parameters
    ----------
    experiment : Experiment
        Its logs, seeds and profile are used.

    Returns
    -------
    DataFrame
        A run record for each target and seed, of the study `gap`.
    """
    model = {("XGB, own first half", "target labels"): tuned("XGB", experiment.profile)}
    tasks: list[Task] = []
    for name in experiment.targets:
        log = experiment.domain(name)
        # The second half as the tables sample it, and the jobs that had ended before it began.
        scored = log.sample(experiment.profile.target_jobs)
        _, block, sizes = np.unique(scored.facts["block"], return_inverse=True, return_counts=True)
        later = scored.take(np.flatnonzero(block >= second_half_start(sizes)))
        earlier = log.between(-np.inf, np.inf, finished_by=later.facts["submit"].min())
        if len(earlier.X):  # a log of one day has no past to learn from
            halves = {name: earlier, "later": later}
            tasks += grid(experiment, "gap", model, halves, pairs=[(name, "later")], rules=False)
    return experiment.run(tasks)


def ablation(experiment: Experiment) -> pd.DataFrame:
    """XGB, CNN and DCORAL under choices that the paper leaves unstated, with one seed.

    These keep to the protocol. The study `literal` tries choices that do not.
    """
    usual = experiment.domains()
    variants = {
        "headline": (usual, "log"),
        "no scaling": (usual, "none"),
        "plain z-score": (usual, "zscore"),
        "raw ids, absolute times": (experiment.domains(_with_raw_ids), "log"),
    }
    tasks: list[Task] = []
    for variant, (domains, scaling) in variants.items():
        models = {"XGB": method("XGB", experiment.profile)}
        for name in "CNN", "DCORAL":
            models[name] = method(name, experiment.profile, scaling=scaling)
        tasks += grid(
            experiment, "ablation", models, domains, seeds=experiment.seeds[:1], variant=variant
        )
    return experiment.run(tasks)


def _with_raw_ids(jobs: pd.DataFrame) -> pd.DataFrame:
    """The paper's features with ids and the submit time as plain numbers, as SWF has them."""
    X = paper_features(jobs).drop(
        columns=["user_permille", *(f"{name}_changed" for name in SWF_CATEGORIES)]
    )
    for name, values in jobs.reindex(columns=["job_id", "user", *SWF_CATEGORIES]).items():
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        X[name] = np.where(np.isfinite(numbers), numbers, pd.factorize(values)[0])
    return X.assign(submit=jobs["submit"] - jobs["submit"].min())
