"""Scheduling policies side by side, grouped by what it would take to adopt them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval
from dcoral.labels import EDGES
from dcoral.scheduler import waits
from dcoral.scheduler.replay import replay

TODAY, CHANGE, BOUND = "available today", "needs a scheduler change", "needs perfect foresight"
EASY, SHORTEST, MODEL = "EASY: requests", "requests, shortest first", "history network, shortest first"


class Policy(NamedTuple):
    needs: str
    estimate: Any
    backfill: str
    correction: str = "request"


def soft_name(correction: str, backfill: str = "fcfs") -> str:
    rule = "PBS" if correction == "pbs" else "Slurm"
    return f"soft walltime ({rule})" + (", shortest first" if backfill == "shortest" else "")


POLICIES = {
    EASY: Policy(TODAY, "request", "fcfs"),
    **{soft_name(rule): Policy(TODAY, "soft-walltime", "fcfs", rule) for rule in ("pbs", "slurm")},
    SHORTEST: Policy(CHANGE, "request", "shortest"),
    **{soft_name(rule, "shortest"): Policy(CHANGE, "soft-walltime", "shortest", rule) for rule in ("pbs", "slurm")},
    "last two, shortest first": Policy(CHANGE, "last-two", "shortest"),
    MODEL: Policy(CHANGE, "model", "shortest"),
    "true runtimes": Policy(BOUND, "actual", "fcfs"),
    "true runtimes, shortest first": Policy(BOUND, "actual", "shortest"),
}


def class_runtime(requested: pd.Series, classes: np.ndarray) -> np.ndarray:
    """A predicted class as a time: the middle of the runtimes that the class allows for this request."""
    limit = requested.to_numpy(float)
    bounds = np.array([0, 0, *EDGES, np.inf])  # class c leaves between bounds[c] and bounds[c + 1] unused
    return limit - (np.minimum(bounds[classes], limit) + np.minimum(bounds[classes + 1], limit)) / 2


def schedules(
    jobs: pd.DataFrame, predictions: pd.DataFrame, procs: int, policies: dict[str, Policy] = POLICIES
) -> dict[str, pd.DataFrame]:
    return {
        name: replay(jobs, policy.estimate, policy.backfill, policy.correction, procs=procs, predictions=predictions)
        for name, policy in policies.items()
    }


def compare(replayed: dict[str, pd.DataFrame], policies: dict[str, Policy] = POLICIES) -> pd.DataFrame:
    """A row per policy. `ratio` is its mean bounded slowdown over EASY's, with a paired 95% interval."""
    rows, easy = {}, waits.summarise(replayed[EASY])
    for name, schedule in replayed.items():
        row: dict[str, Any] = {"needs": policies[name].needs, **waits.summarise(schedule)}
        for measure, ends in waits.intervals(schedule).items():
            row[f"{measure}_low"], row[f"{measure}_high"] = ends
        row["ratio"] = row["bounded_slowdown"] / easy["bounded_slowdown"]
        row["ratio_low"], row["ratio_high"] = interval(waits.resampled_ratio(schedule, replayed[EASY]))
        rows[name] = row | {"max_wait_ratio": (row["max_wait"] + 1) / (easy["max_wait"] + 1)}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("policy")


def readable(comparison: pd.DataFrame) -> pd.DataFrame:
    """`compare`'s table as text, in hours, with the intervals in brackets."""

    def spread(name: str, unit: int = 1, digits: int = 1) -> list[str]:
        values = comparison[[name, f"{name}_low", f"{name}_high"]].to_numpy() / unit
        return ["{1:.{0}f} ({2:.{0}f} to {3:.{0}f})".format(digits, *row) for row in values]

    columns = {
        "mean slowdown": spread("bounded_slowdown"),
        "against EASY": spread("ratio", digits=2),
        "mean wait (h)": spread("mean_wait", 3600, 2),
        "99th percentile (h)": spread("p99_wait", 3600),
        "longest (h)": [f"{wait / 3600:.1f}" for wait in comparison["max_wait"]],
    }
    return pd.DataFrame(columns, pd.MultiIndex.from_arrays([comparison["needs"], comparison.index]))
