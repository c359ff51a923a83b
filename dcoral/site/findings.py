"""What a report measures on a site's log."""

import json
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from dcoral.logs.table import finished
from dcoral.scheduler import comparison, machine, waits
from dcoral.scheduler.comparison import BY_NETWORK, BY_RULE, BY_TRUTH
from dcoral.scheduler.fitting import View, silent, views
from dcoral.scheduler.priority import AGE, FAIR_SHARE, Priority, read_priority
from dcoral.scheduler.replay import own_correction
from dcoral.site import tables
from dcoral.site.cautions import cautions
from dcoral.site.verdict import Case, judge
from dcoral.site.wording import UNDER_ANY_ORDER, Answer, answer

if TYPE_CHECKING:
    from dcoral.site.accuracy import Models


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

    @property
    def machine(self) -> int:
        return self.case.closest.machine

    @property
    def policies(self) -> pd.DataFrame:
        return self.case.closest.table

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
        jobs = self.case.jobs
        view = self.case.closest
        recorded = machine.recorded_waits(jobs)
        bands = waits.who_pays(view.replayed[BY_RULE], view.baseline)
        result = {
            "verdict": self.case.verdict.name,
            "cause": self.case.verdict.cause,
            "priority": self.case.priority.name,
            "resource": view.baseline.attrs["resource"],
            "reason": self.answer.reason,
            "details": self.answer.details,
            "next_command": self.answer.command or None,
            "jobs": len(jobs),
            "queues": list(self.case.queues),
            "machine_procs": view.machine,
            "utilisation": machine.utilisation(jobs, view.machine),
            "recorded_mean_wait": recorded.mean(),
            "recorded_median_wait": recorded.median(),
            "head_start_hours": self.case.hours,
            "views": list(map(_view_as_dict, self.case.views)),
            "who_pays": bands.reset_index().to_dict("records"),
        }
        if other := self.under_fair_share:
            result["verdict_under_fair_share"] = other.verdict.name
            result["views_under_fair_share"] = list(map(_view_as_dict, other.views))
        return result


def _view_as_dict(view: View) -> dict[str, Any]:
    # One day of jobs has no intervals, and pandas writes their NaN as null.
    return {"usable": view.usable, "policies": json.loads(view.table.to_json(orient="index"))}


def examine(
    jobs: pd.DataFrame,
    procs: int | None = None,
    steps: int = 600,
    trees: int = 100,
    *,
    queues: Sequence[str] = (),
    reservations: int | str = 1,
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
        As in `dcoral.replay`.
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
    size = procs
    if procs is None and queues:  # a header speaks for all queues together
        size = machine.peak_use(measured)
    size = machine.machine_size(measured, size, held=True)
    guessed = procs is None and bool(queues or not measured.attrs.get("machine_procs"))

    try:
        from dcoral.site.accuracy import try_models

        progress(f"predicting the runtimes of {len(jobs):,} jobs")
        models = try_models(jobs, steps, trees)
    except ModuleNotFoundError:  # the light install
        models = None

    def case(order: Priority, policies: dict[str, comparison.Policy]) -> Case:
        predictions = models.predictions if models else None
        settings = {"reservations": reservations, "priority": order}
        found = views(measured, predictions, size, policies, progress, **settings)
        return Case(done, found, judge(done, found), order, queues, guessed)

    main = case(order, _policies(jobs, models is not None))
    other = None
    if priority is None and main.verdict.cause in UNDER_ANY_ORDER:
        other = main._replace(priority=FAIR_SHARE, views=[])
    elif priority is None:
        with warnings.catch_warnings(action="ignore"):  # the first replay has given them all
            other = case(FAIR_SHARE, comparison.JUDGED)
    words = answer(main, other, cautions(main, progress))
    return Findings(main, words, other, models, len(measured) - len(done))


def _policies(jobs: pd.DataFrame, with_network: bool) -> dict[str, comparison.Policy]:
    """Every head start and soft walltimes, as far as the install allows; hindsight comes last."""
    policies = dict(comparison.HEAD_STARTS)
    hindsight = policies.pop(BY_TRUTH)
    if with_network:
        soft = comparison.soft_name(own_correction(jobs))
        policies[soft] = comparison.POLICIES[soft]
    else:
        del policies[BY_NETWORK]
    return policies | {BY_TRUTH: hindsight}
