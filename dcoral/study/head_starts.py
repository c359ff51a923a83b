"""What head starts are worth, the search that chose their ramp and length, and the report's verdict on each log."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.units import HOUR
from dcoral.history.network import HistoryNetwork
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.logs.sources.known import TEST_ONLY_LOGS, TUNING_LOGS
from dcoral.logs.table import finished
from dcoral.scheduler.comparison import (
    BY_RULE,
    HEAD_STARTS,
    JUDGED,
    NO_HEAD_START,
    compare,
    schedules,
)
from dcoral.scheduler.fitting import fit_usable, views, weekly_waits
from dcoral.scheduler.head_starts import RAMP, default_hours
from dcoral.scheduler.machine import machine_size, recorded_waits
from dcoral.scheduler.replay import replay
from dcoral.site.verdict import judge
from dcoral.study import scheduling
from dcoral.study.engine.experiment import Experiment
from dcoral.study.scheduling import PUBLISHED, replayed_logs

SAMPLED = "Graham"  # holds only some of its machine's jobs, so it is never replayed
RAMP_LOGS = [log for log in TUNING_LOGS if log != SAMPLED]
CANDIDATES: dict[str, tuple[Any, ...]] = {
    "trust": (0.5, 0.75, 1),
    "long_hours": (1, 4, 24),
    "mean_waits": (24, 48, 96),
}
PART = 60_000  # jobs. One burst can decide a whole replay, so the search averages over parts of each log
LONGEST_WAIT = 1.5  # the most that a candidate may multiply it by, on any log
UNREVISED, RECORDED = "head start by rule, unrevised", "head start by rule, recorded history"
POLICIES = HEAD_STARTS | {
    UNREVISED: HEAD_STARTS[BY_RULE]._replace(head_start="rule-unrevised"),
    RECORDED: HEAD_STARTS[BY_RULE]._replace(head_start="rule-recorded"),
}


def head_starts(experiment: Experiment) -> pd.DataFrame:
    """Every estimate on every reported log, with one reservation and with all."""
    logs, tables = replayed_logs(experiment), []
    for name in logs + [
        log for log in TEST_ONLY_LOGS if logs == list(PUBLISHED) and experiment.have(log)
    ]:
        jobs = experiment.log(name)
        forecast, machine = (
            HistoryNetwork.pretrained(unseen=jobs).forecast(jobs),
            machine_size(jobs),
        )
        for reservations in 1, "all":
            table = compare(
                schedules(jobs, forecast, machine, POLICIES, reservations=reservations), POLICIES
            )
            tables.append(
                table.assign(log=name, reservations=str(reservations), hours=default_hours(jobs))
            )
    return pd.concat(tables).reset_index()


def ramp_search(experiment: Experiment) -> pd.DataFrame:
    """The rule under every candidate, on the tuning logs, each part made as busy as its recorded waits."""
    rows = []
    for name in RAMP_LOGS if experiment.have(*RAMP_LOGS) else experiment.sites:
        log = experiment.log(name)
        log = log[finished(log)]
        for part, positions in enumerate(np.array_split(np.arange(len(log)), -(-len(log) // PART))):
            jobs = log.iloc[positions]
            settings: dict[str, Any] = {"procs": machine_size(log), "held": True}
            before = fit_usable(jobs, replay(jobs, **settings), **settings)
            settings |= {"usable": before.attrs["usable"]}
            for candidate in product(*CANDIDATES.values()):
                trust, long_hours, mean_waits = candidate
                ramp, hours = (
                    RAMP._replace(long=long_hours * HOUR, trust=trust),
                    default_hours(jobs, mean_waits),
                )
                after = replay(
                    jobs, head_start="rule", head_start_hours=hours, ramp=ramp, **settings
                )
                rows.append(
                    {
                        "log": name,
                        "part": part,
                        "usable": settings["usable"],
                        **dict(zip(CANDIDATES, candidate)),
                    }
                    | {"ratio": after["slowdown"].mean() / before["slowdown"].mean()}
                    | {"max_wait_ratio": (after["wait"].max() + 1) / (before["wait"].max() + 1)}
                )
    return pd.DataFrame(rows)


def rank_ramps(search: pd.DataFrame) -> pd.DataFrame:
    """Best first: by slowdown, among those within `LONGEST_WAIT` on each log. Means are geometric, and logs equal."""
    logarithms = np.log(search.set_index([*CANDIDATES, "log"])[["ratio", "max_wait_ratio"]])
    by_log = logarithms.groupby([*CANDIDATES, "log"]).mean()
    ranked = np.exp(
        by_log.groupby(list(CANDIDATES)).agg({"ratio": "mean", "max_wait_ratio": "max"})
    )
    return ranked.assign(too_long=ranked["max_wait_ratio"] > LONGEST_WAIT).sort_values(
        ["too_long", "ratio"]
    )


def verdicts(experiment: Experiment) -> pd.DataFrame:
    """The report's verdict on every log that can be replayed, with a row for each of its views."""
    logs, rows = [log for log in PUBLIC_LOGS if log != SAMPLED], []
    for name in logs if experiment.have(*logs) else experiment.targets:
        jobs = experiment.log(name)
        found = views(jobs, None, machine_size(jobs, held=True), JUDGED)
        verdict, weekly = judge(jobs, found), weekly_waits(jobs, found).corr("spearman")["recorded"]
        for view, correlation in zip(found, weekly.iloc[1:]):
            rows.append(
                {
                    "log": name,
                    "verdict": verdict.name,
                    "cause": verdict.cause,
                    "hours": default_hours(jobs),
                }
                | {
                    "recorded_wait": recorded_waits(jobs[finished(jobs)]).mean(),
                    "usable": view.usable,
                }
                | {"replayed_wait": view.baseline["wait"].mean(), "weekly_correlation": correlation}
                | view.table.loc[BY_RULE]
                .filter(regex="^(ratio|wait_ratio|max_wait_ratio)")
                .to_dict()
            )
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame, reservations: int | str = 1) -> pd.DataFrame:
    """The `head-starts` study as text. The logs that only ever test stand beside the means, not in them."""
    rows = table[
        (table["reservations"].astype(str) == str(reservations))
        & (table["policy"] != NO_HEAD_START)
    ]
    text = scheduling.summary(rows, [log for log in TEST_ONLY_LOGS if log in set(rows["log"])])
    return text.rename(index=lambda policy: policy.removeprefix("head start by ")).rename_axis(
        "head start by"
    )


def verdict_summary(table: pd.DataFrame) -> pd.DataFrame:
    """The `verdicts` study as text."""
    whole, closest = (
        table.drop_duplicates("log", keep=keep).set_index("log") for keep in ("first", "last")
    )

    def slowdown(view: pd.DataFrame) -> list[str]:
        return [
            f"{row.ratio:.2f} ({row.ratio_low:.2f} to {row.ratio_high:.2f})"
            for row in view.itertuples()
        ]

    waits = zip(whole["recorded_wait"], whole["replayed_wait"], closest["replayed_wait"])
    columns = {
        "verdict": whole["verdict"],
        "H (h)": whole["hours"].map("{:g}".format),
        "usable": closest["usable"].map("{:.0%}".format),
        "mean wait (h): log, whole, fitted": [
            ", ".join(f"{wait / HOUR:.1f}" for wait in three) for three in waits
        ],
        "slowdown, whole": slowdown(whole),
        "slowdown, fitted": slowdown(closest),
        "weeks agree": closest["weekly_correlation"].map("{:.1f}".format),
    }
    return pd.DataFrame(columns)


STUDIES = {"ramp": ramp_search, "head-starts": head_starts, "verdicts": verdicts}
