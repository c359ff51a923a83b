"""What a report measures on a site's log."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from dcoral.history.calibration import score_soft_walltime
from dcoral.history.network import HistoryNetwork
from dcoral.history.predict import predict
from dcoral.logs.table import finished
from dcoral.scheduler import comparison, waits
from dcoral.scheduler.comparison import BY_RULE, BY_TRUTH
from dcoral.scheduler.fitting import View, silent, views
from dcoral.scheduler.machine import machine_size, peak_use, recorded_waits, utilisation
from dcoral.scheduler.replay import own_correction
from dcoral.site.accuracy import accuracies
from dcoral.site.cautions import cautions
from dcoral.site.verdict import Verdict, judge, too_short
from dcoral.site.wording import Answer, answer


class Findings(NamedTuple):
    jobs: pd.DataFrame  # the finished ones
    n_unfinished: int
    answer: Answer
    accuracy: pd.DataFrame | None  # None if the log is too short
    soft_walltime: pd.Series
    soft_scores: dict[str, float]
    replayed: dict[str, pd.DataFrame]  # this and `policies` are those of the last view
    policies: pd.DataFrame
    seen: list[str]  # the shipped network's training logs that this one overlaps
    size_guessed: bool  # whether the machine's size is only the peak use seen
    verdict: Verdict
    views: list[View]  # the whole machine, then any fitted share of it
    queues: Sequence[str]

    @property
    def machine(self) -> int:
        return self.views[0].baseline.attrs["machine_procs"]

    def as_dict(self) -> dict[str, Any]:
        """What `dcoral report --json` prints. Times are in seconds, and it names no user."""
        recorded, last = recorded_waits(self.jobs), self.views[-1]
        return {
            "verdict": self.verdict.name,
            "cause": self.verdict.cause,
            "reason": f"{self.answer.headline} {self.answer.points.get('Why') or self.answer.points['Gain']}",
            "details": self.answer.details,
            "next_command": self.answer.command or None,
            "jobs": len(self.jobs),
            "queues": list(self.queues),
            "machine_procs": self.machine,
            "utilisation": utilisation(self.jobs, self.machine),
            "recorded_mean_wait": recorded.mean(),
            "recorded_median_wait": recorded.median(),
            "head_start_hours": self.replayed[BY_RULE].attrs["head_start_hours"],
            "views": [
                {"usable": view.usable, "policies": view.table.to_dict("index")}
                for view in self.views
            ],
            "who_pays": waits.who_pays(last.replayed[BY_RULE], last.baseline)
            .reset_index()
            .to_dict("records"),
        }


def examine(
    jobs: pd.DataFrame,
    procs: int | None = None,
    steps: int = 600,
    trees: int = 100,
    *,
    queues: Sequence[str] = (),
    reservations: int | str = 1,
    progress: Callable[[str], None] = silent,
) -> Findings:
    """Replay the log with head starts, and score its predictors.

    `jobs` may include unfinished jobs. `steps` and `trees` are DCORAL's and XGB's training. `queues` names those
    that the jobs were selected from, if any, and `progress` is told of each stage.
    """
    done = finished(jobs)
    if not done.any():
        raise ValueError("the log has no finished job to report on")
    guessed = procs is None and bool(
        queues or not jobs.attrs.get("machine_procs")
    )  # a header speaks for all queues
    machine = peak_use(jobs) if guessed and queues else machine_size(jobs, procs, held=True)
    progress(f"predicting the runtimes of {len(jobs):,} jobs")
    predictions = predict(jobs, HistoryNetwork.pretrained(unseen=jobs))
    found = views(jobs, predictions, machine, _policies(jobs), reservations, progress)
    verdict, soft = judge(jobs, found), predictions["soft_walltime"]
    doubts = cautions(verdict, jobs[done], found, guessed, progress)
    progress("comparing predictors")
    return Findings(
        jobs[done],
        int((~done).sum()),
        answer(verdict, jobs[done], found, queues, doubts),
        None if too_short(jobs[done]) else accuracies(jobs, predictions, steps, trees),
        soft[done],
        score_soft_walltime(jobs, soft.to_numpy()),
        found[-1].replayed,
        found[-1].table,
        HistoryNetwork.pretrained().has_seen(jobs),
        guessed,
        verdict,
        found,
        queues,
    )


def _policies(jobs: pd.DataFrame) -> dict[str, comparison.Policy]:
    soft, policies = comparison.soft_name(own_correction(jobs)), dict(comparison.HEAD_STARTS)
    foresight = policies.pop(BY_TRUTH)
    return policies | {soft: comparison.POLICIES[soft], BY_TRUTH: foresight}
