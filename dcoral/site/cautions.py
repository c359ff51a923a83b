"""Where the log itself, or a stricter scheduler, speaks against the replay behind a verdict."""

import warnings
from collections.abc import Callable

from dcoral.logs.doubts import OVERFULL
from dcoral.scheduler.comparison import BY_RULE, JUDGED, compare, schedules
from dcoral.scheduler.fitting import silent
from dcoral.scheduler.machine import peak_use, recorded_waits, unit
from dcoral.scheduler.priority import AGE, FEWEST_POINTS
from dcoral.site.advice import MOST_ON_GPUS, uncounted_gpu_share
from dcoral.site.verdict import Case, clearly_better, days_covered
from dcoral.site.wording import SHORT, slowdown_change
from dcoral.workload.habits import percent

SLURM_RESERVATIONS = 500  # its default bf_max_job_test
FEW_DAYS = 28  # with less, one burst of jobs can decide an interval
FEW_JOBS, MOST_WAITING = 10, 1 / 3  # the share of all waiting that so few jobs may hold
MOST_JOBS = 50_000  # the latest, for the slow replay with that many


def cautions(case: Case, progress: Callable[[str], None] = silent) -> list[str]:
    """A sentence or two for each reason to doubt the verdict."""
    said = [_gpus(case), _size(case), _priority(case)]
    if case.verdict.name == "try":
        said += [_few_stuck(case), _already_ahead(case)]
        if (days := days_covered(case.jobs)) < FEW_DAYS:
            said.append(f"The log has only {days} days, so the gain is less sure than it looks.")
        is_slurm = "sacct" in case.jobs.attrs.get("format", "")
        if is_slurm and case.closest.baseline.attrs["reservations"] == 1:
            progress(f"replaying with {SLURM_RESERVATIONS} reservations")
            said.append(_under_slurm(case))
    return list(filter(None, said))


def _gpus(case: Case) -> str | None:
    share = uncounted_gpu_share(case)
    if share <= MOST_ON_GPUS:
        return None
    return (
        f"Jobs with GPUs do {percent(share)} of the work here, and this replay counts processors. "
        "Add --resource gpus, and give the number of GPUs as --procs."
    )


def _size(case: Case) -> str | None:
    size = f"{case.closest.machine:,} {unit(case.jobs)}"
    if case.size_guessed:
        return f"The machine's size is a guess: {size}, the most seen in use. Give it with --procs."
    peak = peak_use(case.jobs)
    if peak > OVERFULL * case.closest.machine:
        return f"The machine is said to have {size}, but the log has {peak:,} in use at once."
    return None


def _priority(case: Case) -> str:
    priority = case.priority
    said = []
    if priority.left_out:
        said.append(f"The replay leaves out {', '.join(priority.left_out)}.")
    if priority.by_arrival and priority != AGE:
        said.append(
            f"In {priority.name} no weight is in force, so jobs go by arrival. To carry head "
            "starts, Slurm first needs PriorityType=priority/multifactor and a PriorityWeightAge."
        )
    if not priority.by_arrival and priority.worth(case.hours) < FEWEST_POINTS:
        said.append(f"PriorityWeightAge={priority.age} is too small to carry a head start.")
    return " ".join(said)


def _few_stuck(case: Case) -> str | None:
    """The fit follows the mean wait, so a few stuck jobs can make it invent a queue."""
    waits = recorded_waits(case.jobs)
    share = waits.nlargest(FEW_JOBS).sum() / waits.sum()
    if case.closest.usable >= 1 or share <= MOST_WAITING:
        return None
    return (
        f"{FEW_JOBS} jobs hold {percent(share)} of all the waiting in the log. If they waited for "
        f"something other than {unit(case.jobs)}, the replay's queue and its gain are overstated."
    )


def _already_ahead(case: Case) -> str | None:
    """Whether short jobs wait, in the log, more as they do with head starts than without."""
    view = case.closest
    short = view.baseline["runtime"] <= SHORT
    waits = (
        recorded_waits(case.jobs).loc[short.index],
        view.baseline["wait"],
        view.replayed[BY_RULE]["wait"],
    )
    recorded, before, after = (wait[short].mean() / max(wait.mean(), 1) for wait in waits)
    if after < before and recorded < (before + after) / 2:
        return (
            "This site already favours short jobs, so expect less. In the log they wait "
            f"{percent(recorded)} as long as the average job; in the replay, {percent(before)}."
        )
    return None


def _under_slurm(case: Case) -> str | None:
    view = case.closest
    with warnings.catch_warnings(action="ignore"):  # the first replay has given them all
        replayed = schedules(
            case.jobs.tail(MOST_JOBS),
            None,
            view.machine,
            JUDGED,
            held=True,
            usable=view.usable,
            priority=case.priority,
            reservations=SLURM_RESERVATIONS,
        )
    strict = view._replace(table=compare(replayed, JUDGED))
    if clearly_better(strict):
        return None
    return (
        f"If the scheduler reserves for {SLURM_RESERVATIONS} waiting jobs, as Slurm may, there is "
        f"no clear gain: the slowdown becomes {slowdown_change(strict)}."
    )
