"""How fast a model goes stale: each scored month is held fixed, and the model's age is varied."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.resampling import FEWEST
from dcoral.common.units import DAY, MONTH
from dcoral.features.paper import paper_features
from dcoral.history.network import HistoryNetwork
from dcoral.logs import load_log
from dcoral.models import protocol
from dcoral.models.relative import Relative
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import check_plain_names, grid
from dcoral.study.engine.records import run_predictions
from dcoral.study.studies.methods import method

LONG_LOGS = "KTH CTC SDSC SDSC-SP2 Curie CM5 Ross LPC Intrepid Theta".split()
AGES = (0, 1, 3, 6, 12)  # months from the end of a model's training to the scored month
FEWEST_JOBS = 50  # in a month
# A month holds few jobs, and the study has thousands of fits.
SIZES = {"source_jobs": 20_000, "target_jobs": 5_000, "effort": 0.4}
HISTORY_STEPS = 500


def drift(experiment: Experiment, models: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """Score models of several ages on the same months of each log.

    A month is 30 days. A *frozen* model learns from one month's jobs, as far as they had finished
    when it ended. At age 0 that is the month before the scored one, so the model has just been
    refitted. One that adapts is aligned to the unlabelled jobs of that latest month. The ages go
    up to a year, or as far as leaves two fifths of the log to score.

    Parameters
    ----------
    experiment : Experiment
        The logs that it was given are used; one under three months is left out, with a sentence
        that says so. By default they are ten long logs under `paper`, and otherwise KTH.
    models : dict, optional
        As for `grid`. By default XGB, CNN, DCORAL, ``Relative(FF())`` and the history network.

    Returns
    -------
    pandas.DataFrame
        Run records, whose ``dataset`` is the log. The ``variant`` is "frozen", with an ``age``;
        "all so far", for a model refitted on every earlier month; or "target labels", for a
        history network that has learnt online since the first. ``loss`` is a frozen model's
        accuracy below that of age 0. ``loss_on_new`` is the part of it on the ``new_share`` of
        the jobs whose users it never saw.
    """
    if experiment.profile.name == "paper":
        experiment = experiment.with_profile(**SIZES)
    else:
        experiment = experiment.with_profile(effort=experiment.profile.weeks_effort)
    profile = experiment.profile
    if models is None:
        models = {name: method(name, profile) for name in ("XGB", "CNN", "DCORAL")}
        models["Relative"] = Relative(method("FF", profile))
        models["history"] = HistoryNetwork(steps=profile.scale(HISTORY_STEPS))
    check_plain_names(models)
    logs = drift_logs(experiment).values()
    return pd.concat([_one_log(experiment, log, models) for log in logs], ignore_index=True)


def drift_logs(experiment: Experiment) -> dict[str, Domain]:
    """Return the logs that `drift` takes.

    Parameters
    ----------
    experiment : Experiment
        As for `drift`.

    Returns
    -------
    dict
        A `Domain` for each log's name.
    """
    usual = LONG_LOGS if experiment.profile.name == "paper" else LONG_LOGS[:1]
    if names := experiment.given or list(filter(experiment.have, usual)):
        return {name: experiment.domain(name) for name in names}
    jobs = load_log("synthetic-A")  # at its full length, whatever the profile
    return {"synthetic-A": Domain.of("synthetic-A", jobs, paper_features(jobs))}


def _one_log(experiment: Experiment, log: Domain, models: Mapping[str, Any]) -> pd.DataFrame:
    submit = log.jobs["submit"]
    # Three calendar months can be three days short of 90.
    starts = np.arange(submit.min(), submit.max() + 3 * DAY, MONTH)
    known = {
        number: log.between(start, end, finished_by=end, name=f"month {number}")
        for number, (start, end) in enumerate(pairwise(starts), 1)
    }
    known = {number: month for number, month in known.items() if len(month.X) >= FEWEST_JOBS}
    ages, scored = _windows(list(known), most=5 if experiment.profile.name == "paper" else 3)
    if not scored:
        needs = f"three months in a row, with {FEWEST_JOBS} finished jobs in each"
        print(f"{log.name} is too short to age a model: that takes {needs}.", file=sys.stderr)
        return experiment.run([])

    domains: dict[str, Domain] = {month.name: month for month in known.values()}
    for number in scored:
        before, start, end = starts[number - 2 : number + 1]
        month = log.between(start, end, name=f"month {number}")
        latest = log.between(before, start).sample(experiment.profile.target_jobs)
        weeks = month.facts.assign(block=month.facts["block"] // 7)
        domains[f"scored {number}"] = replace(month, facts=weeks, unlabelled=latest.X)
        domains[f"before month {number}"] = log.between(-np.inf, start, finished_by=start)
    tasks = partial(
        grid,
        experiment,
        "drift",
        domains=domains,
        dataset=log.name,
        seeds=experiment.seeds[:3],
        rules=False,
    )
    aged = [(f"month {number - 1 - age}", f"scored {number}") for number in scored for age in ages]
    fresh = [(f"month {number - 1}", f"scored {number}") for number in scored]
    so_far = [(f"before month {number}", f"scored {number}") for number in scored]
    from_first = [(f"month {min(known)}", f"scored {number}") for number in scored]
    every = [
        *tasks({}, pairs=fresh, rules=True),
        *tasks(models, pairs=aged, variant="frozen", predictions=True),
    ]
    for name, model in models.items():
        if protocol.reads_jobs(model):
            every += tasks(
                {name: model}, pairs=from_first, variant="unused", online=f"{name}-online"
            )
        elif not protocol.adapts(model):
            every += tasks({name: model}, pairs=so_far, variant="all so far")
    runs = experiment.run(every).query("variant != 'unused'")
    losses = _losses(runs.query("variant == 'frozen'"), log, domains)
    return runs.join(losses).drop(columns="predictions")


def _windows(months: list[int], most: int) -> tuple[list[int], list[int]]:
    """Return the ages, and at most so many months, evenly spread, that have a model of each."""
    ages = [age for age in AGES if age <= 0.6 * (len(months) - 1)]
    while len(ages) > 1:
        able = [month for month in months if all(month - 1 - age in months for age in ages)]
        if len(able) >= (FEWEST if len(ages) > 2 else 1):  # an interval is worth an age
            places = np.linspace(0, len(able) - 1, min(most, len(able))).round()
            return ages, [able[int(place)] for place in places]
        ages.pop()
    return [], []


def _losses(frozen: pd.DataFrame, log: Domain, domains: Mapping[str, Domain]) -> pd.DataFrame:
    """Return each run's age, and what it loses against age 0, in all and on users new to it."""
    months = frozen[["source", "target"]].replace("month ", "", regex=True).astype(int)
    frozen = frozen.assign(age=months["target"] - months["source"] - 1).sort_values("age")
    users = log.jobs["user"]
    rows = {}
    for _, runs in frozen.groupby(["target", "method", "seed"]):
        fresh = _is_right(runs.iloc[0], log)
        for index, run in runs.iterrows():
            lost = fresh - _is_right(run, log)
            is_new = ~users.loc[lost.index].isin(users.loc[domains[run["source"]].X.index])
            rows[index] = run["age"], lost.mean(), (lost * is_new).mean(), is_new.mean()
    return pd.DataFrame.from_dict(
        rows, "index", columns=["age", "loss", "loss_on_new", "new_share"]
    )


def _is_right(run: pd.Series, log: Domain) -> pd.Series:
    answers = run_predictions(run)["predicted_class"]
    return (answers == log.facts["y"].loc[answers.index]).astype(int)
