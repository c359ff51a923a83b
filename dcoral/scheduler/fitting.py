"""Replays that can stand for a site: as busy as it was, and repeated so that chance averages out.

A replay has no downtime, limits or partitions, so it waits less than the site did. One fitted
number, the share of the machine that can be used, makes its mean wait right, but not each week's.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import TINY
from dcoral.common.units import MINUTE, WEEK
from dcoral.logs.doubts import OVERFULL
from dcoral.scheduler.comparison import JUDGED, RATIOS, Policy, compare, schedules
from dcoral.scheduler.machine import held_procs, recorded_waits, unit, utilisation
from dcoral.scheduler.priority import read_priority
from dcoral.scheduler.replay import replay

# The shares of the machine that are searched. Above 1, the real scheduler packs jobs better.
LEAST_SHARE, MOST_SHARE = 0.25, 1.25
NEAR = 2  # the largest factor between two mean waits that counts as a fit
JITTER = 0.02  # the most by which a repeat changes the machine's size, or a runtime
# Chance matters less in a long log, so it is repeated less: about this many jobs in all.
REPEATED_JOBS = 200_000
FEWEST_REPEATS, MOST_REPEATS = 2, 15


class View(NamedTuple):
    """Some policies, replayed repeatedly on one share of the machine. The first is the baseline."""

    replayed: dict[str, pd.DataFrame]  # each job's wait and slowdown are means over the repeats
    table: pd.DataFrame  # `compare`'s, with intervals that hold every repeat's ratio
    misfit: float
    machine: int  # the whole of it

    @property
    def baseline(self) -> pd.DataFrame:
        return next(iter(self.replayed.values()))

    @property
    def usable(self) -> float:
        return self.baseline.attrs["machine_procs"] / self.machine


def silent(stage: str) -> None:
    """Show no progress."""


def views(
    jobs: pd.DataFrame,
    predictions: pd.DataFrame | None,
    procs: int,
    policies: dict[str, Policy] = JUDGED,
    progress: Callable[[str], None] = silent,
    **settings: Any,
) -> list[View]:
    """The view on the whole machine; then that on the fitted share, if it differs and fits.

    `settings` are further arguments of `replay`. A job that is under 5% too wide is cut to fit, so
    that a size which is a little off does not drop the largest jobs.
    """
    widths = held_procs(jobs)
    widest = int(widths[widths <= OVERFULL * procs].max(initial=procs))
    settings |= {"procs": widest, "held": True}
    order = read_priority(settings.get("priority", "age")).name
    progress(f"{order}: fitting a replay to the recorded waits")
    whole = replay(jobs, usable=procs / widest, **settings)
    found = []
    with warnings.catch_warnings(action="ignore"):  # the first replay has given them all
        fitted = fit_usable(jobs, whole, **settings)
        differs = within(misfit(fitted, jobs), NEAR) and not fitted["wait"].equals(whole["wait"])
        # Only the closest view is shown in full.
        wanted = [(whole, JUDGED), (fitted, policies)] if differs else [(whole, policies)]
        for schedule, shown in wanted:
            progress(f"{order}: replaying on {schedule.attrs['machine_procs']:,} {unit(jobs)}")
            usable = schedule.attrs["usable"]
            replayed, table = _repeated(jobs, predictions, shown, usable, settings)
            found.append(View(replayed, table, misfit(next(iter(replayed.values())), jobs), procs))
    return found


def fit_usable(jobs: pd.DataFrame, whole: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """The replay whose mean wait is nearest the recorded one. `whole` is on the whole machine.

    The size is found to within 2%, one binary digit at a time. So the sizes tried follow from the
    log alone, and a small change in the stated size of the machine does not move the fit.
    """
    machine = whole.attrs["machine_procs"]
    # On less than the utilisation, the waits would only be a backlog.
    least = machine * max(LEAST_SHARE, utilisation(jobs, machine))
    too_small = 0
    digit = 2 ** int(np.log2(MOST_SHARE * machine))
    tried = []
    while digit >= max(1, too_small * JITTER):
        size = too_small + digit
        digit //= 2
        if size < least:
            too_small = size
        elif size <= MOST_SHARE * machine:
            tried.append(replay(jobs, usable=size / settings["procs"], **settings))
            if misfit(tried[-1], jobs) > 1:
                too_small = size
    return min(tried, key=lambda schedule: abs(np.log(misfit(schedule, jobs))), default=whole)


def _repeated(
    jobs: pd.DataFrame,
    predictions: pd.DataFrame | None,
    policies: dict[str, Policy],
    usable: float,
    settings: dict[str, Any],
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """A view's schedules and table, from the log as it is and from slightly changed copies.

    A replay is chaotic: one changed start changes all that follow.
    """
    repeats = np.clip(REPEATED_JOBS // len(jobs), FEWEST_REPEATS, MOST_REPEATS)
    rng = np.random.default_rng(0)
    replayed = schedules(jobs, predictions, policies=policies, usable=usable, **settings)
    tables = [compare(replayed, policies)]
    averaged = list(RATIOS.values())
    for change in np.linspace(JITTER, -JITTER, repeats - 1):
        runtime = jobs["runtime"] * rng.uniform(1 - JITTER, 1 + JITTER, len(jobs))
        changed = jobs.assign(runtime=runtime.round().clip(lower=1))
        share = usable * (1 + change)
        again = schedules(changed, predictions, policies=policies, usable=share, **settings)
        tables.append(compare(again, policies))
        for name, schedule in replayed.items():
            schedule[averaged] += again[name][averaged]
    for schedule in replayed.values():
        schedule[averaged] /= repeats
    return replayed, _pooled(tables)


def _pooled(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The repeats' means. A ratio gets their median interval, widened to hold each of them."""
    repeats = pd.concat(tables).groupby("policy", sort=False)
    table = repeats.mean(numeric_only=True).assign(needs=repeats["needs"].first())
    for ratio, measure in ("ratio", "bounded_slowdown"), ("wait_ratio", "mean_wait"):
        low, high = f"{ratio}_low", f"{ratio}_high"
        table[ratio] = (table[measure] + TINY) / (table[measure].iloc[0] + TINY)
        table[low] = np.fmin(repeats[low].median(), repeats[ratio].min())
        table[high] = np.fmax(repeats[high].median(), repeats[ratio].max())
    return table


def misfit(schedule: pd.DataFrame, jobs: pd.DataFrame) -> float:
    """The replay's mean wait over the recorded one, each plus a minute so that idle is alike."""
    recorded = recorded_waits(jobs).loc[schedule.index].mean()
    return float((schedule["wait"].mean() + MINUTE) / (recorded + MINUTE))


def within(ratio: float, factor: float) -> bool:
    return 1 / factor <= ratio <= factor


def weekly_waits(jobs: pd.DataFrame, found: list[View]) -> pd.DataFrame:
    """Mean waits in seconds by week of submission: as recorded, and in each view's baseline."""
    rows = found[0].baseline.index
    columns = {"recorded": recorded_waits(jobs).loc[rows]}
    for view in found:
        columns[f"replay, {view.usable:.0%} of the machine"] = view.baseline["wait"]
    week = pd.to_datetime(jobs["submit"].loc[rows] // WEEK * WEEK, unit="s")
    weeks = pd.DataFrame(columns).groupby(week)
    # A handful of jobs is noise.
    return weeks.mean()[weeks.size() >= min(20, weeks.size().median())]
