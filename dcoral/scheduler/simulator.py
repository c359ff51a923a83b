"""A backfilling scheduler, event by event, in whole seconds.

Jobs start in the queue's order: by arrival, less any head start. The first that do not fit hold reservations,
and a later job may start if, by the estimates, it delays none of those. Only the request ever ends a job.
"""

import heapq
from concurrent.futures import Future, wait
from functools import partial
from threading import Thread
from typing import NamedTuple

import numpy as np

from dcoral.common.compiled import compiled, inlined
from dcoral.scheduler.backfill import STEP, backfill, choose, earliest
from dcoral.scheduler.choices import CORRECTIONS
from dcoral.scheduler.head_starts import Ramp, blend, on_the_ramp
from dcoral.scheduler.waiting import (
    ESTIMATE,
    NEVER,
    NONE,
    REQUEST,
    add,
    empty_queue,
    head,
    lean,
    remove,
    top,
)

STEPS, PBS, SLURM = map(CORRECTIONS.index, ("steps", "pbs", "slurm"))
STEP_TOTALS = np.cumsum(60 * np.array([1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000]))
TICK = 60  # head starts arrive on the minute, as they would from cron
_on_the_ramp, _blend = inlined(on_the_ramp), inlined(blend)


class Workload(NamedTuple):
    """An array each, in order of arrival, with 0 < runtime, estimate <= requested, and procs <= the machine's."""

    arrival: np.ndarray
    runtime: np.ndarray
    requested: np.ndarray
    procs: np.ndarray
    estimate: np.ndarray
    rank: np.ndarray  # the order of backfilling, under `shortest`
    user: np.ndarray  # numbered from 0
    family: np.ndarray  # the same for siblings, which share a user and a request


class Rules(NamedTuple):
    machine: int
    reservations: int
    shortest: bool
    last_two: (
        bool  # whether estimates and ranks are the mean of the user's last two *simulated* runtimes
    )
    correction: int  # a position in CORRECTIONS
    patience: (
        int  # once the head is this long past the start first promised to it, only requests count
    )
    plan_by_request: bool  # whether a job that has started is expected to use all of its request


class HeadStarts(NamedTuple):
    most: float  # seconds
    ramp: Ramp
    estimate: np.ndarray
    by_rule: bool  # whether the estimate is the request, to be blended with the last job's *simulated* runtime
    revised: int  # when a job ends, so many of its waiting siblings, oldest first, have their head starts set again


def simulate(jobs: Workload, rules: Rules, head_starts: HeadStarts) -> np.ndarray:
    """Each job's start. Compiled code is deaf to Ctrl-C, so it runs in a thread while this one listens."""
    widths, tree = np.unique(jobs.procs, return_inverse=True)
    queue = empty_queue(tree, jobs.estimate, jobs.requested)
    ranked = queue.copy() if rules.shortest and rules.reservations != NEVER else queue
    stop, result = np.zeros(1, bool), Future[np.ndarray]()

    def work() -> None:
        try:
            result.set_result(_events(jobs, rules, head_starts, queue, ranked, widths, stop))
        except Exception as error:
            result.set_exception(error)

    try:
        Thread(target=work, daemon=True).start()
        while not result.done():
            wait([result], 0.2)
    finally:
        stop[0] = True
    return result.result()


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


@partial(compiled, nogil=True)
def _events(
    jobs: Workload,
    rules: Rules,
    head_starts: HeadStarts,
    queue: np.ndarray,
    ranked: np.ndarray,
    widths: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    arrival, runtime, requested, procs, estimate, rank, user, family = jobs
    n, apart = len(arrival), ranked.ctypes.data != queue.ctypes.data
    planned = requested.copy() if rules.plan_by_request else estimate.copy()
    start, promise = np.full(n, NONE), np.full(n, NONE)
    latest, before, latest_sibling = (
        np.full(n, 0),
        np.full(n, 0),
        np.full(n, 0),
    )  # runtimes; 0 if there is none
    oldest, next_sibling = _siblings(family)
    news, n_news, has_news = (
        np.full(n, 0),
        0,
        np.full(n, 0),
    )  # families in which a job has ended since the last tick
    running, expected, chosen = np.full(n, 0), np.full(n, 0), np.full(n, 0)
    base, plan = np.empty(n + 2, STEP), np.empty(2 * n + 2, STEP)
    endings = [(NEVER, 0)]
    arrived = steered = n_waiting = n_running = 0
    free, wake, tick, first = (
        rules.machine,
        NEVER,
        NEVER,
        NONE,
    )  # `first` is the head of the queue, if known
    while (arrived < n or n_waiting) and not stop[0]:
        event = min(arrival[arrived] if arrived < n else NEVER, endings[0][0], wake)
        now = min(event, tick)
        while endings[0][0] == now:
            j = heapq.heappop(endings)[1]
            free += procs[j]
            before[user[j]], latest[user[j]], latest_sibling[family[j]] = (
                latest[user[j]],
                runtime[j],
                runtime[j],
            )
            if head_starts.revised and not has_news[family[j]]:
                news[n_news], n_news, has_news[family[j]] = family[j], n_news + 1, True
        while arrived < n and arrival[arrived] == now:
            j, arrived, n_waiting = arrived, arrived + 1, n_waiting + 1
            if rules.last_two:
                mean = (latest[user[j]] + before[user[j]] + 1) // 2 if before[user[j]] else NEVER
                queue[j]["length"][ESTIMATE] = ranked[j]["length"][ESTIMATE] = min(
                    mean, requested[j]
                )
                planned[j] = requested[j] if rules.plan_by_request else min(mean, requested[j])
            add(queue, j, float(now))
            if apart:
                add(ranked, j, float(queue[j]["length"][ESTIMATE]) if rules.last_two else rank[j])

        moved = False
        if head_starts.most and now % TICK == 0:
            for j in range(steered, arrived):
                if start[j] == NONE:
                    moved |= _steer(
                        queue,
                        j,
                        arrival[j],
                        head_starts,
                        latest_sibling[family[j]] or latest[user[j]],
                    )
            for f in news[:n_news]:
                for j in _waiting_siblings(
                    f, oldest, next_sibling, start, arrived, chosen[: head_starts.revised]
                ):
                    moved |= _steer(queue, j, arrival[j], head_starts, latest_sibling[f])
                has_news[f] = False
            steered, n_news = arrived, 0
        tick = (
            now - now % TICK + TICK if head_starts.most and (steered < arrived or n_news) else NEVER
        )
        if now < event and not moved:
            continue

        n_chosen, wake, first = 0, NEVER, NONE if moved else first
        while n_waiting > n_chosen and free:
            if first == NONE:
                alone = (
                    n_waiting == 1 and start[arrived - 1] == NONE
                )  # the commonest case needs no search
                first = arrived - 1 if alone else head(queue, len(widths))
            if procs[first] > free:
                break
            n_chosen, free, first = (
                choose(queue, ranked, first, chosen, n_chosen),
                free - procs[first],
                NONE,
            )
        for j in chosen[:n_chosen]:
            start[j], running[n_running], n_running, n_waiting = (
                now,
                j,
                n_running + 1,
                n_waiting - 1,
            )
            heapq.heappush(endings, (now + runtime[j], j))
        if not (n_waiting and free):
            continue
        if not _any_narrow_enough(queue, widths, free) and (
            rules.patience == NEVER or promise[first] != NONE
        ):
            continue

        # Sort the running jobs by expected end. They are nearly in order from last time.
        kept = 0
        for j in running[:n_running]:
            if start[j] + runtime[j] > now:
                end = start[j] + raised(planned[j], now - start[j], requested[j], rules.correction)
                if rules.correction != SLURM or now - start[j] < planned[j]:
                    wake = min(wake, end)  # the plan changes when an estimate runs out
                k = kept
                while k > 0 and expected[k - 1] > end:
                    running[k], expected[k] = running[k - 1], expected[k - 1]
                    k -= 1
                running[k], expected[k], kept = j, end, kept + 1
        n_running, last = kept, 0
        base[0]["time"], base[0]["free"] = 0, free
        for k in range(n_running):
            total = base[last]["free"] + procs[running[k]]
            last += expected[k] - now > base[last]["time"]
            base[last]["time"], base[last]["free"] = expected[k] - now, total
        base[last + 1]["time"], base[last + 1]["free"] = NEVER, 0

        if promise[first] == NONE:
            promise[first] = now + earliest(base, procs[first], requested[first], NEVER)[0]
        kind = REQUEST if now - promise[first] >= rules.patience else ESTIMATE
        n_chosen = backfill(
            queue, ranked, widths, base[: last + 2], plan, first, kind, rules.reservations, chosen
        )
        for j in chosen[:n_chosen]:
            start[j], running[n_running], n_running, n_waiting = (
                now,
                j,
                n_running + 1,
                n_waiting - 1,
            )
            heapq.heappush(endings, (now + runtime[j], j))
            free, wake = free - procs[j], min(wake, now + planned[j])
    return start


@lean
def _steer(
    queue: np.ndarray, job: int, arrival: int, head_starts: HeadStarts, last_runtime: int
) -> bool:
    """Set a waiting job's head start, and say whether that changed it."""
    estimate = head_starts.estimate[job]
    if head_starts.by_rule and last_runtime:
        estimate = _blend(float(last_runtime), estimate, head_starts.ramp)
    key = arrival - _on_the_ramp(estimate, head_starts.most, head_starts.ramp)
    if key == queue[job]["key"]:
        return False
    remove(queue, job)
    add(queue, job, key)
    return True


@lean
def _any_narrow_enough(queue: np.ndarray, widths: np.ndarray, free: int) -> bool:
    tree = 0
    while top(queue, tree) == NONE:
        tree += 1
    return widths[tree] <= free


@compiled
def _siblings(family: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A linked list per family: its first job, and each job's next."""
    oldest, next_sibling = np.full(len(family), NEVER), np.full(len(family), NEVER)
    for job in range(len(family) - 1, -1, -1):
        next_sibling[job], oldest[family[job]] = oldest[family[job]], job
    return oldest, next_sibling


@compiled
def _waiting_siblings(
    family: int,
    oldest: np.ndarray,
    next_sibling: np.ndarray,
    start: np.ndarray,
    arrived: int,
    room: np.ndarray,
) -> np.ndarray:
    """The oldest of a family's waiting jobs, as many as `room` holds. Those that have started leave the list."""
    job, count = oldest[family], 0
    while job < arrived and count < len(room):
        if start[job] == NONE:
            room[count], count = job, count + 1
        elif count:
            next_sibling[room[count - 1]] = next_sibling[job]
        else:
            oldest[family] = next_sibling[job]
        job = next_sibling[job]
    return room[:count]
