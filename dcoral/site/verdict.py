"""What may be concluded from the replays of a site's log. docs/scheduling.md states the rule."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, MINUTE
from dcoral.logs.table import finished
from dcoral.scheduler.comparison import BY_RULE, RATIOS
from dcoral.scheduler.fitting import NEAR, View, within
from dcoral.scheduler.machine import held_procs, peak_use, recorded_waits
from dcoral.scheduler.priority import AGE, Priority

FEWEST_JOBS, FEWEST_DAYS = 500, 7
IDLE_WAIT = 3 * MINUTE  # a mean wait below which there is no queue to shorten
MATERIAL = 1.1  # the least factor, either way, that is worth acting on
MOST_LEFT_OUT = 0.1  # of the processor-hours, in jobs too wide for the machine
DECIMALS = 2  # an interval is judged as the page shows it, so one that ends at 1.00 is not clear


class Verdict(NamedTuple):
    name: Literal["try", "no-gain", "harm", "cannot-tell"]
    cause: Literal[
        "gain", "unclear", "no-queue", "worse", "too-short", "no-recorded-waits", "no-fit"
    ]


class Case(NamedTuple):
    """A log's replays under one order of the queue, and the verdict on them."""

    jobs: pd.DataFrame  # the finished ones
    views: list[View]  # the whole machine, then any fitted share of it
    verdict: Verdict
    priority: Priority = AGE
    queues: Sequence[str] = ()  # those that the jobs were selected from
    size_guessed: bool = False  # whether the machine's size is only the peak use seen

    @property
    def closest(self) -> View:
        """The view that is most like the site."""
        return self.views[-1]

    @property
    def hours(self) -> float:
        """The longest head start."""
        return self.closest.replayed[BY_RULE].attrs["head_start_hours"]


def judge(jobs: pd.DataFrame, views: list[View]) -> Verdict:
    """Whether to try head starts by the rule. The last view is the most like the site."""
    jobs = jobs[finished(jobs)]
    closest = views[-1]
    if too_short(jobs):
        return Verdict("cannot-tell", "too-short")
    if lacks_waits(jobs, views[0]):
        return Verdict("cannot-tell", "no-recorded-waits")
    if recorded_waits(jobs).mean() < IDLE_WAIT:
        return Verdict("no-gain", "no-queue")
    if not within(closest.misfit, NEAR) or share_left_out(jobs, closest) > MOST_LEFT_OUT:
        return Verdict("cannot-tell", "no-fit")
    if makes_up_a_queue(jobs, closest):
        return Verdict("cannot-tell", "no-fit")
    if clearly_rises(closest, "ratio"):
        return Verdict("harm", "worse")
    any_cost = any(clearly_rises(view, ratio) for view in views for ratio in RATIOS)
    if clearly_better(closest) and not any_cost:
        return Verdict("try", "gain")
    return Verdict("no-gain", "unclear")


def clearly_better(view: View) -> bool:
    """Whether head starts cut the slowdown materially, with its whole interval below 1."""
    rule = view.table.loc[BY_RULE]
    high = round(rule["ratio_high"], DECIMALS)
    return has_queue(view) and rule["ratio"] < 1 / MATERIAL and high < 1


def clearly_rises(view: View, ratio: str) -> bool:
    """Whether head starts raise one of `RATIOS` materially, with its whole interval above 1."""
    rule = view.table.loc[BY_RULE]
    low = round(rule[f"{ratio}_low"], DECIMALS)
    return has_queue(view) and rule[ratio] > MATERIAL and low > 1


def has_queue(view: View) -> bool:
    return view.table["mean_wait"].max() >= IDLE_WAIT / NEAR


def makes_up_a_queue(jobs: pd.DataFrame, view: View) -> bool:
    """Whether the fit takes away most of the machine, with processors that the log shows in use."""
    return view.usable < 0.5 and peak_use(jobs) > 1.25 * view.usable * view.machine


def days_covered(jobs: pd.DataFrame) -> int:
    """The days with a submission or those with an end, whichever are fewer.

    A few days' files hold jobs that were submitted long before, or that end long after.
    """
    times = (jobs[name].dropna().to_numpy() for name in ("submit", "end"))
    return min(len(np.unique((seconds - seconds.min()) // DAY)) for seconds in times)


def too_short(jobs: pd.DataFrame) -> bool:
    return len(jobs) < FEWEST_JOBS or days_covered(jobs) < FEWEST_DAYS


def lacks_waits(jobs: pd.DataFrame, whole: View) -> bool:
    """Whether most starts are unknown, or all jobs start at once though they could not all fit."""
    at_once = (jobs["start"] == jobs["submit"]).to_numpy()
    if jobs.attrs.get("unknown_waits", 0) > len(jobs) / 2:
        return bool(at_once.mean() > 0.5)
    return bool(at_once.all() and whole.baseline["wait"].mean() >= IDLE_WAIT)


def share_left_out(jobs: pd.DataFrame, view: View) -> float:
    """The share of the work that is in jobs too wide for the machine."""
    work = jobs["runtime"] * held_procs(jobs)
    return float(1 - work.loc[view.baseline.index].sum() / work.sum())
