"""EASY backfilling, event by event, in whole seconds.

Jobs start in arrival order. When the first in the queue does not fit, it holds a reservation, and a
later job may start if, by the estimates, it does not delay that. Only the request ever ends a job.
"""

import heapq
from typing import NamedTuple

import numpy as np

from dcoral.common.compiled import compiled, inlined
from dcoral.scheduler.choices import CORRECTIONS

STEPS, PBS, SLURM = map(CORRECTIONS.index, ("steps", "pbs", "slurm"))
STEP_TOTALS = np.cumsum(60 * np.array([1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000]))
NEVER = 2**62


class Workload(NamedTuple):
    """An array each, in submit order, with 0 < runtime, estimate <= requested, and procs <= the machine's."""

    submit: np.ndarray
    runtime: np.ndarray
    requested: np.ndarray
    procs: np.ndarray
    estimate: np.ndarray
    rank: np.ndarray  # the order of backfilling, under `shortest`
    users: np.ndarray  # if not empty, estimates and ranks are the mean of a user's last two *simulated* runtimes


class Rules(NamedTuple):
    machine: int
    shortest: bool
    correction: int  # a position in CORRECTIONS
    patience: int  # once the head is this long past the start first promised to it, only requests count
    plan_by_request: bool  # whether a job that has started is expected to use all of its request


@inlined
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


@compiled
def simulate(jobs: Workload, rules: Rules) -> np.ndarray:
    """Each job's start."""
    submit, runtime, requested, procs, estimate, rank, users = jobs
    machine, shortest, correction, patience, plan_by_request = rules
    n = len(submit)
    estimate, rank = estimate.copy(), rank.copy()
    planned = requested if plan_by_request else estimate
    last_two = np.zeros((users.max() + 1 if len(users) else 0, 2), np.int64)
    start = np.full(n, -1, np.int64)
    queue, candidates = np.empty(n, np.int64), np.empty(n, np.int64)  # the queue is queue[head:tail]
    running, expected = np.empty(n, np.int64), np.empty(n, np.int64)
    endings = [(NEVER, 0)]
    head = tail = n_running = arrived = 0
    free, wake, promised_to, promise = machine, NEVER, -1, 0
    while arrived < n or head < tail:
        now = min(submit[arrived] if arrived < n else NEVER, endings[0][0], wake)
        while endings[0][0] == now:
            j = heapq.heappop(endings)[1]
            free += procs[j]
            if len(users):
                last_two[users[j], 1], last_two[users[j], 0] = last_two[users[j], 0], runtime[j]
        while arrived < n and submit[arrived] == now:
            if len(users):
                latest, before = last_two[users[arrived]]
                estimate[arrived] = min((latest + before + 1) // 2 if before else NEVER, requested[arrived])
                rank[arrived] = estimate[arrived]
            queue[tail] = arrived
            tail, arrived = tail + 1, arrived + 1
        while head < tail and procs[queue[head]] <= free:
            j = queue[head]
            start[j], running[n_running] = now, j
            heapq.heappush(endings, (now + runtime[j], j))
            free, n_running, head = free - procs[j], n_running + 1, head + 1
        wake = NEVER
        if head == tail or free == 0:
            continue

        # Sort the running jobs by expected end. They are nearly in order from last time.
        kept = 0
        for j in running[:n_running]:
            if start[j] + runtime[j] > now:
                end = start[j] + raised(planned[j], now - start[j], requested[j], correction)
                if correction != SLURM or now - start[j] < planned[j]:
                    wake = min(wake, end)  # the plan changes when an estimate runs out
                k = kept
                while k > 0 and expected[k - 1] > end:
                    running[k], expected[k] = running[k - 1], expected[k - 1]
                    k -= 1
                running[k], expected[k], kept = j, end, kept + 1
        n_running = kept

        # The head can start at `shadow`, with `spare` processors left over.
        spare, shadow = free - procs[queue[head]], now
        for k in range(n_running):
            if spare >= 0 and expected[k] > shadow:
                break
            spare, shadow = spare + procs[running[k]], expected[k]
        if promised_to != queue[head]:
            promised_to, promise = queue[head], shadow
        length = requested if now - promise >= patience else estimate

        n_candidates = 0
        for j in queue[head + 1 : tail]:
            if procs[j] <= free and (now + length[j] <= shadow or procs[j] <= spare):
                candidates[n_candidates] = j
                n_candidates += 1
        if n_candidates == 0:
            continue
        order = candidates[:n_candidates]
        for j in order[np.argsort(rank[order], kind="mergesort")] if shortest else order:
            in_time = now + length[j] <= shadow
            if procs[j] <= free and (in_time or procs[j] <= spare):
                start[j], running[n_running] = now, j
                heapq.heappush(endings, (now + runtime[j], j))
                free, spare, n_running = free - procs[j], spare - (0 if in_time else procs[j]), n_running + 1
                wake = min(wake, now + planned[j])
        kept = head
        for j in queue[head:tail]:
            if start[j] < 0:
                queue[kept] = j
                kept += 1
        tail = kept
    return start
