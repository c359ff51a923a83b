"""The order of the queue: priorities, head starts, and when each is brought up to date."""

import heapq

from numba.extending import register_jitable

from dcoral.scheduler import fair_share
from dcoral.scheduler.head_starts import blend, on_the_ramp
from dcoral.scheduler.priority import site_factor
from dcoral.scheduler.state import Simulation, any_narrow_enough, enqueue, next_waiting
from dcoral.scheduler.waiting import (
    NEVER,
    NONE,
    REQUEST,
    add,
    compiled_step,
    earlier,
    first,
    remove,
)

STEER_EVERY = 60  # seconds: head starts are set on the minute, as they would be from cron
for shared_with_steer in blend, on_the_ramp, site_factor:
    compiled_step(shared_with_steer)


@compiled_step
def queue_key(sim: Simulation, number: int) -> int:
    """A waiting job's place in the queue, lowest first: its arrival, or minus its priority."""
    job, priority = sim.jobs[number], sim.rules.priority
    if sim.rules.by_arrival:
        return int(job.arrival - job.head_start)
    age = max(sim.state.period_end - priority.period - job.arrival, 0)  # when the period began
    size = job.width / sim.rules.machine
    points = priority.age * min(age, priority.max_age) / priority.max_age
    points += priority.fair_share * sim.shares[job.association].factor
    points += priority.job_size * (1 - size if priority.favor_small else size)
    points += site_factor(job.head_start, age, priority.age, priority.max_age)
    return -int(points)


@compiled_step
def head_of_queue(sim: Simulation) -> int:
    """The first job of all, by up-to-date priorities. Some job must be waiting."""
    state = sim.state
    if _needs_listing(sim):
        _list_afresh(sim)
    if state.head == NONE:
        for root in sim.roots:
            job = first(sim.queue, root.left, REQUEST, NEVER)
            if earlier(sim.queue, job, state.head):
                state.head = job
    return state.head


@compiled_step
def _needs_listing(sim: Simulation) -> bool:
    """Whether half of a full listing has started, or new priorities could change what starts."""
    state = sim.state
    if state.n_listed < state.n_waiting:
        return state.outdated or 2 * state.n_listed < sim.rules.depth
    return state.outdated and state.n_waiting > 1 and any_narrow_enough(sim)


@register_jitable(_nrt=True)
def _list_afresh(sim: Simulation) -> None:
    """Fill the queue by the latest priorities, with at most `depth` jobs.

    Each association offers its jobs oldest first, and the best on offer is taken each time. So the
    cost does not grow with a backlog, and a queue of up to `depth` jobs is exact.
    """
    state = sim.state
    for root in range(len(sim.jobs), len(sim.queue)):
        sim.queue[root].left = sim.ranked[root].left = NONE
    state.n_listed = 0
    state.listing += 1
    state.head = NONE
    state.outdated = False
    fair_share.rank(sim.shares, sim.by_usage)
    offers = [(NEVER, NONE)]
    for association in sim.by_usage:
        job = next_waiting(sim, sim.next_of_association, len(sim.jobs) + association)
        if job != NONE:
            heapq.heappush(offers, (queue_key(sim, job), job))
    for _ in range(min(state.n_waiting, sim.rules.depth)):
        key, job = heapq.heappop(offers)
        enqueue(sim, job, key)
        job = next_waiting(sim, sim.next_of_association, job)
        if job != NONE:
            heapq.heappush(offers, (queue_key(sim, job), job))


@compiled_step
def end_period(sim: Simulation) -> None:
    """Bring usage up to date. The queue follows when that can matter."""
    priority = sim.rules.priority
    fair_share.end_period(sim.shares, priority.period, priority.half_life)
    sim.state.period_end += priority.period
    sim.state.outdated = True


@compiled_step
def next_steering(sim: Simulation) -> int:
    """The next whole minute, if a head start may then need setting; or else NEVER."""
    state = sim.state
    if sim.rules.longest_head_start and (state.n_steered < state.n_arrived or state.n_ended):
        return state.now - state.now % STEER_EVERY + STEER_EVERY
    return NEVER


@compiled_step
def steer(sim: Simulation) -> bool:
    """Give new jobs head starts, and revise the siblings of those that ended. True if any moved."""
    state = sim.state
    moved = False
    for job in range(state.n_steered, state.n_arrived):
        if sim.jobs[job].start == NONE:
            moved |= _set_head_start(sim, job)
    for ended in sim.ended[: state.n_ended]:
        job = len(sim.jobs) + sim.jobs[ended].siblings
        for _ in range(sim.rules.revised):
            job = next_waiting(sim, sim.next_sibling, job)
            if job == NONE:
                break
            moved |= _set_head_start(sim, job)
    state.n_steered = state.n_arrived
    state.n_ended = 0
    return moved


@compiled_step
def _set_head_start(sim: Simulation, number: int) -> bool:
    """Set a waiting job's head start, move it in the queue, and say whether it changed."""
    rules, job = sim.rules, sim.jobs[number]
    estimate = job.head_start_estimate
    last_runtime = sim.sibling_runtime[job.siblings] or sim.last_runtime[job.user]
    if rules.by_rule and last_runtime:
        estimate = blend(last_runtime, estimate, rules.ramp)
    seconds = on_the_ramp(estimate, rules.longest_head_start, rules.ramp)
    if seconds == job.head_start:
        return False
    job.head_start = seconds
    if job.listing == sim.state.listing:
        remove(sim.queue, number)
        add(sim.queue, number, queue_key(sim, number))
        sim.state.head = NONE
    return True
