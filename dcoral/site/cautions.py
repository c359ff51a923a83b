"""Where the log itself, or a stricter scheduler, speaks against the replay behind a verdict."""

import warnings
from collections.abc import Callable

import pandas as pd

from dcoral.logs.doubts import OVERFULL
from dcoral.scheduler import fitting
from dcoral.scheduler.comparison import BY_RULE, JUDGED
from dcoral.scheduler.fitting import View, silent
from dcoral.scheduler.machine import peak_use, recorded_waits
from dcoral.site.verdict import Verdict, judge
from dcoral.site.wording import SHORT, instead
from dcoral.workload.habits import percent

SLURM_RESERVATIONS = 500  # its default bf_max_job_test
MOST_JOBS = 50_000  # the latest, for the slow replay with that many


def cautions(
    found: Verdict,
    jobs: pd.DataFrame,
    views: list[View],
    size_guessed: bool,
    progress: Callable[[str], None] = silent,
) -> list[str]:
    """`jobs` are the finished ones."""
    machine, closest = round(views[0].machine), views[-1]
    said = [_size(jobs, machine, size_guessed)]
    if found.name == "try":
        said.append(_already_ahead(jobs, closest))
        if "sacct" in jobs.attrs.get("format", "") and closest.baseline.attrs["reservations"] == 1:
            progress(f"replaying with {SLURM_RESERVATIONS} reservations")
            said.append(_under_slurm(jobs.tail(MOST_JOBS), machine))
    return list(filter(None, said))


def _size(jobs: pd.DataFrame, machine: int, guessed: bool) -> str | None:
    if guessed:
        return f"The machine's size is a guess: {machine:,} processors, the most seen in use. Give it with --procs."
    if (peak := peak_use(jobs)) > OVERFULL * machine:
        return f"The log has {peak:,} processors in use at once, though the machine is said to have {machine:,}."
    return None


def _already_ahead(jobs: pd.DataFrame, view: View) -> str | None:
    """The replay starts from first come, first served, and the site may be past that."""
    short = view.baseline["runtime"] <= SHORT
    waits = (
        recorded_waits(jobs).loc[short.index],
        view.baseline["wait"],
        view.replayed[BY_RULE]["wait"],
    )
    recorded, before, after = (wait[short].mean() / max(wait.mean(), 1) for wait in waits)
    if after < before and recorded < (before + after) / 2:
        return (
            f"Your site may have much of this gain already: in the log, jobs of up to 10 minutes wait "
            f"{percent(recorded)} as long as the average job, against {percent(before)} in the plain replay."
        )
    return None


def _under_slurm(jobs: pd.DataFrame, machine: int) -> str | None:
    with warnings.catch_warnings(action="ignore"):  # the first replay has given them all
        strict = fitting.views(jobs, None, machine, JUDGED, SLURM_RESERVATIONS)
    if judge(jobs, strict).name not in ("no-gain", "harm"):
        return None
    return (
        f"If the scheduler reserves for {SLURM_RESERVATIONS} waiting jobs, as Slurm may by default, there is no clear "
        f"gain: the average job then waits {instead(*strict[-1].table['mean_wait'])}. Only a trial can settle that."
    )
