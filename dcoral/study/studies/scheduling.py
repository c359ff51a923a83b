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
from dcoral.scheduler import comparison
from dcoral.scheduler.comparison import CHANGE, EASY, MODEL, Policy
from dcoral.scheduler.estimates import ModelPolicy
from dcoral.scheduler.machine import machine_size
from dcoral.scheduler.replay import replay
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import PAPER_LOGS, Experiment
from dcoral.study.engine.runner import one_thread
from dcoral.study.studies.methods import method

# Tuning logs. LPC's jobs take one processor each, so none of them is backfilled.
POLICY_LOGS = ["Curie", "CM5", "Ross"]
CANDIDATES: dict[str, tuple[Any, ...]] = {
    "quantile": ("q20", "q30", "q40", "q50", "q70"),
    "patience_hours": (0, 1, 4, 16, np.inf),
    "plan": ("request", "estimate"),
}
LAST_TWO = "last two, shortest first"
RECORDED = "last two (recorded history), shortest first"
DCORAL_CLASSES = "DCORAL's classes, shortest first"
TENTH = "a tenth of the request, shortest first"
UNGUARDED = "history network, shortest first, unguarded"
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
    """The name of a policy with the guard."""
    return f"{policy}, guarded"


def replayed_logs(experiment: Experiment) -> list[str]:
    """The four logs with published slowdowns, unless the experiment names others."""
    usual = experiment.targets == list(PAPER_LOGS) and experiment.have(*PUBLISHED)
    return list(PUBLISHED) if usual else experiment.targets


def replay_log(
    experiment: Experiment, name: str, with_dcoral: bool = True
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """A whole log's schedule under each policy, and their comparison."""
    jobs = experiment.log(name)
    rivals: dict[str, Any] = {LAST_TWO: "last-two"}
    sources = [source for source in experiment.sources if site_of(source) != site_of(name)]
    if sources and with_dcoral:
        rivals[DCORAL_CLASSES] = _dcoral_runtimes(experiment, sources[0], jobs)
    rivals[TENTH] = jobs["requested"] / 10
    policies = comparison.POLICIES | {RECORDED: Policy(CHANGE, "last-two-recorded", "shortest")}
    for rival, estimate in rivals.items():
        policies[rival] = Policy(CHANGE, estimate, "shortest")
        policies[guarded(rival)] = policies[rival]._replace(guard=True)
    policies[UNGUARDED] = policies[MODEL]._replace(guard=False)
    policies = dict(sorted(policies.items(), key=lambda item: item[1].needs))
    predictions = predict(jobs, HistoryNetwork.pretrained(unseen=jobs))
    replayed = comparison.schedules(jobs, predictions, machine_size(jobs), policies)
    return replayed, comparison.compare(replayed, policies).reset_index().assign(log=name)


def _dcoral_runtimes(experiment: Experiment, source: str, jobs: pd.DataFrame) -> Any:
    """The classes that DCORAL, trained on `source`, gives these jobs, as seconds."""
    other = experiment.log(source)
    domain = Domain.of(source, other, paper_features(other)).sample(experiment.profile.source_jobs)
    X = paper_features(jobs)
    with one_thread():
        model = method("DCORAL", experiment.profile).fit(domain.X, domain.y, X_target=X)
        return comparison.class_runtime(jobs["requested"], model.predict(X))


def replays(experiment: Experiment) -> pd.DataFrame:
    """The `replay` study: every way of planning with predictions, on each log."""
    return pd.concat(replay_log(experiment, name)[1] for name in replayed_logs(experiment))


def across_logs(table: pd.DataFrame) -> pd.DataFrame:
    """Sum up each scheduling policy over several logs.

    Parameters
    ----------
    table : DataFrame
        A row per log and policy, as ``load_summary("replay")`` gives; or the results of
        `dcoral.scheduler.compare_head_starts`, joined, with their index as the column `policy`.

    Returns
    -------
    DataFrame
        A row per policy. `ratio` is the geometric mean of its slowdown over the baseline's, with a
        95% interval from `ratio_low` to `ratio_high`. `wait_ratio` is the same for the mean wait,
        and `max_wait_ratio` is the worst log's for the longest wait.
    """
    groups = table.groupby("policy", sort=False)
    ratio = groups["ratio"].agg(geometric_mean)
    margin = np.exp(1.96 * groups["log_ratio_se"].agg(np.linalg.norm) / groups.size())
    overall = groups[["needs"]].first()
    overall = overall.assign(ratio=ratio, ratio_low=ratio / margin, ratio_high=ratio * margin)
    if "wait_ratio" in table:  # a table that an earlier release wrote has none
        overall["wait_ratio"] = groups["wait_ratio"].agg(geometric_mean)
    return overall.assign(max_wait_ratio=groups["max_wait_ratio"].max())


def geometric_mean(ratios: pd.Series) -> float:
    return np.exp(np.log(ratios).mean())


def summary(table: pd.DataFrame, apart: Sequence[str] = ()) -> pd.DataFrame:
    """As text: each log's slowdown ratio, and `across_logs` of the logs that are not `apart`."""
    overall = across_logs(table[~table["log"].isin(apart)])
    by_log = table.pivot_table("ratio", "policy", "log", sort=False).map("{:.2f}".format)
    means = {
        "slowdown": comparison.with_interval(overall, "ratio"),
        "mean wait": overall["wait_ratio"].map("{:.2f}".format),
        "longest wait": overall["max_wait_ratio"].map("{:.2f}".format),
    }
    text = by_log.drop(columns=list(apart)).assign(**means).join(by_log[list(apart)])
    return text.rename_axis(columns=None)


def ratios(after: pd.DataFrame, before: pd.DataFrame) -> tuple[float, float]:
    """One schedule's mean slowdown over another's, and the same for the longest wait."""
    slowdown = after["slowdown"].mean() / before["slowdown"].mean()
    return slowdown, (after["wait"].max() + 1) / (before["wait"].max() + 1)


def policy_search(experiment: Experiment) -> pd.DataFrame:
    """The `policy` study: each candidate on tuning logs, as recorded and sped up to 75% load."""
    rows = []
    for name in POLICY_LOGS if experiment.have(*POLICY_LOGS) else experiment.sites:
        jobs = experiment.log(name).iloc[:120_000]
        jobs = jobs[finished(jobs)]
        predictions = predict(jobs, HistoryNetwork.pretrained(unseen=jobs))
        machine = machine_size(jobs)
        load = (capped_runtime(jobs) @ jobs["procs"]) / (machine * np.ptp(jobs["submit"]))
        busy = jobs.assign(submit=jobs["submit"] * min(load / 0.75, 1))
        for pace, log in ("recorded", jobs), ("busy", busy):
            easy = replay(log, procs=machine)
            for quantile, hours, plan in product(*CANDIDATES.values()):
                policy = ModelPolicy(quantile, 3600 * hours, plan)
                ours = replay(
                    log, "model", "shortest", procs=machine, predictions=predictions, policy=policy
                )
                rows.append([name, pace, quantile, hours, plan, *ratios(ours, easy)])
    return pd.DataFrame(rows, columns=["log", "pace", *CANDIDATES, "ratio", "max_wait_ratio"])


def rank_policies(search: pd.DataFrame) -> pd.DataFrame:
    """The `policy` study's candidates, best first.

    Best is the least slowdown, among those within twice EASY's longest wait on each recorded log.
    """
    policy = list(CANDIDATES)
    ranked = search.groupby(policy)[["ratio"]].agg(geometric_mean)
    recorded = search[search["pace"] == "recorded"]
    ranked["max_wait_ratio"] = recorded.groupby(policy)["max_wait_ratio"].max()
    return ranked.assign(too_long=ranked["max_wait_ratio"] > 2).sort_values(["too_long", "ratio"])


STUDIES = {"policy": policy_search, "replay": replays}
