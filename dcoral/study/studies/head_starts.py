"""What head starts are worth, by age and under fair share, and how their defaults were chosen."""

from itertools import product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.units import HOUR, WEEK
from dcoral.history.network import HistoryNetwork
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.logs.sources.known import TEST_ONLY_LOGS, TUNING_LOGS
from dcoral.logs.table import finished
from dcoral.scheduler.comparison import (
    BY_RULE,
    BY_TRUTH,
    HEAD_STARTS,
    NO_HEAD_START,
    compare,
    schedules,
)
from dcoral.scheduler.fitting import fit_usable, views, weekly_waits
from dcoral.scheduler.head_starts import RAMP, default_hours
from dcoral.scheduler.machine import machine_size
from dcoral.scheduler.priority import AGE, FAIR_SHARE
from dcoral.scheduler.replay import replay
from dcoral.site.verdict import judge
from dcoral.study.engine.experiment import Experiment
from dcoral.study.studies import scheduling
from dcoral.study.studies.scheduling import PUBLISHED, geometric_mean, replayed_logs

SAMPLED = "Graham"  # holds only some of its machine's jobs, so it is never replayed
RAMP_LOGS = [log for log in TUNING_LOGS if log != SAMPLED]
CANDIDATES: dict[str, tuple[Any, ...]] = {
    "trust": (0.5, 0.75, 1),
    "long_hours": (1, 4, 24),
    "mean_waits": (24, 48, 96),
}
PART = 60_000  # jobs: one burst can decide a whole replay, so the search averages over parts
UNREVISED = "head start by rule, unrevised"
RECORDED = "head start by rule, recorded history"
POLICIES = HEAD_STARTS | {
    UNREVISED: HEAD_STARTS[BY_RULE]._replace(head_start="rule-unrevised"),
    RECORDED: HEAD_STARTS[BY_RULE]._replace(head_start="rule-recorded"),
}
PRIORITIES = {AGE.name: AGE} | {
    f"fair share {weight} : 1": FAIR_SHARE._replace(fair_share=weight * WEEK)
    for weight in (1, 10, 100)
}


def head_starts(experiment: Experiment) -> pd.DataFrame:
    """The `head-starts` study: every estimate on every log, with one reservation and with all."""
    logs = replayed_logs(experiment)
    if logs == list(PUBLISHED):
        logs += filter(experiment.have, TEST_ONLY_LOGS)
    tables = []
    for name in logs:
        jobs = experiment.log(name)
        forecast = HistoryNetwork.pretrained(unseen=jobs).forecast(jobs)
        for reservations in 1, "all":
            replayed = schedules(jobs, forecast, policies=POLICIES, reservations=reservations)
            table = compare(replayed, POLICIES)
            table = table.assign(log=name, reservations=reservations, hours=default_hours(jobs))
            # With the rule first, and so the baseline: for a paired interval on beating it.
            against_rule = compare({BY_RULE: replayed[BY_RULE]} | replayed, POLICIES)
            tables.append(table.assign(log_ratio_to_rule_se=against_rule["log_ratio_se"]))
    return pd.concat(tables).reset_index()


def fair_share(experiment: Experiment) -> pd.DataFrame:
    """The `fair-share` study: head starts against none, as fair share outweighs age more."""
    policies = {name: POLICIES[name] for name in (NO_HEAD_START, BY_RULE, BY_TRUTH)}
    tables = []
    for name, reservations, label in product(replayed_logs(experiment), (1, "all"), PRIORITIES):
        settings: dict[str, Any] = {"reservations": reservations, "priority": PRIORITIES[label]}
        replayed = schedules(experiment.log(name), None, policies=policies, **settings)
        table = compare(replayed, policies)
        tables.append(table.assign(log=name, reservations=reservations, priority=label))
    return pd.concat(tables).reset_index()


def ramp_search(experiment: Experiment) -> pd.DataFrame:
    """The `ramp` study: each candidate on parts of the tuning logs, made as busy as recorded.

    The default is the one with the least slowdown, among those that keep each log's longest wait
    within 1.5 times. Both are geometric means over a log's parts, and logs count equally.
    """
    rows = []
    for name in RAMP_LOGS if experiment.have(*RAMP_LOGS) else experiment.sites:
        log = experiment.log(name)
        log = log[finished(log)]
        for part, positions in enumerate(np.array_split(range(len(log)), ceil(len(log) / PART))):
            jobs = log.iloc[positions]
            settings: dict[str, Any] = {"procs": machine_size(log), "held": True}
            before = fit_usable(jobs, replay(jobs, **settings), **settings)
            usable = settings["usable"] = before.attrs["usable"]
            for trust, long_hours, mean_waits in product(*CANDIDATES.values()):
                settings["ramp"] = RAMP._replace(long=long_hours * HOUR, trust=trust)
                hours = default_hours(jobs, mean_waits)
                after = replay(jobs, head_start="rule", head_start_hours=hours, **settings)
                candidate = trust, long_hours, mean_waits
                rows.append([name, part, usable, *candidate, *scheduling.ratios(after, before)])
    columns = ["log", "part", "usable", *CANDIDATES, "ratio", "max_wait_ratio"]
    return pd.DataFrame(rows, columns=columns)


def verdicts(experiment: Experiment) -> pd.DataFrame:
    """The report's verdict on every log that can be replayed, by age and under fair share."""
    logs = [log for log in PUBLIC_LOGS if log != SAMPLED]
    rows = []
    for name in logs if experiment.have(*logs) else experiment.targets:
        jobs = experiment.log(name)
        for priority in AGE, FAIR_SHARE:
            found = views(jobs, None, machine_size(jobs, held=True), priority=priority)
            weekly = weekly_waits(jobs, found).corr("spearman")["recorded"]
            fitted = found[-1]
            rows.append(
                {
                    "log": name,
                    "priority": priority.name,
                    "verdict": judge(jobs, found).name,
                    "usable": fitted.usable,
                    "weekly_correlation": weekly.iloc[-1],
                    **fitted.table.loc[BY_RULE].filter(like="ratio"),
                }
            )
    return pd.DataFrame(rows)


def head_start_table(table: pd.DataFrame, reservations: int | str = 1) -> pd.DataFrame:
    """What head starts gain in a queue that is ordered by age, as a table of text.

    Parameters
    ----------
    table : DataFrame
        ``load_summary("head-starts")``, or rows like it.
    reservations : int or "all"
        Which scheduler's rows to show.

    Returns
    -------
    DataFrame
        A row per estimate, of ratios to no head starts: each log's mean bounded slowdown; the
        geometric means of that, with a 95% interval, and of the mean wait; and the worst log's
        longest wait. Theta and Mason, which only ever test, stand beside the means and not in them.
    """
    rows = _with_reservations(table, reservations)
    apart = [log for log in TEST_ONLY_LOGS if log in set(rows["log"])]
    text = scheduling.summary(rows, apart).drop(NO_HEAD_START)
    return text.set_axis(text.index.str.removeprefix("head start by ").rename("head start by"))


def fair_share_table(table: pd.DataFrame, reservations: int | str = 1) -> pd.DataFrame:
    """What fair share gains, and what is left for head starts by the rule, as a table of text.

    Parameters
    ----------
    table : DataFrame
        ``load_summary("fair-share")``.
    reservations : int or "all"
        Which scheduler's rows to show.

    Returns
    -------
    DataFrame
        A row per priority. "order alone" is its mean bounded slowdown over that of age, both with
        no head starts. The rest are as in `head_start_table`, against the same priority.
    """
    rows = _with_reservations(table, reservations).set_index("policy")
    alone = rows.loc[[NO_HEAD_START]].groupby("priority")["bounded_slowdown"].agg(geometric_mean)
    text = scheduling.summary(rows.loc[[BY_RULE]].set_index("priority").reset_index(names="policy"))
    text.insert(0, "order alone", (alone / alone[AGE.name]).map("{:.2f}".format))
    return text.rename_axis("priority")


def _with_reservations(table: pd.DataFrame, reservations: int | str) -> pd.DataFrame:
    return table[table["reservations"].astype(str) == str(reservations)]


summary = head_start_table  # as released
STUDIES = {
    "ramp": ramp_search,
    "head-starts": head_starts,
    "fair-share": fair_share,
    "verdicts": verdicts,
}
