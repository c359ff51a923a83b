"""Everything that a simulation knows, and the two moves of a job: into the queue, and out to run.

Compiled code has no classes, so the state is NumPy records, which each step changes in place.
Times are whole seconds. Jobs are numbered from 0 in order of arrival, and so are users and groups.
"""

from typing import Any, NamedTuple

import numpy as np

from dcoral.scheduler import fair_share
from dcoral.scheduler.head_starts import Ramp
from dcoral.scheduler.priority import Priority
from dcoral.scheduler.waiting import NONE, add, compiled_step, remove

JOB = np.dtype(
    [
        ("arrival", "i8"),
        ("runtime", "i8"),
        ("requested", "i8"),
        ("width", "i8"),
        ("estimate", "i8"),  # the runtime that backfilling plans with
        ("rank", "f8"),  # its place when backfilling tries the shortest first
        ("head_start_estimate", "f8"),  # the runtime that sets its head start
        ("user", "i8"),
        ("siblings", "i8"),  # the group of jobs with its user and request
        ("association", "i8"),  # Slurm's word for a user within an account
        # The rest are set as the simulation runs.
        ("head_start", "f8"),
        ("listing", "i8"),  # the last listing of the queue that held it
        ("promise", "i8"),  # the start first planned for it as the head of the queue
        ("start", "i8"),
        ("expected_end", "i8"),
    ]
)
STATE = np.dtype(
    [
        ("now", "i8"),
        ("free", "i8"),  # processors
        ("head", "i8"),  # the first job in the queue, if it is known
        ("kind", "i8"),  # of the lengths that backfilling goes by: ESTIMATE or REQUEST
        ("replan_at", "i8"),  # when the next running job outlives its estimate
        ("period_end", "i8"),  # when priorities are next calculated
        ("outdated", "?"),  # whether a period has ended since the queue was listed
        ("listing", "i8"),  # how often it has been listed
        ("n_arrived", "i8"),
        ("n_steered", "i8"),  # of those, how many have had their head starts set
        ("n_waiting", "i8"),
        ("n_listed", "i8"),  # of those, how many are in the queue
        ("n_started", "i8"),  # the next three count what is in the arrays of those names
        ("n_running", "i8"),
        ("n_ended", "i8"),
        ("stop", "?"),
    ]
)


class Rules(NamedTuple):
    """The settings of a simulation."""

    machine: int
    reservations: int  # NEVER if every job has one
    shortest: bool  # whether backfilling tries jobs by rank, and not in the queue's order
    last_two: bool  # whether an estimate is the mean of the user's last two simulated runtimes
    correction: int  # a position in CORRECTIONS
    patience: int  # once the head is this long past its promise, only requests count
    plan_by_request: bool  # whether a running job is expected to use all of its request
    longest_head_start: float
    ramp: Ramp
    by_rule: bool  # whether a head start's estimate is blended with the last simulated runtime
    revised: int  # how many waiting siblings have their head starts set again when a job ends
    by_arrival: bool  # if so, the last two play no part
    priority: Priority
    depth: int  # the most jobs that a listing of the queue holds


class Simulation(NamedTuple):
    rules: Rules
    state: Any  # one STATE
    jobs: np.ndarray  # JOB
    queue: np.ndarray  # see waiting.py
    roots: np.ndarray  # the end of `queue`: a node for each width, rising
    ranked: np.ndarray  # the same jobs in the order of backfilling; often `queue` itself
    plan: np.ndarray  # see plan.py
    started: np.ndarray  # the jobs that started in this pass
    running: np.ndarray  # the running jobs, and some that have ended
    ended: np.ndarray  # the jobs that have ended since head starts were last set
    last_runtime: np.ndarray  # by user; 0 if there is none
    runtime_before: np.ndarray  # by user
    sibling_runtime: np.ndarray  # the last, by group of siblings
    next_sibling: np.ndarray  # see `link`
    next_of_association: np.ndarray
    shares: np.ndarray  # see fair_share.py
    by_usage: np.ndarray  # the associations, lightest first


@compiled_step
def enqueue(sim: Simulation, job: int, key: float) -> None:
    """Show a waiting job to the scheduler."""
    add(sim.queue, job, key)
    if sim.rules.shortest:
        add(sim.ranked, job, sim.jobs[job].rank)
    sim.jobs[job].listing = sim.state.listing
    sim.state.n_listed += 1


@compiled_step
def start(sim: Simulation, job: int) -> None:
    """Take a job from the queue, and run it now."""
    state = sim.state
    remove(sim.queue, job)
    if sim.rules.shortest:
        remove(sim.ranked, job)
    state.n_listed -= 1
    state.n_waiting -= 1
    sim.started[state.n_started] = sim.running[state.n_running] = job
    state.n_started += 1
    state.n_running += 1
    sim.jobs[job].start = state.now
    state.replan_at = min(state.replan_at, state.now + planned_runtime(sim, job))
    take(sim, job, sim.jobs[job].width)


@compiled_step
def take(sim: Simulation, job: int, procs: int) -> None:
    """Take processors for a job from now on, or with a negative number give them back."""
    sim.state.free -= procs
    time_left = sim.state.period_end - sim.state.now
    if not sim.rules.by_arrival:
        fair_share.charge(sim.shares, sim.jobs[job].association, procs, time_left)


@compiled_step
def planned_runtime(sim: Simulation, job: int) -> int:
    """How long a job is expected to run when it starts."""
    return sim.jobs[job].requested if sim.rules.plan_by_request else sim.jobs[job].estimate


@compiled_step
def any_narrow_enough(sim: Simulation) -> bool:
    """Whether the free processors would hold some job in the queue."""
    for root in sim.roots:
        if root.left != NONE:
            return root.width <= sim.state.free
    return False


@compiled_step
def link(links: np.ndarray, group: np.ndarray) -> None:
    """Fill `links` with each job's next in its group, and after those with each group's first."""
    for job in range(len(group) - 1, -1, -1):
        links[job] = links[len(group) + group[job]]
        links[len(group) + group[job]] = job


@compiled_step
def next_waiting(sim: Simulation, links: np.ndarray, place: int) -> int:
    """The next waiting job after this place in `links`, or NONE. Started jobs drop out."""
    while links[place] < sim.state.n_arrived:
        if sim.jobs[links[place]].start == NONE:
            return links[place]
        links[place] = links[links[place]]
    return NONE
