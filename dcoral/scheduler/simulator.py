"""A backfilling scheduler, event by event. Start reading at `_run`.

Jobs start in the queue's order (ordering.py). The first that do not fit hold reservations, and a
later job may start if, by the estimates, it delays none of those (backfill.py). Only the request
ever ends a job. state.py says what each record holds.
"""

import heapq
from concurrent.futures import Future, wait
from functools import partial
from threading import Thread

import numpy as np
import pandas as pd

from dcoral.common.compiled import compiled
from dcoral.features.timeline import group_codes
from dcoral.scheduler import ordering
from dcoral.scheduler.backfill import backfill
from dcoral.scheduler.fair_share import unused_shares
from dcoral.scheduler.plan import STEP
from dcoral.scheduler.state import (
    JOB,
    STATE,
    Rules,
    Simulation,
    any_narrow_enough,
    enqueue,
    link,
    start,
    take,
)
from dcoral.scheduler.waiting import ESTIMATE, NEVER, NONE, compiled_step, empty_queue


@partial(compiled, nogil=True)
def _run(sim: Simulation) -> None:
    state, jobs = sim.state, sim.jobs
    link(sim.next_sibling, jobs["siblings"])
    link(sim.next_of_association, jobs["association"])
    endings = [(NEVER, NONE)]  # a heap of (time, job)
    while (state.n_arrived < len(jobs) or state.n_waiting) and not state.stop:
        arrival = jobs[state.n_arrived].arrival if state.n_arrived < len(jobs) else NEVER
        event = min(arrival, endings[0][0], state.replan_at, state.period_end)
        now = state.now = min(event, ordering.next_steering(sim))
        if now == state.period_end:
            ordering.end_period(sim)
        while endings[0][0] == now:
            _end(sim, heapq.heappop(endings)[1])
        while state.n_arrived < len(jobs) and jobs[state.n_arrived].arrival == now:
            _arrive(sim, state.n_arrived)
        steering = sim.rules.longest_head_start > 0 and now % ordering.STEER_EVERY == 0
        moved = steering and ordering.steer(sim)
        if now == event or moved:
            _schedule(sim)
            for job in sim.started[: state.n_started]:
                heapq.heappush(endings, (now + jobs[job].runtime, job))


@compiled_step
def _end(sim: Simulation, number: int) -> None:
    """Free a job's processors, and remember its runtime."""
    job = sim.jobs[number]
    take(sim, number, -job.width)
    sim.runtime_before[job.user] = sim.last_runtime[job.user]
    sim.last_runtime[job.user] = sim.sibling_runtime[job.siblings] = job.runtime
    sim.ended[sim.state.n_ended] = number
    sim.state.n_ended += 1


@compiled_step
def _arrive(sim: Simulation, number: int) -> None:
    """Put a new job in the queue."""
    state, job = sim.state, sim.jobs[number]
    if sim.rules.last_two and sim.runtime_before[job.user]:
        mean = (sim.last_runtime[job.user] + sim.runtime_before[job.user] + 1) // 2
        job.rank = job.estimate = min(mean, job.requested)
        sim.queue[number].length[ESTIMATE] = sim.ranked[number].length[ESTIMATE] = job.estimate
    enqueue(sim, number, ordering.queue_key(sim, number))
    state.head = NONE if state.n_waiting else number
    state.n_arrived += 1
    state.n_waiting += 1


@compiled_step
def _schedule(sim: Simulation) -> None:
    """One pass: start jobs in order until one does not fit, and then backfill."""
    state = sim.state
    state.n_started = 0
    state.replan_at = NEVER
    while state.n_waiting and state.free:
        head = ordering.head_of_queue(sim)
        if sim.jobs[head].width > state.free:
            needs_promise = sim.rules.patience != NEVER and sim.jobs[head].promise == NONE
            if needs_promise or any_narrow_enough(sim):
                backfill(sim)
            return
        start(sim, head)
        state.head = NONE


def simulate(table: pd.DataFrame, rules: Rules) -> np.ndarray:
    """Each job's start.

    `table` has a row for each job, in order of arrival, with the columns of JOB from `arrival` to
    `user`, and `account`. Runtimes and estimates are from 1 s to the request.
    """
    sim = prepare(table, rules)
    # Compiled code is deaf to Ctrl-C, so it runs in a thread while this one listens.
    outcome = Future[None]()

    def work() -> None:
        try:
            outcome.set_result(_run(sim))
        except Exception as error:
            outcome.set_exception(error)

    try:
        Thread(target=work, daemon=True).start()
        while not outcome.done():
            wait([outcome], 0.2)
    finally:
        sim.state["stop"] = True
    outcome.result()
    return sim.jobs["start"].copy()


def prepare(table: pd.DataFrame, rules: Rules) -> Simulation:
    """An idle machine, before the first job arrives."""
    n_jobs = len(table)
    jobs = np.zeros(n_jobs, JOB)
    for name in table.columns.drop("account"):
        jobs[name] = table[name]
    jobs["siblings"] = group_codes(table, "user", "requested")
    jobs["association"] = group_codes(table, "user", "account")
    jobs["start"] = jobs["promise"] = NONE
    state = np.zeros(1, STATE)[0]
    state["free"] = rules.machine
    state["replan_at"] = NEVER
    state["period_end"] = NEVER if rules.by_arrival else rules.priority.period
    queue = empty_queue(jobs["width"], jobs["estimate"], jobs["requested"])
    return Simulation(
        rules,
        state,
        jobs,
        queue,
        roots=queue[n_jobs:],
        ranked=queue.copy() if rules.shortest else queue,
        plan=np.empty(n_jobs + 2, STEP),
        started=np.empty(n_jobs, int),
        running=np.empty(n_jobs, int),
        ended=np.empty(n_jobs, int),
        last_runtime=np.zeros(table["user"].max() + 1, int),
        runtime_before=np.zeros(table["user"].max() + 1, int),
        sibling_runtime=np.zeros(n_jobs, int),
        next_sibling=np.full(2 * n_jobs, NEVER),
        next_of_association=np.full(2 * n_jobs, NEVER),
        shares=unused_shares(jobs["association"], table["account"].to_numpy()),
        by_usage=np.unique(jobs["association"]),
    )
