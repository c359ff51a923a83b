"""Backfilling: reserve processors for the first jobs in the queue, and start what fits around them.

A long queue is mostly jobs that cannot start for hours. With many reservations, those past a
horizon are passed over, and the horizon is moved out only if one of them might matter.
"""

import numpy as np
from numba.extending import register_jitable

from dcoral.scheduler.plan import begin_plan, earliest, hold, sort_running
from dcoral.scheduler.state import Simulation, start
from dcoral.scheduler.waiting import (
    ESTIMATE,
    NEVER,
    NONE,
    REQUEST,
    compiled_step,
    earlier,
    first,
    following,
)

FIRST_HORIZON = 4 * 3600  # seconds


@compiled_step
def backfill(sim: Simulation) -> None:
    """Start the jobs that delay no reservation. The head of the queue is too wide to start."""
    state = sim.state
    sort_running(sim)
    already_running = sim.running[: state.n_running]
    free = state.free
    horizon = FIRST_HORIZON
    while True:
        begin_plan(sim, already_running, free)
        _watch_promise(sim)
        for job in sim.running[len(already_running) : state.n_running]:
            _hold(sim, job, 0)
        _hold(sim, state.head, _earliest(sim, state.head, NEVER)[0])
        exact_until = NEVER
        if sim.rules.reservations > 1 and _next_to_start(sim, sim.queue) != NONE:
            exact_until = _reserve(sim, horizon)
        job = _next_to_start(sim, sim.ranked)
        while job != NONE and _length(sim, job) <= exact_until:
            _hold(sim, job, 0)
            start(sim, job)
            job = _next_to_start(sim, sim.ranked)
        if job == NONE:
            return
        horizon = max(4 * horizon, 2 * _length(sim, job))  # the plan must reach further to tell


@compiled_step
def _watch_promise(sim: Simulation) -> None:
    """The guard: note the start first planned for the head, and if it is overdue go by requests."""
    state = sim.state
    head = sim.jobs[state.head]
    if head.promise == NONE:
        head.promise = state.now + earliest(sim.plan, head.width, head.requested, NEVER)[0]
    state.kind = REQUEST if state.now - head.promise >= sim.rules.patience else ESTIMATE


@register_jitable(_nrt=True)
def _reserve(sim: Simulation, horizon: int) -> int:
    """Give the jobs behind the head their earliest places, in order, while any could start now.

    Returns the time up to which the plan is exact, since jobs past `horizon` are passed over.
    """
    queue = sim.queue
    upcoming = _next_of_each_width(sim)
    longest = np.full(len(sim.roots), NEVER)  # by width: no longer job can start before `horizon`
    exact_until = NEVER
    left = sim.rules.reservations - 1
    could_start = _next_to_start(sim, queue)
    while left and could_start != NONE:
        job = _pop_first(queue, upcoming)
        tree = queue[job].root - len(sim.jobs)
        time = NONE
        if _length(sim, job) <= longest[tree]:
            time, gap = _earliest(sim, job, horizon)
            if time == NONE:
                exact_until = horizon
                longest[tree] = gap
        # Where reservations are counted, even a job that is passed over uses one up.
        limit = longest[tree] if sim.rules.reservations == NEVER else NEVER
        behind = following(queue, job, sim.state.kind, limit)
        if behind != NONE:
            upcoming.append(behind)
        if time != 0:
            left -= 1
        if time == NONE:
            continue
        if time + _length(sim, job) > exact_until:  # a job that was passed over may be in its way
            exact_until = horizon = time
            if time == 0:
                break
            continue
        _hold(sim, job, time)
        if time == 0:
            start(sim, job)
        if time < _length(sim, could_start):
            could_start = _next_to_start(sim, queue)
    return exact_until


@register_jitable(_nrt=True)
def _next_of_each_width(sim: Simulation) -> list[int]:
    """The first job of each width, the head of the queue aside."""
    jobs = []
    for root in sim.roots:
        job = first(sim.queue, root.left, REQUEST, NEVER)
        if job == sim.state.head:
            job = following(sim.queue, job, REQUEST, NEVER)
        if job != NONE:
            jobs.append(job)
    return jobs


@register_jitable(_nrt=True)
def _pop_first(queue: np.ndarray, jobs: list[int]) -> int:
    """Remove and return whichever of these jobs comes first in the queue."""
    best = 0
    for place in range(1, len(jobs)):
        if earlier(queue, jobs[place], jobs[best]):
            best = place
    return jobs.pop(best)


@compiled_step
def _next_to_start(sim: Simulation, queue: np.ndarray) -> int:
    """The first job in this queue that fits the plan now, or NONE."""
    plan = sim.plan
    best = NONE
    k = 0  # the first step with too few processors, which is later for narrower jobs
    for root in queue[len(sim.jobs) :][::-1]:
        if root.width <= plan[0].free and root.left != NONE:
            while plan[k].free >= root.width:
                k += 1
            job = first(queue, root.left, sim.state.kind, plan[k].time)
            if earlier(queue, job, best):
                best = job
    return best


@compiled_step
def _length(sim: Simulation, job: int) -> int:
    return sim.queue[job].length[sim.state.kind]


@compiled_step
def _earliest(sim: Simulation, job: int, before: int) -> tuple[int, int]:
    return earliest(sim.plan, sim.queue[job].width, _length(sim, job), before)


@compiled_step
def _hold(sim: Simulation, job: int, time: int) -> None:
    hold(sim.plan, time, _length(sim, job), sim.queue[job].width)
