"""What predictions are worth to backfilling, and the search that chose the network's policy."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from dcoral.features.paper import paper_features
from dcoral.history.network import HistoryNetwork
from dcoral.history.predict import predict
from dcoral.logs.sources.known import site_of
from dcoral.logs.table import capped_runtime, finished
from dcoral.scheduler.comparison import (
    CHANGE,
    EASY,
    MODEL,
    POLICIES,
    Policy,
    class_runtime,
    compare,
    schedules,
)
from dcoral.scheduler.estimates import ModelPolicy
from dcoral.scheduler.machine import machine_size
from dcoral.scheduler.replay import replay
from dcoral.scheduler.waits import summarise
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import PAPER_LOGS, Experiment
from dcoral.study.engine.grid import method
from dcoral.study.engine.runner import one_thread

POLICY_LOGS = [
    "Curie",
    "CM5",
    "Ross",
]  # tuning logs. LPC's jobs take one processor, so none is backfilled
CANDIDATES: dict[str, tuple[Any, ...]] = {
    "quantile": ("q20", "q30", "q40", "q50", "q70"),
    "patience_hours": (0, 1, 4, 16, np.inf),
    "plan": ("request", "estimate"),
}
LAST_TWO = "last two, shortest first"
RECORDED = "last two (recorded history), shortest first"
DCORAL_CLASSES = "DCORAL's classes, shortest first"
TENTH, UNGUARDED = (
    "a tenth of the request, shortest first",
    "history network, shortest first, unguarded",
)
# The mean bounded slowdowns that Gaussier et al. (SC15) recorded.
PUBLISHED = pd.DataFrame.from_dict(
    {
        EASY: (92.58, 49.57, 87.87, 36.52),
        "requests, shortest first": (69.41, 30.04, 84.89, 19.83),
        "true runtimes": (71.72, 37.17, 70.48, 30.62),
        "true runtimes, shortest first": (49.85, 17.57, 56.84, 13.18),
        "last two, shortest first": (62.86, 26.53, 65.06, 16.83),
        "their learned predictor": (51.44, 20.55, 74.95, 12.96),
    },
    "index",
    columns=["KTH", "CTC", "SDSC-SP2", "SDSC"],
)


def guarded(policy: str) -> str:
    return f"{policy}, guarded"


def replayed_logs(experiment: Experiment) -> list[str]:
    usual = experiment.targets == list(PAPER_LOGS) and experiment.have(*PUBLISHED)
    return list(PUBLISHED) if usual else experiment.targets


def replay_log(
    experiment: Experiment, name: str, with_dcoral: bool = True
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """A whole log's schedule under each policy, and their comparison."""
    jobs, policies = experiment.log(name), dict(POLICIES)
    policies[RECORDED] = Policy(CHANGE, "last-two-recorded", "shortest")
    source = next(
        (source for source in experiment.sources if site_of(source) != site_of(name)), None
    )
    if source and with_dcoral:
        other = experiment.log(source)
        domain, X = Domain.of(source, other, paper_features(other)), paper_features(jobs)
        domain = domain.sample(experiment.profile.source_jobs)
        with one_thread():
            classes = (
                method("DCORAL", experiment.profile).fit(domain.X, domain.y, X_target=X).predict(X)
            )
        policies[DCORAL_CLASSES] = Policy(
            CHANGE, class_runtime(jobs["requested"], classes), "shortest"
        )
    policies[TENTH] = Policy(CHANGE, jobs["requested"] / 10, "shortest")
    for rival in [name for name in (LAST_TWO, DCORAL_CLASSES, TENTH) if name in policies]:
        policies[guarded(rival)] = policies[rival]._replace(guard=True)
    policies[UNGUARDED] = policies[MODEL]._replace(guard=False)
    policies = dict(sorted(policies.items(), key=lambda item: item[1].needs))
    replayed = schedules(
        jobs, predict(jobs, HistoryNetwork.pretrained(unseen=jobs)), machine_size(jobs), policies
    )
    return replayed, compare(replayed, policies).reset_index().assign(log=name)


def replays(experiment: Experiment) -> pd.DataFrame:
    return pd.concat(
        [replay_log(experiment, name)[1] for name in replayed_logs(experiment)], ignore_index=True
    )


def across_logs(table: pd.DataFrame) -> pd.DataFrame:
    """Per policy: geometric means of its ratios, a 95% interval on the slowdown's, and its worst longest wait."""
    groups = table.assign(
        log_ratio=np.log(table["ratio"]), variance=table["log_ratio_se"] ** 2
    ).groupby("policy", sort=False)
    middle, margin = (
        groups["log_ratio"].mean(),
        1.96 * np.sqrt(groups["variance"].sum()) / groups.size(),
    )
    ends = {
        "ratio": np.exp(middle),
        "ratio_low": np.exp(middle - margin),
        "ratio_high": np.exp(middle + margin),
    }
    if "wait_ratio" in table:  # a table that an earlier release wrote has none
        ends["wait_ratio"] = groups["wait_ratio"].agg(lambda ratios: np.exp(np.log(ratios).mean()))
    return pd.DataFrame(
        {"needs": groups["needs"].first(), **ends, "max_wait_ratio": groups["max_wait_ratio"].max()}
    )


def summary(table: pd.DataFrame, apart: Sequence[str] = ()) -> pd.DataFrame:
    """As text: each log's slowdown ratio, and `across_logs`. The logs `apart` are shown, but kept out of the means."""
    overall = across_logs(table[~table["log"].isin(apart)])
    by_log = table.pivot(index="policy", columns="log", values="ratio").loc[
        overall.index, table["log"].unique()
    ]
    by_log = by_log.map("{:.2f}".format).rename_axis(columns=None)
    means = {
        "slowdown": [
            f"{row.ratio:.2f} ({row.ratio_low:.2f} to {row.ratio_high:.2f})"
            for row in overall.itertuples()
        ],
        "mean wait": overall["wait_ratio"].map("{:.2f}".format),
        "longest wait": overall["max_wait_ratio"].map("{:.2f}".format),
    }
    return by_log.drop(columns=list(apart)).assign(**means).join(by_log[list(apart)])


def policy_search(experiment: Experiment) -> pd.DataFrame:
    """Every candidate policy on logs that are not reported, as recorded and with arrivals sped up to 75% load."""
    rows = []
    for name in POLICY_LOGS if experiment.have(*POLICY_LOGS) else experiment.sites:
        jobs = experiment.log(name).iloc[:120_000]
        jobs = jobs[finished(jobs)]
        predictions, machine = (
            predict(jobs, HistoryNetwork.pretrained(unseen=jobs)),
            machine_size(jobs),
        )
        load = (capped_runtime(jobs) @ jobs["procs"]) / (machine * np.ptp(jobs["submit"]))
        for pace, log in (
            ("recorded", jobs),
            ("busy", jobs.assign(submit=jobs["submit"] * min(load / 0.75, 1))),
        ):
            easy = summarise(replay(log, procs=machine))
            for quantile, hours, plan in product(*CANDIDATES.values()):
                policy = ModelPolicy(quantile, 3600 * hours, plan)
                ours = summarise(
                    replay(
                        log,
                        "model",
                        "shortest",
                        procs=machine,
                        predictions=predictions,
                        policy=policy,
                    )
                )
                rows.append(
                    {
                        "log": name,
                        "pace": pace,
                        "quantile": quantile,
                        "patience_hours": hours,
                        "plan": plan,
                    }
                    | {"ratio": ours["bounded_slowdown"] / easy["bounded_slowdown"]}
                    | {"max_wait_ratio": (ours["max_wait"] + 1) / (easy["max_wait"] + 1)}
                )
    return pd.DataFrame(rows)


def rank_policies(search: pd.DataFrame) -> pd.DataFrame:
    """Best first: by geometric-mean slowdown, among those within twice EASY's longest wait on each log as recorded."""
    policy = list(CANDIDATES)
    ranked = (
        search.groupby(policy)["ratio"].agg(lambda ratios: np.exp(np.log(ratios).mean())).to_frame()
    )
    ranked["max_wait_ratio"] = (
        search[search["pace"] == "recorded"].groupby(policy)["max_wait_ratio"].max()
    )
    return ranked.assign(too_long=ranked["max_wait_ratio"] > 2).sort_values(["too_long", "ratio"])


STUDIES = {"policy": policy_search, "replay": replays}
