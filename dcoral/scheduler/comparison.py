"""Scheduling policies side by side, grouped by what it would take to adopt them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval
from dcoral.labels import EDGES
from dcoral.scheduler import waits
from dcoral.scheduler.replay import replay

TODAY, CHANGE, BOUND = "available today", "needs a scheduler change", "needs perfect foresight"
EASY, SHORTEST, MODEL = (
    "EASY: requests",
    "requests, shortest first",
    "history network, shortest first",
)


class Policy(NamedTuple):
    needs: str
    estimate: Any
    backfill: str
    correction: str = "request"
    guard: bool | None = None
    head_start: str = "none"


def soft_name(correction: str, backfill: str = "fcfs") -> str:
    rule = "PBS" if correction == "pbs" else "Slurm"
    return f"soft walltime ({rule})" + (", shortest first" if backfill == "shortest" else "")


POLICIES = {
    EASY: Policy(TODAY, "request", "fcfs"),
    **{soft_name(rule): Policy(TODAY, "soft-walltime", "fcfs", rule) for rule in ("pbs", "slurm")},
    SHORTEST: Policy(CHANGE, "request", "shortest"),
    **{
        soft_name(rule, "shortest"): Policy(CHANGE, "soft-walltime", "shortest", rule)
        for rule in ("pbs", "slurm")
    },
    "last two, shortest first": Policy(CHANGE, "last-two", "shortest"),
    MODEL: Policy(CHANGE, "model", "shortest"),
    "true runtimes": Policy(BOUND, "actual", "fcfs"),
    "true runtimes, shortest first": Policy(BOUND, "actual", "shortest"),
}
NO_HEAD_START, BY_REQUEST, BY_RULE = "no head start", "head start by request", "head start by rule"
BY_NETWORK, BY_TRUTH = "head start by network", "head start by true runtime"
HEAD_STARTS = {
    NO_HEAD_START: Policy(TODAY, "request", "fcfs"),
    BY_REQUEST: Policy(TODAY, "request", "fcfs", head_start="request"),
    BY_RULE: Policy(TODAY, "request", "fcfs", head_start="rule"),
    BY_NETWORK: Policy(TODAY, "request", "fcfs", head_start="model"),
    BY_TRUTH: Policy(BOUND, "request", "fcfs", head_start="actual"),
}
JUDGED = {name: HEAD_STARTS[name] for name in (NO_HEAD_START, BY_RULE)}  # all that a verdict needs


def class_runtime(requested: pd.Series, classes: np.ndarray) -> np.ndarray:
    """A predicted class as a time: the middle of the runtimes that the class allows for this request."""
    limit = requested.to_numpy(float)
    bounds = np.array(
        [0, 0, *EDGES, np.inf]
    )  # class c leaves between bounds[c] and bounds[c + 1] unused
    return limit - (np.minimum(bounds[classes], limit) + np.minimum(bounds[classes + 1], limit)) / 2


def schedules(
    jobs: pd.DataFrame,
    predictions: pd.DataFrame | None,
    procs: int,
    policies: dict[str, Policy] = POLICIES,
    head_start_hours: float | None = None,
    **settings: Any,
) -> dict[str, pd.DataFrame]:
    """A replay per policy. `settings` are further arguments of `replay`, the same for all."""
    return {
        name: replay(
            jobs,
            policy.estimate,
            policy.backfill,
            policy.correction,
            procs=procs,
            predictions=predictions,
            guard=policy.guard,
            head_start=policy.head_start,
            head_start_hours=None if policy.head_start == "none" else head_start_hours,
            **settings,
        )
        for name, policy in policies.items()
    }


def compare(
    replayed: dict[str, pd.DataFrame], policies: dict[str, Policy] = POLICIES
) -> pd.DataFrame:
    """A row per policy. `ratio` is its mean bounded slowdown over the baseline's, and `wait_ratio` its mean
    wait, each with a paired 95% interval. The baseline is EASY, or else the first schedule."""
    rows, baseline = {}, replayed[EASY if EASY in replayed else next(iter(replayed))]
    theirs = waits.summarise(baseline)
    for name, schedule in replayed.items():
        row: dict[str, Any] = {"needs": policies[name].needs, **waits.summarise(schedule)}
        for measure, ends in waits.intervals(schedule).items():
            row[f"{measure}_low"], row[f"{measure}_high"] = ends
        for ratio, column in ("ratio", "slowdown"), ("wait_ratio", "wait"):
            draws = waits.resampled_ratio(schedule, baseline, column)
            row[ratio] = (schedule[column].mean() + 1e-9) / (baseline[column].mean() + 1e-9)
            row[f"{ratio}_low"], row[f"{ratio}_high"] = interval(draws)
            row[f"log_{ratio}_se"] = np.log(
                draws
            ).std()  # so that a mean over logs can have an interval too
        rows[name] = row | {"max_wait_ratio": (row["max_wait"] + 1) / (theirs["max_wait"] + 1)}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("policy")


def readable(comparison: pd.DataFrame) -> pd.DataFrame:
    """`compare`'s table as text, in hours, with the intervals in brackets."""

    def spread(name: str, unit: int = 1, digits: int = 1) -> list[str]:
        values = comparison[[name, f"{name}_low", f"{name}_high"]].to_numpy() / unit
        return ["{1:.{0}f} ({2:.{0}f} to {3:.{0}f})".format(digits, *row) for row in values]

    columns = {
        "mean slowdown": spread("bounded_slowdown"),
        "against EASY" if EASY in comparison.index else "against the first": spread(
            "ratio", digits=2
        ),
        "mean wait (h)": spread("mean_wait", 3600, 2),
        "99th percentile (h)": spread("p99_wait", 3600),
        "longest (h)": [f"{wait / 3600:.1f}" for wait in comparison["max_wait"]],
    }
    return pd.DataFrame(columns, pd.MultiIndex.from_arrays([comparison["needs"], comparison.index]))
