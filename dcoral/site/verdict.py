"""What may honestly be concluded from the replays of a site's log. docs/scheduling.md states the rule."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, MINUTE
from dcoral.logs.table import finished
from dcoral.scheduler.comparison import BY_RULE
from dcoral.scheduler.fitting import NEAR, View, within
from dcoral.scheduler.machine import held_procs, recorded_waits

FEWEST_JOBS, FEWEST_DAYS = 500, 7
IDLE_WAIT = 3 * MINUTE  # a mean wait below which there is no queue to shorten
MATERIAL = 1.1  # the least factor, either way, that is worth acting on
MOST_LEFT_OUT = 0.1  # of the processor-hours, in jobs too wide for the machine


class Verdict(NamedTuple):
    name: Literal["try", "no-gain", "harm", "cannot-tell"]
    cause: Literal[
        "gain", "unclear", "no-queue", "worse", "too-short", "no-recorded-waits", "no-fit"
    ]


def judge(jobs: pd.DataFrame, views: list[View]) -> Verdict:
    """Whether to try head starts by the rule. The last view is the one that is most like the site."""
    jobs, closest = jobs[finished(jobs)], views[-1]
    if too_short(jobs):
        return Verdict("cannot-tell", "too-short")
    if lacks_waits(jobs, views[0]):
        return Verdict("cannot-tell", "no-recorded-waits")
    if recorded_waits(jobs).mean() < IDLE_WAIT:
        return Verdict("no-gain", "no-queue")
    if not within(closest.misfit, NEAR) or share_left_out(jobs, closest) > MOST_LEFT_OUT:
        return Verdict("cannot-tell", "no-fit")
    any_worse = any(map(clearly_worse, views))
    if clearly_worse(closest) or (any_worse and closest.table.loc[BY_RULE, "ratio"] > 1):
        return Verdict("harm", "worse")
    if clearly_better(closest) and not any_worse:
        return Verdict("try", "gain")
    return Verdict("no-gain", "unclear")


def clearly_better(view: View) -> bool:
    rule = view.table.loc[BY_RULE]
    return has_queue(view) and rule["ratio"] < 1 / MATERIAL and rule["ratio_high"] < 1


def clearly_worse(view: View) -> bool:
    rule = view.table.loc[BY_RULE]
    return has_queue(view) and any(
        rule[name] > MATERIAL and rule[f"{name}_low"] > 1 for name in ("ratio", "wait_ratio")
    )


def has_queue(view: View) -> bool:
    return view.table["mean_wait"].max() >= IDLE_WAIT / NEAR


def days_covered(jobs: pd.DataFrame) -> int:
    """A few daily files hold jobs that were submitted long before, and a few days' submissions end long after."""
    times = (jobs[name].dropna().to_numpy() for name in ("submit", "end"))
    return min(len(np.unique((seconds - seconds.min()) // DAY)) for seconds in times)


def too_short(jobs: pd.DataFrame) -> bool:
    return len(jobs) < FEWEST_JOBS or days_covered(jobs) < FEWEST_DAYS


def lacks_waits(jobs: pd.DataFrame, whole: View) -> bool:
    """Whether the reader made up most starts, or every job starts at once though the machine could not allow it."""
    at_once = (jobs["start"] == jobs["submit"]).to_numpy()
    if jobs.attrs.get("unknown_waits", 0) > len(jobs) / 2:
        return bool(at_once.mean() > 0.5)
    return bool(at_once.all() and whole.baseline["wait"].mean() >= IDLE_WAIT)


def share_left_out(jobs: pd.DataFrame, view: View) -> float:
    work = jobs["runtime"] * held_procs(jobs)
    return float(1 - work.loc[view.baseline.index].sum() / work.sum())
