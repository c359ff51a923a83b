"""Replays that can stand for a site, since they are as busy as it was.

A replay has no downtime, limits or partitions, so it waits less than the site did. One fitted
number, the share of the machine that can be used, makes its mean wait right, but not each week's.
"""

from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.units import HOUR, MINUTE
from dcoral.logs.doubts import OVERFULL
from dcoral.scheduler.comparison import (
    BY_RULE,
    HEAD_STARTS,
    JITTER,
    NO_HEAD_START,
    Policies,
    averaged,
    compare,
    repeated,
    stacked,
)
from dcoral.scheduler.machine import held_procs, peak_use, recorded_waits, utilisation
from dcoral.scheduler.replay import replay
from dcoral.workload.habits import weeks

# The shares of the machine that are searched. Above 1, the real scheduler packs jobs better.
LEAST_SHARE, MOST_SHARE = 0.25, 1.25
NEAR = 2  # the largest factor between a replay's figure and the log's that counts as a fit
HARDLY_ANY = 0.001  # of the jobs
JUDGED = {name: HEAD_STARTS[name] for name in (NO_HEAD_START, BY_RULE)}  # all that a verdict needs


class View:
    """A log replayed repeatedly on one share of its `machine`, without head starts and with.

    `baseline` and `steered` have each job's mean wait, and `table` is `compare`'s. `kept_waiting`
    has the shares of jobs, in the log and in the baseline, that wait over an hour.
    """

    def __init__(self, jobs: pd.DataFrame, machine: int, **settings: Any) -> None:
        self.jobs, self.settings = jobs, settings
        self.replayed = repeated(jobs, JUDGED, **settings)
        self.table = compare(self.replayed)
        self.baseline, self.steered = map(averaged, self.replayed.values())
        self.machine = machine
        self.hours = self.steered.attrs["head_start_hours"]  # the longest head start
        self.usable = self.baseline.attrs["machine_procs"] / machine
        self.misfit = misfit(self.baseline, jobs)
        recorded = recorded_waits(jobs).loc[self.baseline.index]
        simulated = stacked(self.replayed[NO_HEAD_START])
        self.kept_waiting = [np.mean(waits > HOUR) for waits in (recorded, simulated)]
        # A few held jobs can set the mean, so the replay must keep as many jobs waiting, too.
        in_log, in_replay = np.add(self.kept_waiting, HARDLY_ANY)
        alike = within(self.misfit) and within(in_replay / in_log)
        # Nor may it take away most of the machine, with processors that the log shows in use.
        made_up = self.usable < 0.5 and peak_use(jobs) > 1.25 * self.usable * machine
        self.fits = alike and not made_up

    def add(self, policies: Policies, predictions: pd.DataFrame | None) -> None:
        """Replay further policies in the same way."""
        self.replayed |= repeated(self.jobs, policies, predictions=predictions, **self.settings)
        self.table = compare(self.replayed)


def views(jobs: pd.DataFrame, procs: int, **settings: Any) -> list[View]:
    """The view on the whole machine; then that on the fitted share, if it is more like the site.

    `settings` are further arguments of `replay`. A job that is under 5% too wide is cut to fit, so
    that a size which is a little off does not drop the largest jobs.
    """
    widths = held_procs(jobs)
    widest = int(widths[widths <= OVERFULL * procs].max(initial=procs))
    settings |= {"procs": widest, "held": True}
    whole = View(jobs, procs, usable=procs / widest, **settings)
    usable = fit_usable(jobs, procs, **settings)
    if round(usable * widest) == procs:
        return [whole]
    fitted = View(jobs, procs, usable=usable, **settings)
    # The search saw single replays. It is their repeats that must fit.
    closer = abs(np.log(fitted.misfit)) < abs(np.log(whole.misfit))
    return [whole, fitted] if fitted.fits and (closer or not whole.fits) else [whole]


def fit_usable(jobs: pd.DataFrame, machine: int, procs: int, **settings: Any) -> float:
    """The share of `procs` on which a replay's mean wait is nearest the recorded one.

    The size is found to within 2%, one binary digit at a time. So the sizes tried follow from the
    log alone, and a small change in the stated size of the `machine` does not move the fit.
    """
    # On less than the utilisation, the waits would only be a backlog.
    least = machine * max(LEAST_SHARE, utilisation(jobs, machine))
    too_small = 0
    digit = 2 ** int(np.log2(MOST_SHARE * machine))
    errors = {}
    while digit >= max(1, too_small * JITTER):
        size = too_small + digit
        digit //= 2
        if size < least:
            too_small = size
        elif size <= MOST_SHARE * machine:
            schedule = replay(jobs, procs=procs, usable=size / procs, **settings)
            errors[size] = np.log(misfit(schedule, jobs))
            if errors[size] > 0:
                too_small = size
    return min(errors, key=lambda size: abs(errors[size]), default=machine) / procs


def misfit(schedule: pd.DataFrame, jobs: pd.DataFrame) -> float:
    """The replay's mean wait over the recorded one, each plus a minute so that idle is alike."""
    recorded = recorded_waits(jobs).loc[schedule.index].mean()
    return (schedule["wait"].mean() + MINUTE) / (recorded + MINUTE)


def within(ratio: float) -> bool:
    return 1 / NEAR <= ratio <= NEAR


def weekly_waits(jobs: pd.DataFrame, found: list[View]) -> pd.DataFrame:
    """Mean waits in seconds by week of submission: as recorded, and in each view's baseline."""
    jobs = jobs.loc[found[0].baseline.index]
    columns = {"recorded": recorded_waits(jobs)}
    for view in found:
        columns[f"replay, {view.usable:.0%} of the machine"] = view.baseline["wait"]
    return pd.DataFrame(columns).groupby(weeks(jobs).to_numpy()).mean()
