"""The scheduler's plan: how many processors it expects to be free, from now on.

The plan is a list of steps: from each `time`, in seconds from now, so many processors are `free`.
A last step at NEVER, with none, ends every search.
"""

import numpy as np

from dcoral.scheduler.choices import CORRECTIONS
from dcoral.scheduler.state import Simulation, planned_runtime
from dcoral.scheduler.waiting import NEVER, NONE, compiled_step

STEP = np.dtype([("time", "i8"), ("free", "i8")])
STEPS, PBS, SLURM = map(CORRECTIONS.index, ("steps", "pbs", "slurm"))
STEP_TOTALS = np.cumsum(60 * np.array([1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000]))


@compiled_step
def raised(estimate: int, elapsed: int, requested: int, correction: int) -> int:
    """The runtime now expected of a job that has run for `elapsed`."""
    if elapsed < estimate:
        return estimate
    if correction == STEPS:
        for total in STEP_TOTALS:
            if estimate + total > elapsed:
                return min(estimate + total, requested)
    if correction == PBS:  # another whole estimate each time
        return min(estimate * (elapsed // estimate + 1), requested)
    if correction == SLURM:  # half of the time that is left
        return elapsed + (requested - elapsed + 1) // 2
    return requested


@compiled_step
def sort_running(sim: Simulation) -> None:
    """Sort `running` by expected end, drop the jobs that have ended, and set `replan_at`."""
    state, running = sim.state, sim.running
    kept = 0
    for number in running[: state.n_running]:
        job = sim.jobs[number]
        elapsed = state.now - job.start
        if elapsed >= job.runtime:
            continue
        planned = planned_runtime(sim, number)
        job.expected_end = job.start + raised(planned, elapsed, job.requested, sim.rules.correction)
        if sim.rules.correction != SLURM or elapsed < planned:  # Slurm's moves all the time
            state.replan_at = min(state.replan_at, job.expected_end)
        place = kept  # insertion sort: they are nearly in order from last time
        while place and sim.jobs[running[place - 1]].expected_end > job.expected_end:
            running[place] = running[place - 1]
            place -= 1
        running[place] = number
        kept += 1
    state.n_running = kept


@compiled_step
def begin_plan(sim: Simulation, running: np.ndarray, free: int) -> None:
    """Plan for `free` processors now, and for these jobs, in this order, to give theirs back."""
    plan = sim.plan
    last = plan[0].time = 0
    plan[0].free = free
    for job in running:
        time = sim.jobs[job].expected_end - sim.state.now
        free += sim.jobs[job].width
        if time > plan[last].time:
            last += 1
        plan[last].time = time
        plan[last].free = free
    plan[last + 1].time = NEVER
    plan[last + 1].free = 0


@compiled_step
def earliest(plan: np.ndarray, width: int, length: int, before: int) -> tuple[int, int]:
    """When a job first fits, and its length.

    If it cannot start `before` then: NONE, and the longest job of its width that could.
    """
    k = longest = 0
    while plan[k].time < before:
        start = plan[k].time
        while plan[k].free >= width and plan[k].time < start + length:
            k += 1
        if plan[k].time >= start + length:
            return start, length
        longest = max(longest, plan[k].time - start)
        k += 1
    return NONE, longest


@compiled_step
def hold(plan: np.ndarray, start: int, length: int, width: int) -> None:
    """Take processors for `length` seconds from `start`, which is the time of one of the steps."""
    k = 0
    time = start + length
    while plan[k].time < time:
        if plan[k].time >= start:
            plan[k].free -= width
        k += 1
    if plan[k].time == time:
        return
    free = plan[k - 1].free + width
    while plan[k - 1].time != NEVER:  # insert a step, and move the later ones along
        plan[k].time, time = time, plan[k].time
        plan[k].free, free = free, plan[k].free
        k += 1
