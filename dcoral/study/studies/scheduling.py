"""What predictions are worth to backfilling, and the search that chose the network's policy."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from dcoral.common.resampling import DRAWS
from dcoral.common.units import HOUR
from dcoral.features.paper import paper_features
from dcoral.logs.sources.known import site_of
from dcoral.logs.table import capped_runtime
from dcoral.scheduler.comparison import compare, repeated
from dcoral.scheduler.estimates import ModelPolicy, class_runtime, forecast
from dcoral.scheduler.machine import machine_size
from dcoral.scoring.estimates import Estimate, interval_table, mean_over_logs
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.runner import one_thread
from dcoral.study.studies.methods import method

REPLAYED_LOGS = ["KTH", "CTC", "SDSC-SP2", "SDSC"]  # Gaussier et al. (SC15) published slowdowns
# Tuning logs. LPC's jobs take one processor each, so none of them is backfilled.
POLICY_LOGS = ["Curie", "CM5", "Ross"]
CANDIDATES = pd.MultiIndex.from_product(
    [("q20", "q30", "q40", "q50", "q70"), (0, 1, 4, 16, np.inf), ("request", "estimate")],
    names=["quantile", "patience_hours", "plan"],
)


def replayed_logs(experiment: Experiment) -> list[str]:
    """The four usual logs, unless the experiment names others."""
    usual = experiment.targets == ["CTC", "KTH", "SDSC"] and experiment.have(*REPLAYED_LOGS)
    return REPLAYED_LOGS if usual else experiment.targets


def replays(experiment: Experiment) -> pd.DataFrame:
    """The `replay` study: every way of planning with predictions, on each log."""
    tables = [_planning(experiment, name) for name in replayed_logs(experiment)]
    return pd.concat(tables).reset_index()


def _planning(experiment: Experiment, name: str) -> pd.DataFrame:
    jobs = experiment.log(name)
    pbs = {"estimate": "soft-walltime", "correction": "pbs"}
    slurm = {"estimate": "soft-walltime", "correction": "slurm"}
    policies: dict[str, dict] = {
        "EASY: requests": {},
        "soft walltime (PBS)": pbs,
        "soft walltime (Slurm)": slurm,
        "requests, shortest first": _shortest("request"),
        "soft walltime (PBS), shortest first": _shortest(**pbs),
        "soft walltime (Slurm), shortest first": _shortest(**slurm),
        "history network, shortest first": _shortest("model"),
        "history network, shortest first, unguarded": _shortest("model", guard=False),
        "last two (recorded history), shortest first": _shortest("last-two-recorded"),
        "true runtimes": {"estimate": "actual"},
        "true runtimes, shortest first": _shortest("actual"),
    }
    rivals = {"last two": "last-two", "a tenth of the request": jobs["requested"] / 10}
    if sources := [source for source in experiment.sources if site_of(source) != site_of(name)]:
        rivals["DCORAL's classes"] = _dcoral_runtimes(experiment, sources[0], jobs)
    for rival, estimate in rivals.items():
        policies[f"{rival}, shortest first"] = _shortest(estimate)
        policies[f"{rival}, shortest first, guarded"] = _shortest(estimate, guard=True)
    return compare(repeated(jobs, policies, predictions=forecast(jobs))).assign(log=name)


def _shortest(estimate: Any, **more: Any) -> dict:
    return {"estimate": estimate, "backfill": "shortest", **more}


def _dcoral_runtimes(experiment: Experiment, source: str, jobs: pd.DataFrame) -> np.ndarray:
    """The classes that DCORAL, trained on `source`, gives these jobs, as seconds."""
    other = experiment.log(source)
    domain = Domain.of(source, other, paper_features(other)).sample(experiment.profile.source_jobs)
    X = paper_features(jobs)
    with one_thread():
        model = method("DCORAL", experiment.profile).fit(domain.X, domain.y, X_target=X)
        return class_runtime(jobs["requested"], model.predict(X))


def policy_search(experiment: Experiment) -> pd.DataFrame:
    """The `policy` study: each candidate on tuning logs, as recorded and sped up to 75% load."""
    tables = []
    for name in POLICY_LOGS if experiment.have(*POLICY_LOGS) else experiment.sites:
        jobs = experiment.log(name).iloc[:120_000].dropna(subset="runtime")
        procs = machine_size(jobs)
        load = (capped_runtime(jobs) @ jobs["procs"]) / (procs * np.ptp(jobs["submit"]))
        busy = jobs.assign(submit=jobs["submit"] * min(load / 0.75, 1))
        network = _shortest("model", predictions=forecast(jobs))
        policies = [
            network | {"policy": ModelPolicy(quantile, hours * HOUR, plan)}
            for quantile, hours, plan in CANDIDATES
        ]
        for pace, log in ("recorded", jobs), ("busy", busy):
            table = against_easy(log, policies, procs=procs).set_axis(CANDIDATES)
            tables.append(table.assign(log=name, pace=pace))
    return pd.concat(tables).reset_index()


def against_easy(jobs: pd.DataFrame, policies: list[dict], **settings: Any) -> pd.DataFrame:
    """Each policy's mean slowdown and longest wait, over those of a plain replay."""
    table = compare(repeated(jobs, dict(enumerate([{}, *policies])), **settings))
    return table[["ratio", "max_wait_ratio"]].drop(0)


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
        95% interval from `ratio_ci_low` to `ratio_ci_high`, which holds for these logs alone and
        is NaN if any log has none. `wait_ratio` is the same mean for the mean wait, and
        `max_wait_ratio` is the worst log's for the longest wait.
    """
    # A table keeps only the spread of each ratio's draws, so they are made again from that.
    normal = np.random.default_rng(0).standard_normal(DRAWS)
    groups = table.groupby("policy", sort=False)
    means = {}
    for policy, logs in groups:
        ratios = zip(logs["ratio"], logs["log_ratio_se"])
        estimates = [Estimate(ratio, ratio * np.exp(se * normal)) for ratio, se in ratios]
        means[policy, "ratio"] = mean_over_logs(estimates, gmean)
    overall = groups.agg({"needs": "first", "wait_ratio": gmean, "max_wait_ratio": "max"})
    return overall.join(interval_table(means))
