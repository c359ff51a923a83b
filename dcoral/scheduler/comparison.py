"""The one way to compare scheduling policies: each is replayed repeatedly, on the same copies.

A replay is chaotic: one changed start changes all that follow. So a ratio of two single replays
can turn on one processor, and its interval over weeks does not show that.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.resampling import DRAWS, TINY, ratio_draws
from dcoral.scheduler import waits
from dcoral.scheduler.estimates import forecast
from dcoral.scheduler.replay import replay
from dcoral.scoring.estimates import Estimate, interval_table

Policies = Mapping[Any, Mapping[str, Any]]  # by name, the arguments of `replay` that make each
Repeats = list[pd.DataFrame]  # one policy's schedules; the first is of the log as it is

JITTER = 0.02  # the most by which a repeat changes the machine's size, or a runtime
# Chance matters less in a long log, so it is repeated less: about this many jobs in all.
REPEATED_JOBS = 200_000
FEWEST_REPEATS, MOST_REPEATS = 2, 15

# What it would take to adopt a policy.
TODAY = "available today"
CHANGE = "needs a scheduler change"
BOUND = "needs perfect foresight"

NO_HEAD_START = "no head start"
BY_REQUEST = "head start by request"
BY_RULE = "head start by rule"
BY_NETWORK = "head start by network"
BY_TRUTH = "head start by true runtime"
HEAD_STARTS: Policies = {
    NO_HEAD_START: {"head_start_hours": None},
    BY_REQUEST: {"head_start": "request"},
    BY_RULE: {"head_start": "rule"},
    BY_NETWORK: {"head_start": "model"},
    BY_TRUTH: {"head_start": "actual"},
}


def compare_head_starts(
    jobs: pd.DataFrame, predictions: pd.DataFrame | None = None, **settings: Any
) -> pd.DataFrame:
    """Replay a log with no head starts, and with those by request, rule, network and true runtime.

    Each is replayed 2 to 15 times, with the machine and the runtimes changed by up to 2%.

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
        A row per policy, with what it ``needs`` and the repeats' means of the measures of
        `summarise`, in seconds. ``ratio``, ``wait_ratio`` and ``max_wait_ratio`` are its mean
        bounded slowdown, mean wait and longest wait over those with no head starts. Columns that
        end in ``_ci_low`` and ``_ci_high`` hold 95% intervals over weeks (days, for under eight
        weeks); a ratio's is paired, and covers the repeats too. Under three days give NaN.
    """
    if predictions is None:
        predictions = forecast(jobs)
    return compare(repeated(jobs, HEAD_STARTS, predictions=predictions, **settings))


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Every replay of a log has the same things to warn of."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for distinct in {str(one.message): one.message for one in caught}.values():
        warnings.warn(distinct, stacklevel=4)


@each_warning_once()
def repeated(
    jobs: pd.DataFrame, policies: Policies, repeats: int | None = None, **settings: Any
) -> dict[str, Repeats]:
    """Each policy's schedules. `settings` are further arguments of `replay`, the same for all."""
    repeats = repeats or np.clip(REPEATED_JOBS // max(len(jobs), 1), FEWEST_REPEATS, MOST_REPEATS)
    rng = np.random.default_rng(0)
    replayed = {name: [replay(jobs, **{**settings, **policies[name]})] for name in policies}
    first = next(iter(replayed.values()))[0].attrs
    settings |= {"procs": first["procs"], "held": first["held"]}  # or a copy's could differ
    for change in np.linspace(JITTER, -JITTER, repeats - 1):
        runtime = jobs["runtime"] * rng.uniform(1 - JITTER, 1 + JITTER, len(jobs))
        copy = jobs.assign(runtime=runtime.round().clip(lower=1))
        settings["usable"] = first["usable"] * (1 + change)
        for name, policy in policies.items():
            replayed[name].append(replay(copy, **{**settings, **policy}))
    return replayed


def stacked(repeats: Repeats, column: str = "wait") -> np.ndarray:
    """A row for each repeat, and a column for each job."""
    return np.array([schedule[column] for schedule in repeats])


def averaged(repeats: Repeats) -> pd.DataFrame:
    """The first schedule, with each job's mean wait over the repeats."""
    return repeats[0].assign(wait=stacked(repeats).mean(axis=0))


def ratio(ours: Repeats, theirs: Repeats, column: str) -> Estimate:
    """A column's mean over the other policy's. Each draw resamples weeks, and picks a repeat."""
    top, bottom = stacked(ours, column), stacked(theirs, column)
    value = (top.sum() + TINY) / (bottom.sum() + TINY)
    by_weeks = ratio_draws(top.sum(axis=0), bottom.sum(axis=0), waits.blocks(ours[0]))
    by_repeat = (top.sum(axis=1) + TINY) / (bottom.sum(axis=1) + TINY)
    return Estimate(value, by_weeks * np.random.default_rng(0).choice(by_repeat, DRAWS) / value)


def compare(replayed: dict[str, Repeats]) -> pd.DataFrame:
    """`compare_head_starts`'s table for any policies, against the first of them."""
    baseline, *_ = replayed.values()
    estimates = {
        (name, title): ratio(repeats, baseline, column)
        for name, repeats in replayed.items()
        for title, column in (("ratio", "slowdown"), ("wait_ratio", "wait"))
    }
    means = {name: waits.mean_measures(repeats) for name, repeats in replayed.items()}
    table = pd.DataFrame(means).T.join(interval_table(estimates)).rename_axis("policy")
    table.insert(0, "needs", [_needs(repeats[0].attrs) for repeats in replayed.values()])
    table["max_wait_ratio"] = (table["max_wait"] + 1) / (table["max_wait"].iloc[0] + 1)
    # A table keeps no draws, so this stands for them in a mean over logs.
    table["log_ratio_se"] = [np.log(estimates[name, "ratio"].draws).std() for name in replayed]
    return table


def _needs(settings: dict[str, Any]) -> str:
    if "actual" in (settings["estimate"], settings["head_start"]):
        return BOUND
    return CHANGE if settings["backfill"] == "shortest" else TODAY


def with_interval(row: pd.Series, name: str = "ratio") -> str:
    """A figure of a table as text: "0.50 (0.44 to 0.58)", or "0.50 (no interval)"."""
    low, high = row[f"{name}_ci_low"], row[f"{name}_ci_high"]
    return f"{row[name]:.2f} ({'no interval' if pd.isna(low) else f'{low:.2f} to {high:.2f}'})"
