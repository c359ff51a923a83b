"""A verdict and its reasons, in words."""

from typing import NamedTuple

import pandas as pd

from dcoral.common.units import say_time
from dcoral.features.rules import RULES
from dcoral.scheduler import comparison
from dcoral.scheduler.replay import own_correction
from dcoral.site.accuracy import NETWORK
from dcoral.site.verdict import FEWEST_DAYS, FEWEST_JOBS, Verdict, busy_days


class Answer(NamedTuple):
    headline: str
    details: list[str]


def answer(verdict: Verdict, jobs: pd.DataFrame, accuracy: pd.DataFrame | None, table: pd.DataFrame) -> Answer:
    if verdict == "short":
        size = f"It has {len(jobs):,} finished jobs, submitted on {busy_days(jobs)} of its days."
        need = f"A verdict needs at least {FEWEST_JOBS} jobs and {FEWEST_DAYS} days; a few months are better."
        return Answer("This log is too short to tell whether prediction would help.", [size, need])
    easy, soft = table.loc[comparison.EASY], table.loc[comparison.soft_name(own_correction(jobs))]
    recorded = say_time((jobs["start"] - jobs["submit"]).mean())
    details = [f"The mean wait is {recorded} in the log, and {say_time(easy['mean_wait'])} in a replay of it."]
    if verdict not in ("idle", "unlike"):
        details.append(
            f"Soft walltimes make the replay's mean slowdown {soft['ratio']:.2f} of what it was (95% interval "
            f"{soft['ratio_low']:.2f} to {soft['ratio_high']:.2f}), and its longest wait {soft['max_wait_ratio']:.1f}."
        )
    if jobs["user"].nunique() == 1:
        details.append("All of these jobs are one user's. If others share the machine, the replay cannot speak for it.")
    headline = {
        "idle": "This machine is too idle for prediction to shorten its queue.",
        "unlike": "The replay is too unlike this site to tell whether prediction would help.",
        "try": f"Soft walltimes are worth a trial: in a replay they cut the mean slowdown by {1 - soft['ratio']:.0%}.",
        "harm": "Do not switch soft walltimes on: in a replay they make waiting worse.",
        "no-gain": "Soft walltimes make no clear difference in a replay of this log.",
    }[verdict]
    return Answer(headline, [*details, _about_accuracy(accuracy)])


def _about_accuracy(accuracy: pd.DataFrame | None) -> str:
    if accuracy is None:
        return "The later half of the log spans too few days to compare predictors."
    best, network = accuracy.loc[list(RULES), "accuracy"].idxmax(), accuracy.loc[NETWORK]
    scores = (
        f"the network puts {network['accuracy']:.1%} of jobs in the right class of error, "
        f"and the {best} {accuracy.loc[best, 'accuracy']:.1%}"
    )
    if network["lead_low"] > 0:
        return f"The model predicts better than any simple rule: {scores}."
    return f"A simple rule predicts as well as the model here: {scores}."
