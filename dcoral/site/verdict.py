"""What may be concluded from the replays of a site's log. docs/scheduling.md states the rule."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, MINUTE
from dcoral.logs.doubts import OVERFULL
from dcoral.scheduler.comparison import BY_RULE, NO_HEAD_START, stacked
from dcoral.scheduler.fitting import JUDGED, NEAR, View
from dcoral.scheduler.machine import held_procs, peak_use, recorded_waits, unit
from dcoral.scheduler.priority import AGE, FEWEST_POINTS, Priority
from dcoral.scheduler.waits import slowdown
from dcoral.scoring.estimates import side

FEWEST_JOBS = 500
FEWEST_DAYS = 56  # with less, intervals miss too often: see tests/benchmarks/verdict_long.py
IDLE_WAIT = 3 * MINUTE  # a mean wait below which there is no queue to shorten
MATERIAL = 1.1  # the least factor, either way, that is worth acting on
MOST_LEFT_OUT = 0.1  # of the work, in jobs too wide for the machine
MOST_ON_GPUS = 0.5  # of the work; with more, the replay should count GPUs and not processors
DECIMALS = 2  # an interval is judged as the page shows it, so one that ends at 1.00 is not clear


class Verdict(NamedTuple):
    name: str  # "try", "no-gain", "harm" or "cannot-tell"
    cause: str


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


def judge(jobs: pd.DataFrame, views: list[View], priority: Priority = AGE) -> Verdict:
    """Whether to try head starts by the rule, given the finished jobs and their views."""
    closest = views[-1]
    if too_little_to_show(jobs):
        return Verdict("cannot-tell", "too-short")
    if lacks_waits(jobs, views[0]):
        return Verdict("cannot-tell", "no-recorded-waits")
    if recorded_waits(jobs).mean() < IDLE_WAIT:
        return Verdict("no-gain", "no-queue")
    if days_covered(jobs) < FEWEST_DAYS:
        return Verdict("cannot-tell", "too-short")
    if uncounted_gpu_share(jobs) > MOST_ON_GPUS:
        return Verdict("cannot-tell", "gpus")
    if not closest.fits or share_left_out(jobs, closest) > MOST_LEFT_OUT:
        return Verdict("cannot-tell", "no-fit")
    if clear_change(closest) == "above":
        return Verdict("harm", "worse")
    changes = [clear_change(view, name) for view in views for name in ("ratio", "wait_ratio")]
    if "above" in changes or clear_change(closest) != "below":
        return Verdict("no-gain", "unclear")
    if already_gained(jobs, views[0]):
        return Verdict("no-gain", "already")
    if outweighed(priority, closest.hours):
        return Verdict("cannot-tell", "weights")
    return Verdict("try", "gain")


def clear_change(view: View, name: str = "ratio") -> str | None:
    """On which `side` of 1 head starts leave a ratio; None if the change or the queue is slight."""
    value, low, high = view.table.loc[BY_RULE, [name, f"{name}_ci_low", f"{name}_ci_high"]]
    has_queue = view.table.loc[list(JUDGED), "mean_wait"].max() >= IDLE_WAIT / NEAR
    if has_queue and not 1 / MATERIAL <= value <= MATERIAL:
        return side(round(low, DECIMALS), round(high, DECIMALS), 1)
    return None


def already_gained(jobs: pd.DataFrame, whole: View) -> bool:
    """Whether the log beats every repeat with no head starts, and is more like those with."""
    waits = recorded_waits(jobs)
    shorter = waits.mean() < stacked(whole.replayed[NO_HEAD_START]).mean(axis=1).min()
    halfway = whole.table.loc[list(JUDGED), "bounded_slowdown"].mean()
    ahead = slowdown(waits, jobs["runtime"]).mean() < halfway
    # A machine that is larger than was said would look the same.
    return shorter and ahead and peak_use(jobs) < OVERFULL * whole.machine


def outweighed(priority: Priority, hours: float) -> bool:
    """Whether a head start has too few points for `steer`, or fewer than a weight left out."""
    weights = map(int, re.findall(r"=(\d+)", " ".join(priority.left_out)))
    return not priority.by_arrival and priority.worth(hours) < max([FEWEST_POINTS, *weights])


def days_covered(jobs: pd.DataFrame) -> int:
    """The days with a submission or those with an end, whichever are fewer.

    A few days' files hold jobs that were submitted long before, or that end long after.
    """
    times = (jobs[name] for name in ("submit", "end"))
    return min(((seconds - seconds.min()) // DAY).nunique() for seconds in times)


def days_spanned(jobs: pd.DataFrame) -> int:
    """The days from the first to the last of `days_covered`, with the idle ones between."""
    return int(min(np.ptp(jobs[name]) for name in ("submit", "end")) // DAY) + 1


def too_little_to_show(jobs: pd.DataFrame) -> bool:
    """Whether the log is too short even for the report's figures."""
    return len(jobs) < FEWEST_JOBS or days_covered(jobs) < 7


def lacks_waits(jobs: pd.DataFrame, whole: View) -> bool:
    """Whether most starts are unknown, or all jobs start at once though they could not all fit."""
    at_once = jobs["start"] == jobs["submit"]
    if jobs.attrs.get("unknown_waits", 0) > len(jobs) / 2:
        return at_once.mean() > 0.5
    return at_once.all() and whole.baseline["wait"].mean() >= IDLE_WAIT


def share_left_out(jobs: pd.DataFrame, view: View) -> float:
    """The share of the work that is in jobs too wide for the machine."""
    return _share_of_work(jobs, ~jobs.index.isin(view.baseline.index))


def uncounted_gpu_share(jobs: pd.DataFrame) -> float:
    """The share of the work that holds GPUs, if the replay counts processors; or else 0."""
    return _share_of_work(jobs, jobs["gpus"] > 0) if "gpus" in jobs and unit(jobs) != "GPUs" else 0


def _share_of_work(jobs: pd.DataFrame, chosen: np.ndarray) -> float:
    return np.average(chosen, weights=jobs["runtime"] * held_procs(jobs))
