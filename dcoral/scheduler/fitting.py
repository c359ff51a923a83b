"""Making a replay as busy as the site was, by fitting the share of the machine that can be used."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.units import MINUTE, WEEK
from dcoral.scheduler.comparison import Policy, compare, schedules
from dcoral.scheduler.machine import recorded_waits, utilisation
from dcoral.scheduler.replay import replay

SHARES = (
    0.25,
    1.25,
)  # the range searched; above 1, the real scheduler packs better than the replay's
CLOSE, NEAR = (
    1.25,
    2,
)  # factors between mean waits: one that needs no closer fit, and the most that counts as a fit
MOST_TRIES = 8


class View(NamedTuple):
    """Some policies, replayed on one size of machine. The first is the baseline."""

    replayed: dict[str, pd.DataFrame]
    table: pd.DataFrame  # `compare`'s
    misfit: float

    @property
    def baseline(self) -> pd.DataFrame:
        return next(iter(self.replayed.values()))

    @property
    def usable(self) -> float:
        return self.baseline.attrs["usable"]

    @property
    def machine(self) -> float:
        """The whole machine's processors, to within the rounding of the share."""
        return self.baseline.attrs["machine_procs"] / self.usable


def silent(stage: str) -> None:
    """Show no progress."""


def views(
    jobs: pd.DataFrame,
    predictions: pd.DataFrame | None,
    procs: int,
    policies: dict[str, Policy],
    reservations: int | str = 1,
    progress: Callable[[str], None] = silent,
) -> list[View]:
    """On the whole machine; and then, if that is far from the recorded waits and a share of it is near, on that."""
    settings: dict[str, Any] = {"procs": procs, "held": True, "reservations": reservations}
    first, *others = policies
    progress("fitting a replay to the recorded waits")
    whole, found = replay(jobs, **settings), []
    with warnings.catch_warnings(action="ignore"):  # the first replay has given them all
        fitted = fit_usable(jobs, whole, **settings)
        for baseline in (
            [whole, fitted]
            if fitted is not whole and within(misfit(fitted, jobs), NEAR)
            else [whole]
        ):
            replayed, usable = {first: baseline}, baseline.attrs["usable"]
            for name in others:
                progress(f"replaying on {usable:.0%} of the machine: {name}")
                replayed |= schedules(
                    jobs, predictions, policies={name: policies[name]}, usable=usable, **settings
                )
            found.append(View(replayed, compare(replayed, policies), misfit(baseline, jobs)))
    return found


def fit_usable(jobs: pd.DataFrame, whole: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """By bisection, the replay whose mean wait is nearest the recorded one. `whole` is that of the whole machine."""
    tried = [whole]
    low, high = (SHARES[0], 1.0) if misfit(whole, jobs) < 1 else (1.0, SHARES[1])
    low = max(
        low, utilisation(jobs, whole.attrs["machine_procs"])
    )  # on less, the waits would only be a backlog
    while low < high and len(tried) <= MOST_TRIES and not within(misfit(tried[-1], jobs), CLOSE):
        usable = round((low + high) / 2, 3)
        tried.append(replay(jobs, usable=usable, **settings))
        low, high = (low, usable) if misfit(tried[-1], jobs) < 1 else (usable, high)
    return min(tried, key=lambda schedule: abs(np.log(misfit(schedule, jobs))))


def misfit(schedule: pd.DataFrame, jobs: pd.DataFrame) -> float:
    """The replay's mean wait over the recorded one. A minute added to each makes two idle machines alike."""
    return float(
        (schedule["wait"].mean() + MINUTE)
        / (recorded_waits(jobs).loc[schedule.index].mean() + MINUTE)
    )


def within(ratio: float, factor: float) -> bool:
    return 1 / factor <= ratio <= factor


def weekly_waits(jobs: pd.DataFrame, found: list[View]) -> pd.DataFrame:
    """Mean waits in seconds by week of submission: as recorded, and in each view's baseline."""
    rows = found[0].baseline.index
    columns = {"recorded": recorded_waits(jobs).loc[rows]}
    columns |= {
        f"replay, {view.usable:.0%} of the machine": view.baseline["wait"] for view in found
    }
    weeks = pd.DataFrame(columns).groupby(
        pd.to_datetime(jobs["submit"].loc[rows] // WEEK * WEEK, unit="s")
    )
    return weeks.mean()[
        weeks.size() >= min(20, weeks.size().median())
    ]  # a handful of jobs is noise
