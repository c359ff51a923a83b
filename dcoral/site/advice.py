"""What to run after a verdict, and why there may be none."""

import shlex

from dcoral.common.units import say_time
from dcoral.logs.doubts import OVERFULL
from dcoral.logs.selection import queue_names
from dcoral.scheduler.machine import held_procs, peak_use, recorded_waits, unit, utilisation
from dcoral.scheduler.priority import AGE
from dcoral.site import recorded
from dcoral.site.verdict import (
    FEWEST_DAYS,
    FEWEST_JOBS,
    MOST_LEFT_OUT,
    Case,
    days_covered,
    makes_up_a_queue,
    share_left_out,
)
from dcoral.workload.habits import percent

MOST_ON_GPUS = 0.5  # of the work; with more, the replay should count GPUs and not processors


def why_not(case: Case) -> str:
    """Why the verdict is that the log cannot tell."""
    jobs = case.jobs
    view = case.closest
    if case.verdict.cause == "too-short":
        return (
            f"A verdict needs {FEWEST_JOBS} finished jobs and {FEWEST_DAYS} days. "
            f"Finished jobs here: {len(jobs):,}; days covered: {days_covered(jobs)}."
        )
    if case.verdict.cause == "no-recorded-waits":
        return "Its jobs seem to start as they are submitted, so no replay can be checked."
    left_out = share_left_out(jobs, view)
    if left_out > MOST_LEFT_OUT:
        return f"Jobs with {percent(left_out)} of the work are wider than the machine."
    elsewhere = f" Jobs wait for something other than {unit(jobs)}, such as limits or a partition."
    if makes_up_a_queue(jobs, view):
        share = percent(view.usable)
        return f"A replay has the site's waits only on {share} of the machine.{elsewhere}"
    why = (
        f"No replay matches the site. The average wait is {say_time(recorded_waits(jobs).mean())} "
        f"in the log, and {say_time(view.baseline['wait'].mean())} in a replay on "
        f"{view.baseline.attrs['machine_procs']:,} {unit(jobs)}."
    )
    if utilisation(jobs, view.machine) < 0.5 and view.misfit < 1:
        why += elsewhere
    return why


def next_step(case: Case) -> tuple[str, str]:
    """What to do, and the command for it, which may be empty."""
    cause = case.verdict.cause
    again = _report(case) + _queues(case)
    if cause == "no-queue":
        return "Nothing to switch on. Run this again if a queue builds up.", ""
    if cause == "too-short":
        return "Export more jobs. A few months are best:", again
    if cause == "no-recorded-waits":
        return "Export the log again with both submit and start times:", again
    if uncounted_gpu_share(case) > MOST_ON_GPUS:
        return "Replay the GPUs, with their number for N:", f"{again} --resource gpus --procs N"
    if cause == "gain":
        return _how_to_try(case)
    if cause != "no-fit":
        return _one_queue(case) or ("Nothing to switch on.", "")
    view = case.closest
    if makes_up_a_queue(case.jobs, view):
        advice = "If these jobs have only a part of the machine, give the size of that part:"
        return _one_queue(case) or (advice, f"{again} --procs N")
    peak = peak_use(case.jobs)
    plausible = 0.5 * view.machine < peak < OVERFULL * view.machine
    if share_left_out(case.jobs, view) > MOST_LEFT_OUT or not plausible:
        advice = f"The log has at most {peak:,} {unit(case.jobs)} in use. Give the machine's size:"
        return advice, f"{again} --procs {peak}"
    advice = "If the log lacks some of the machine's jobs, export them all, and give its size:"
    return _one_queue(case) or (advice, f"{again} --procs N")


def uncounted_gpu_share(case: Case) -> float:
    """The share of the work that holds GPUs, if the replay counts processors; or else 0."""
    jobs = case.jobs
    if "gpus" not in jobs or unit(jobs) == "GPUs":
        return 0
    work = jobs["runtime"] * held_procs(jobs)
    return work[jobs["gpus"] > 0].sum() / work.sum()


def _how_to_try(case: Case) -> tuple[str, str]:
    options = f"--head-start rule --head-start-hours {case.hours:g}{_queues(case)}"
    if "pbs" in case.jobs.attrs.get("format", "").lower():
        return "This prints commands for PBS, and changes nothing:", f"dcoral steer LOG {options}"
    advice = "On Slurm, this shows the head starts, and changes nothing until you add --apply:"
    return advice, f"dcoral steer {options}"


def _one_queue(case: Case) -> tuple[str, str] | None:
    """The report on the queue with the most waiting, if that is not the whole log."""
    jobs = case.jobs
    table = recorded.by_queue(jobs).query("jobs >= @FEWEST_JOBS")
    if len(case.queues) == 1 or table.empty or table["jobs"].iloc[0] == len(jobs):
        return None
    queue = table.index[0]
    size = min(peak_use(jobs[queue_names(jobs) == queue]), case.closest.machine)
    advice = "If queues have their own nodes, look at one at a time. This has the most waiting:"
    return advice, f"{_report(case)}{_option('queue', queue)} --procs {size}"


def _report(case: Case) -> str:
    command = "dcoral report LOG -o report.html"
    if case.priority != AGE:
        command += _option("priority", case.priority.name)
    if unit(case.jobs) == "GPUs":
        command += " --resource gpus"
    return command


def _queues(case: Case) -> str:
    return "".join(_option("queue", name) for name in case.queues)


def _option(flag: str, value: object) -> str:
    """An option that is safe to paste into a shell."""
    return f" --{flag} {shlex.quote(str(value)) if str(value).isprintable() else 'NAME'}"
