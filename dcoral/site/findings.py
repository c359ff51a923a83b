"""What a report measures on a site's log."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from dcoral.logs.table import finished
from dcoral.scheduler import machine, waits
from dcoral.scheduler.comparison import (
    BY_NETWORK,
    BY_REQUEST,
    BY_TRUTH,
    HEAD_STARTS,
    each_warning_once,
)
from dcoral.scheduler.fitting import View, views
from dcoral.scheduler.priority import AGE, FAIR_SHARE, Priority, read_priority
from dcoral.scheduler.replay import from_slurm
from dcoral.site import tables
from dcoral.site.verdict import Case, judge
from dcoral.site.wording import UNDER_ANY_ORDER, Answer, answer

if TYPE_CHECKING:
    from dcoral.site.accuracy import Models

SLURM_RESERVATIONS = 500  # its default bf_max_job_test


class Findings(NamedTuple):
    """The result of `examine`."""

    case: Case
    answer: Answer
    under_fair_share: Case | None  # unless a priority was given
    models: "Models | None"  # None in the light install
    n_unfinished: int

    def __getattr__(self, name: str) -> Any:
        """The parts of the case and of the models, such as `verdict`, `views` and `accuracy`."""
        return getattr(self.case if name in Case._fields else self.models, name)

    def replays(self) -> pd.DataFrame:
        """The figures behind the verdict as text, by order of the queue and usable share."""
        cases = filter(None, [self.case, self.under_fair_share])
        return pd.concat(
            {
                (case.priority.name, f"{view.usable:.0%} usable"): tables.policies(view.table)
                for case in cases
                for view in case.views
            }
        )

    def as_dict(self) -> dict[str, Any]:
        """What `dcoral report --json` prints. Times are in seconds, and it names no user."""
        case = self.case
        jobs, view = case.jobs, case.closest
        recorded = machine.recorded_waits(jobs)
        bands = waits.who_pays(view.steered, view.baseline)
        result = {
            "verdict": case.verdict.name,
            "cause": case.verdict.cause,
            "priority": case.priority.name,
            "resource": view.baseline.attrs["resource"],
            "reservations": view.baseline.attrs["reservations"],
            "reason": self.answer.reason,
            "details": self.answer.details,
            "next_command": self.answer.command or None,
            "jobs": len(jobs),
            "queues": list(case.queues),
            "machine_procs": view.machine,
            "utilisation": machine.utilisation(jobs, view.machine),
            "recorded_mean_wait": recorded.mean(),
            "recorded_median_wait": recorded.median(),
            "head_start_hours": view.hours,
            "views": list(map(_view_as_dict, case.views)),
            "who_pays": bands.reset_index().to_dict("records"),
        }
        if other := self.under_fair_share:
            result["verdict_under_fair_share"] = other.verdict.name
            result["views_under_fair_share"] = list(map(_view_as_dict, other.views))
        return result


def _view_as_dict(view: View) -> dict[str, Any]:
    # Under three days of jobs have no intervals, and pandas writes their NaN as null.
    return {"usable": view.usable, "policies": json.loads(view.table.to_json(orient="index"))}


def silent(stage: str) -> None:
    """Show no progress."""


@each_warning_once()
def examine(
    jobs: pd.DataFrame,
    procs: int | None = None,
    steps: int = 600,
    trees: int = 100,
    *,
    queues: Sequence[str] = (),
    reservations: int | str | None = None,
    priority: str | Path | Priority | None = None,
    resource: str = "procs",
    progress: Callable[[str], None] = silent,
) -> Findings:
    """Judge whether head starts would shorten a site's waits, and score predictors on its log.

    Parameters
    ----------
    jobs : DataFrame
        As `dcoral.read_log` returns them. They may include unfinished jobs.
    procs, reservations, resource
        As in `dcoral.replay`. If the log or `priority` is Slurm's, `reservations` is by default
        500, as Slurm has it; otherwise it is 1.
    steps, trees : int
        How long DCORAL and XGB train. The verdict does not depend on them.
    queues : sequence of str
        The queues that the jobs were selected from, if any.
    priority : "age", "fair-share", or the path of a Slurm configuration
        What orders the queue. By default the verdict is for age, and fair share is judged too.
    progress : callable
        Is told the name of each stage.

    Returns
    -------
    Findings
        For `write_report`. ``verdict.name`` is "try", "no-gain", "harm" or "cannot-tell", and
        ``answer`` says it in words: a ``headline``, ``points`` by heading, and the next
        ``command``. ``replays()`` gives the figures as a table, and ``as_dict()`` as JSON would.
    """
    order = read_priority(AGE if priority is None else priority)
    measured = machine.measured_in(jobs, resource)
    done = measured[finished(measured)]
    if done.empty:
        raise ValueError("the log has no finished job to report on")
    # A header speaks for all queues together.
    guessed = procs is None and bool(queues or not measured.attrs.get("machine_procs"))
    size = machine.peak_use(measured) if guessed else machine.machine_size(measured, procs)
    if reservations is None:
        is_slurm = from_slurm(jobs) or order not in (AGE, FAIR_SHARE)
        reservations = SLURM_RESERVATIONS if is_slurm else 1

    def case(order: Priority) -> Case:
        progress(f"{order.name}: replaying, and fitting a replay to the recorded waits")
        found = views(done, size, reservations=reservations, priority=order)
        return Case(done, found, judge(done, found, order), order, queues, guessed)

    main = case(order)
    other = None
    if priority is None:
        same = main.verdict.cause in UNDER_ANY_ORDER
        other = main._replace(views=[]) if same else case(FAIR_SHARE)

    choices = {name: HEAD_STARTS[name] for name in (BY_REQUEST, BY_NETWORK, BY_TRUTH)}
    models = predictions = None
    try:
        from dcoral.site.accuracy import try_models

        progress(f"predicting the runtimes of {len(jobs):,} jobs")
        models = try_models(jobs, steps, trees)
        choices["soft walltimes"] = {"estimate": "soft-walltime"}
        predictions = models.predictions.loc[done.index]
    except ModuleNotFoundError:  # the light install
        del choices[BY_NETWORK]
    progress("replaying the other choices")
    main.closest.add(choices, predictions)
    return Findings(main, answer(main, other), other, models, len(measured) - len(done))
