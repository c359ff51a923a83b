"""Scheduling policies side by side, grouped by what it would take to adopt them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import TINY, interval
from dcoral.common.units import HOUR
from dcoral.labels import EDGES
from dcoral.scheduler import waits
from dcoral.scheduler.replay import replay

TODAY = "available today"
CHANGE = "needs a scheduler change"
BOUND = "needs perfect foresight"
EASY = "EASY: requests"
SHORTEST = "requests, shortest first"
MODEL = "history network, shortest first"


class Policy(NamedTuple):
    """What adopting a policy `needs`, and the arguments of `replay` that make it."""

    needs: str
    estimate: Any
    backfill: str
    correction: str = "request"
    guard: bool | None = None
    head_start: str = "none"


def soft_name(correction: str, backfill: str = "fcfs") -> str:
    """The name, in `POLICIES`, of soft walltimes as PBS or Slurm would raise them."""
    name = "soft walltime (PBS)" if correction == "pbs" else "soft walltime (Slurm)"
    return f"{name}, shortest first" if backfill == "shortest" else name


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
NO_HEAD_START = "no head start"
BY_REQUEST = "head start by request"
BY_RULE = "head start by rule"
BY_NETWORK = "head start by network"
BY_TRUTH = "head start by true runtime"
HEAD_STARTS = {
    NO_HEAD_START: Policy(TODAY, "request", "fcfs"),
    BY_REQUEST: Policy(TODAY, "request", "fcfs", head_start="request"),
    BY_RULE: Policy(TODAY, "request", "fcfs", head_start="rule"),
    BY_NETWORK: Policy(TODAY, "request", "fcfs", head_start="model"),
    BY_TRUTH: Policy(BOUND, "request", "fcfs", head_start="actual"),
}
JUDGED = {name: HEAD_STARTS[name] for name in (NO_HEAD_START, BY_RULE)}  # all that a verdict needs
RATIOS = {"ratio": "slowdown", "wait_ratio": "wait"}  # and the schedule's column behind each


def class_runtime(requested: pd.Series, classes: np.ndarray) -> np.ndarray:
    """A predicted class as seconds: the middle of the runtimes that it allows for the request."""
    limit = requested.to_numpy(float)
    unused = np.array([0, 0, *EDGES, np.inf])  # class c leaves from unused[c] to unused[c + 1]
    least = np.minimum(unused[classes], limit)
    most = np.minimum(unused[classes + 1], limit)
    return limit - (least + most) / 2


def compare_head_starts(
    jobs: pd.DataFrame, predictions: pd.DataFrame | None = None, **settings: Any
) -> pd.DataFrame:
    """Replay a log with no head starts, and with those by request, rule, network and true runtime.

    Parameters
    ----------
    jobs : DataFrame
        As `dcoral.read_log` returns them.
    predictions : DataFrame, optional
        The network's forecast of these jobs. By default it is made by one that never saw the site.
    **settings
        Further arguments of `dcoral.replay`, such as ``procs``, ``priority`` or ``reservations``.

    Returns
    -------
    DataFrame
        A row per policy, with what it ``needs`` and the measures of `summarise`, in seconds.
        ``ratio``, ``wait_ratio`` and ``max_wait_ratio`` are its mean bounded slowdown, mean wait
        and longest wait over those with no head starts. Columns that end in ``_low`` and ``_high``
        hold 95% intervals over weeks (days, for under eight weeks), paired for the ratios.
    """
    return compare(schedules(jobs, predictions, policies=HEAD_STARTS, **settings), HEAD_STARTS)


def schedules(
    jobs: pd.DataFrame,
    predictions: pd.DataFrame | None,
    procs: int | None = None,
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
    """`compare_head_starts`'s table for any schedules, against EASY or else the first of them."""
    baseline = replayed[EASY if EASY in replayed else next(iter(replayed))]
    rows = {}
    for name, schedule in replayed.items():
        row: dict[str, Any] = {"needs": policies[name].needs, **waits.summarise(schedule)}
        for measure, ends in waits.intervals(schedule).items():
            row[f"{measure}_low"], row[f"{measure}_high"] = ends
        for ratio, column in RATIOS.items():
            draws = waits.resampled_ratio(schedule, baseline, column)
            row[ratio] = (schedule[column].mean() + TINY) / (baseline[column].mean() + TINY)
            row[f"{ratio}_low"], row[f"{ratio}_high"] = interval(draws)
            row[f"log_{ratio}_se"] = np.log(draws).std()  # for the interval of a mean over logs
        row["max_wait_ratio"] = (row["max_wait"] + 1) / (baseline["wait"].max() + 1)
        rows[name] = row
    return pd.DataFrame.from_dict(rows, "index").rename_axis("policy")


def with_interval(table: pd.DataFrame, name: str, unit: int = 1, digits: int = 2) -> list[str]:
    """A column of `compare`'s table as text, such as "0.50 (0.44 to 0.58)"."""
    rows = table[[name, f"{name}_low", f"{name}_high"]].to_numpy() / unit
    return [f"{mid:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})" for mid, low, high in rows]


def readable(comparison: pd.DataFrame) -> pd.DataFrame:
    """`compare`'s table as text, in hours, with the intervals in brackets. As released."""
    baseline = "EASY" if EASY in comparison.index else "the first"
    columns = {
        "mean slowdown": with_interval(comparison, "bounded_slowdown", digits=1),
        f"against {baseline}": with_interval(comparison, "ratio"),
        "mean wait (h)": with_interval(comparison, "mean_wait", HOUR),
        "99th percentile (h)": with_interval(comparison, "p99_wait", HOUR, 1),
        "longest (h)": [f"{wait / HOUR:.1f}" for wait in comparison["max_wait"]],
    }
    return pd.DataFrame(columns, pd.MultiIndex.from_arrays([comparison["needs"], comparison.index]))
