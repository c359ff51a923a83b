"""What head starts are worth, by age and under fair share, and how their defaults were chosen."""

from collections.abc import Sequence
from itertools import product
from math import ceil

import numpy as np
import pandas as pd
from scipy.stats import gmean

from dcoral.common.units import HOUR, WEEK
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.logs.sources.known import TEST_ONLY_LOGS
from dcoral.scheduler.comparison import (
    BY_RULE,
    BY_TRUTH,
    HEAD_STARTS,
    NO_HEAD_START,
    compare,
    repeated,
    with_interval,
)
from dcoral.scheduler.estimates import forecast
from dcoral.scheduler.fitting import fit_usable, views, weekly_waits
from dcoral.scheduler.head_starts import RAMP, default_hours
from dcoral.scheduler.machine import machine_size
from dcoral.scheduler.priority import AGE, FAIR_SHARE
from dcoral.site.verdict import judge
from dcoral.study.engine.experiment import Experiment
from dcoral.study.studies.scheduling import REPLAYED_LOGS, across_logs, against_easy, replayed_logs

# Graham holds only some of its machine's jobs, so it is never replayed.
WHOLE_LOGS = [log for log in PUBLIC_LOGS if log != "Graham"]
RAMP_LOGS = ["Curie", "CM5", "Ross", "LPC", "Intrepid"]  # the tuning logs among those
CANDIDATES = pd.MultiIndex.from_product(
    [(0.5, 0.75, 1), (1, 4, 24), (24, 48, 96)], names=["trust", "long_hours", "mean_waits"]
)
FIGURE = "{:.2f}".format
PART = 60_000  # jobs: one burst can decide a whole replay, so the search averages over parts
POLICIES = {
    **HEAD_STARTS,
    "head start by rule, unrevised": {"head_start": "rule-unrevised"},
    "head start by rule, recorded history": {"head_start": "rule-recorded"},
}
PRIORITIES = {AGE.name: AGE} | {
    f"fair share {weight} : 1": FAIR_SHARE._replace(fair_share=weight * WEEK)
    for weight in (1, 10, 100)
}


def head_starts(experiment: Experiment) -> pd.DataFrame:
    """The `head-starts` study: every estimate on every log, with one reservation and with all."""
    logs = replayed_logs(experiment)
    if logs == REPLAYED_LOGS:
        logs = [*logs, *filter(experiment.have, TEST_ONLY_LOGS)]
    tables = []
    for name, reservations in product(logs, (1, "all")):
        jobs = experiment.log(name)
        replayed = repeated(jobs, POLICIES, predictions=forecast(jobs), reservations=reservations)
        # With the rule first, and so the baseline: for a paired interval on beating it.
        against_rule = compare({BY_RULE: replayed[BY_RULE]} | replayed)["log_ratio_se"]
        table = compare(replayed).assign(log_ratio_to_rule_se=against_rule)
        tables.append(table.assign(log=name, reservations=reservations))
    return pd.concat(tables).reset_index()


def fair_share(experiment: Experiment) -> pd.DataFrame:
    """The `fair-share` study: head starts against none, as fair share outweighs age more."""
    policies = {name: POLICIES[name] for name in (NO_HEAD_START, BY_RULE, BY_TRUTH)}
    tables = []
    for name, reservations, label in product(replayed_logs(experiment), (1, "all"), PRIORITIES):
        jobs = experiment.log(name)
        replayed = repeated(jobs, policies, reservations=reservations, priority=PRIORITIES[label])
        tables.append(compare(replayed).assign(log=name, reservations=reservations, priority=label))
    return pd.concat(tables).reset_index()


def ramp_search(experiment: Experiment) -> pd.DataFrame:
    """The `ramp` study: each candidate on parts of the tuning logs, made as busy as recorded.

    The default is the one with the least slowdown, among those that keep each log's longest wait
    within 1.5 times. Both are geometric means over a log's parts, and logs count equally.
    """
    tables = []
    for name in RAMP_LOGS if experiment.have(*RAMP_LOGS) else experiment.sites:
        log = experiment.log(name).dropna(subset="runtime")
        procs = machine_size(log)
        for part, positions in enumerate(np.array_split(range(len(log)), ceil(len(log) / PART))):
            jobs = log.iloc[positions]
            usable = fit_usable(jobs, procs, procs, held=True)
            policies = [
                {
                    "head_start": "rule",
                    "head_start_hours": default_hours(jobs, mean_waits),
                    "ramp": RAMP._replace(long=hours * HOUR, trust=trust),
                }
                for trust, hours, mean_waits in CANDIDATES
            ]
            table = against_easy(jobs, policies, procs=procs, held=True, usable=usable)
            tables.append(table.set_axis(CANDIDATES).assign(log=name, part=part, usable=usable))
    return pd.concat(tables).reset_index()


def verdicts(experiment: Experiment) -> pd.DataFrame:
    """The report's verdict on every log that can be replayed, by age and under fair share."""
    rows = []
    logs = WHOLE_LOGS if experiment.have(*WHOLE_LOGS) else experiment.targets
    for name, priority in product(logs, (AGE, FAIR_SHARE)):
        jobs = experiment.log(name).dropna(subset="runtime")
        found = views(jobs, machine_size(jobs, held=True), priority=priority)
        verdict, cause = judge(jobs, found, priority)
        weekly = weekly_waits(jobs, found).corr("spearman")["recorded"]
        row = {"log": name, "priority": priority.name, "verdict": verdict, "cause": cause}
        row |= {"usable": found[-1].usable, "weekly_correlation": weekly.iloc[-1]}
        rows.append(row | dict(found[-1].table.loc[BY_RULE].filter(like="ratio")))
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
    text = summary(_under(table, reservations), TEST_ONLY_LOGS).drop(NO_HEAD_START)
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
    rows = _under(table, reservations).set_index("policy")
    alone = rows.loc[[NO_HEAD_START]].groupby("priority")["bounded_slowdown"].agg(gmean)
    text = summary(rows.loc[[BY_RULE]].set_index("priority").reset_index(names="policy"))
    text.insert(0, "order alone", (alone / alone[AGE.name]).map(FIGURE))
    return text.rename_axis("priority")


def _under(table: pd.DataFrame, reservations: int | str) -> pd.DataFrame:
    return table[table["reservations"].astype(str) == str(reservations)]


def summary(table: pd.DataFrame, apart: Sequence[str] = ()) -> pd.DataFrame:
    """As text: each log's slowdown ratio, and `across_logs` of the logs that are not `apart`."""
    overall = across_logs(table[~table["log"].isin(apart)])
    text = table.pivot_table("ratio", "policy", "log", sort=False).map(FIGURE)
    text["slowdown"] = overall.apply(with_interval, axis=1)
    text["mean wait"] = overall["wait_ratio"].map(FIGURE)
    text["longest wait"] = overall["max_wait_ratio"].map(FIGURE)
    return text[sorted(text, key=lambda column: column in apart)].rename_axis(columns=None)
