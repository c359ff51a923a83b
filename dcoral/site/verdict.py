"""What may honestly be concluded from the replay of a site's log."""

from typing import Literal

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval
from dcoral.common.units import DAY
from dcoral.logs.clock import local_time
from dcoral.scheduler import comparison, waits
from dcoral.scheduler.replay import own_correction

FEWEST_JOBS, FEWEST_DAYS = 500, 7
IDLE_WAIT = 60  # seconds of mean simulated wait, below which there is no queue to shorten
UNLIKE = 3  # simulated and recorded mean waits that differ by this factor describe different machines
Verdict = Literal["short", "idle", "unlike", "try", "harm", "no-gain"]


def busy_days(jobs: pd.DataFrame) -> int:
    return len(np.unique(local_time(jobs) // DAY))


def too_short(jobs: pd.DataFrame) -> bool:
    return len(jobs) < FEWEST_JOBS or busy_days(jobs) < FEWEST_DAYS


def judge(jobs: pd.DataFrame, replayed: dict[str, pd.DataFrame], table: pd.DataFrame) -> Verdict:
    """Whether to switch soft walltimes on."""
    if too_short(jobs):
        return "short"
    soft, easy = comparison.soft_name(own_correction(jobs)), replayed[comparison.EASY]
    simulated, recorded = easy["wait"].mean(), (jobs["start"] - jobs["submit"]).mean()
    if simulated < IDLE_WAIT and recorded < UNLIKE * IDLE_WAIT:
        return "idle"
    if not recorded / UNLIKE <= simulated <= recorded * UNLIKE:
        return "unlike"
    least_wait_ratio, _ = interval(waits.resampled_ratio(replayed[soft], easy, "wait"))
    if table.loc[soft, "ratio_low"] > 1 or least_wait_ratio > 1:
        return "harm"
    return "try" if table.loc[soft, "ratio_high"] < 1 else "no-gain"
