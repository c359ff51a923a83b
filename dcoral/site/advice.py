"""What an administrator should do after a verdict, and the command for it."""

import shlex

from dcoral.logs.doubts import OVERFULL
from dcoral.logs.selection import queue_names
from dcoral.scheduler.machine import peak_use, unit
from dcoral.scheduler.priority import AGE
from dcoral.site.tables import by_queue
from dcoral.site.verdict import FEWEST_JOBS, Case

# The causes whose remedy is another report, with any options to add to this one's.
REMEDIES = {
    "too-short": ("Export more jobs. A few months are best:", ""),
    "no-recorded-waits": ("Export the log again with both submit and start times:", ""),
    "gpus": ('Set resource to "gpus", and procs to their number:', " --resource gpus --procs N"),
    "weights": (
        "In the file given as priority, delete any weight that is the same for all of these jobs, "
        "or try a higher PriorityWeightAge:",
        "",
    ),
}


def next_step(case: Case) -> tuple[str, str]:
    """What to do, and the command for it, which may be empty."""
    cause = case.verdict.cause
    again = _report(case) + _queues(case)
    if cause in REMEDIES:
        advice, options = REMEDIES[cause]
        return advice, again + options
    if cause == "no-queue":
        return "Nothing to switch on. Run this again if a queue builds up.", ""
    if cause == "gain":
        return _how_to_try(case)
    if cause != "no-fit":
        return _one_queue(case) or ("Nothing to switch on.", "")
    peak = peak_use(case.jobs)
    if not 0.5 < peak / case.closest.machine < OVERFULL:  # as when jobs are too wide
        advice = f"The log has at most {peak:,} {unit(case.jobs)} in use. Give the size as procs:"
        return advice, f"{again} --procs {peak}"
    advice = (
        "If the log lacks some of the machine's jobs, export them all. "
        "If these jobs have only a part of the machine, give its size as procs:"
    )
    return _one_queue(case) or (advice, f"{again} --procs N")


def _how_to_try(case: Case) -> tuple[str, str]:
    options = f"--head-start rule --head-start-hours {case.closest.hours:g}{_queues(case)}"
    if "PBS" in case.jobs.attrs.get("format", ""):
        return "This prints commands for PBS, and changes nothing:", f"dcoral steer LOG {options}"
    advice = "On Slurm, this shows the head starts, and changes nothing until you add --apply:"
    if case.priority.by_arrival and case.priority != AGE:
        advice = f"Set PriorityType=priority/multifactor and a PriorityWeightAge first. {advice}"
    return advice, f"dcoral steer {options}"


def _one_queue(case: Case) -> tuple[str, str] | None:
    """The report on the queue with the most waiting, if that is not the whole log."""
    jobs = case.jobs
    table = by_queue(jobs)
    table = table[table["jobs"] >= FEWEST_JOBS]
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
