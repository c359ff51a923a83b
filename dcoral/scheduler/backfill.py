"""One pass of the scheduler: reserve processors for the first jobs in the queue, and start whatever fits around them.

The plan is a list of steps: from each `time`, in seconds from now, so many processors are `free`. A last
step at NEVER, with none, ends every search.
"""

import numpy as np

from dcoral.common.compiled import compiled
from dcoral.scheduler.waiting import NEVER, NONE, earlier, first, following, lean, remove, top

STEP = np.dtype([("time", "i8"), ("free", "i8")])
FIRST_HORIZON = 4 * 3600


@compiled
def backfill(
    queue: np.ndarray,
    ranked: np.ndarray,
    widths: np.ndarray,
    running: np.ndarray,
    plan: np.ndarray,
    head: int,
    kind: int,
    reservations: int,
    chosen: np.ndarray,
) -> int:
    """Move the jobs that start now from `queue` and `ranked` into `chosen`, and count them.

    `ranked` holds the same jobs in the order of backfilling, `running` is the plan before any reservation,
    and `plan` is room to work in. `reservations` is NEVER if every job has one.
    """
    n_chosen, horizon = 0, FIRST_HORIZON
    while True:
        n_steps, exact_until = len(running), NEVER
        for k in range(n_steps):
            plan[k] = running[k]
        for job in chosen[:n_chosen]:
            n_steps = _hold(
                plan, n_steps, 0, queue[job]["length"][kind], widths[queue[job]["tree"]]
            )
        length, width = queue[head]["length"][kind], widths[queue[head]["tree"]]
        n_steps = _hold(plan, n_steps, earliest(plan, width, length, NEVER)[0], length, width)
        if reservations > 1 and _next_to_start(queue, widths, plan, kind) != NONE:
            n_steps, n_chosen, exact_until = _reserve(
                queue,
                ranked,
                widths,
                plan,
                n_steps,
                head,
                kind,
                reservations - 1,
                horizon,
                chosen,
                n_chosen,
            )
        job = _next_to_start(ranked, widths, plan, kind)
        while job != NONE and queue[job]["length"][kind] <= exact_until:
            n_steps = _hold(
                plan, n_steps, 0, queue[job]["length"][kind], widths[queue[job]["tree"]]
            )
            n_chosen = choose(queue, ranked, job, chosen, n_chosen)
            job = _next_to_start(ranked, widths, plan, kind)
        if job == NONE:
            return n_chosen
        horizon = max(
            4 * horizon, 2 * queue[job]["length"][kind]
        )  # the plan must reach further to tell


@compiled
def _reserve(
    queue: np.ndarray,
    ranked: np.ndarray,
    widths: np.ndarray,
    plan: np.ndarray,
    n_steps: int,
    head: int,
    kind: int,
    reservations: int,
    horizon: int,
    chosen: np.ndarray,
    n_chosen: int,
) -> tuple[int, int, int]:
    """Give the jobs behind the head their earliest places, in order, for as long as any could still start now.

    A long queue is mostly jobs that cannot start before `horizon`. They are passed over, so the last
    value returned is the time up to which the plan is exact.
    """
    upcoming, n_trees = np.empty(len(widths), np.int64), 0  # the next job of each width
    for tree in range(len(widths)):
        if top(queue, tree) != NONE:
            job = first(queue, top(queue, tree), kind, NEVER)
            job = following(queue, job, kind, NEVER) if job == head else job
            upcoming[n_trees], n_trees = job, n_trees + (job != NONE)
    longest = np.full(
        len(widths), NEVER
    )  # no longer job of each width can start before the horizon
    exact_until, hopeful, counting = (
        NEVER,
        _next_to_start(queue, widths, plan, kind),
        reservations < NEVER // 2,
    )
    while reservations > 0 and hopeful != NONE:
        place = 0
        for k in range(1, n_trees):
            place = k if earlier(queue, upcoming[k], upcoming[place]) else place
        job, start = upcoming[place], NONE
        tree, length = queue[job]["tree"], queue[job]["length"][kind]
        if length <= longest[tree]:
            start, gap = earliest(plan, widths[tree], length, horizon)
            if start == NONE:
                exact_until, longest[tree] = horizon, gap
        upcoming[place] = following(queue, job, kind, NEVER if counting else longest[tree])
        if upcoming[place] == NONE:
            upcoming[place], n_trees = upcoming[n_trees - 1], n_trees - 1
        reservations -= start != 0
        if start == NONE:
            continue
        if (
            start + length > exact_until
        ):  # a job that was passed over may be in its way, so it is passed over too
            exact_until = horizon = start
            if start == 0:
                break
            continue
        n_steps = _hold(plan, n_steps, start, length, widths[tree])
        if start == 0:
            n_chosen = choose(queue, ranked, job, chosen, n_chosen)
        if start < queue[hopeful]["length"][kind]:
            hopeful = _next_to_start(queue, widths, plan, kind)
    return n_steps, n_chosen, exact_until


@lean
def choose(
    queue: np.ndarray, ranked: np.ndarray, job: int, chosen: np.ndarray, n_chosen: int
) -> int:
    remove(queue, job)
    if ranked.ctypes.data != queue.ctypes.data:  # in arrival order, the two are one
        remove(ranked, job)
    chosen[n_chosen] = job
    return n_chosen + 1


@lean
def earliest(plan: np.ndarray, width: int, length: int, before: int) -> tuple[int, int]:
    """When a job first fits, or NONE if not `before` then; and in that case the longest of its width that would."""
    k = longest = 0
    while plan[k]["time"] < before:
        start = plan[k]["time"]
        while plan[k]["free"] >= width and plan[k]["time"] < start + length:
            k += 1
        if plan[k]["time"] >= start + length:
            return start, length
        if plan[k]["time"] > start:
            longest = max(longest, plan[k]["time"] - start)
        k += 1
    return NONE, longest


@lean
def _next_to_start(queue: np.ndarray, widths: np.ndarray, plan: np.ndarray, kind: int) -> int:
    """The first job that fits the plan now."""
    best, k = NONE, 0
    for tree in range(len(widths) - 1, -1, -1):
        if widths[tree] <= plan[0]["free"] and top(queue, tree) != NONE:
            while plan[k]["free"] >= widths[tree]:
                k += 1
            job = first(queue, top(queue, tree), kind, plan[k]["time"])
            best = job if earlier(queue, job, best) else best
    return best


@lean
def _hold(plan: np.ndarray, n_steps: int, start: int, length: int, width: int) -> int:
    """Take processors from the time of one of the steps on, and return the new number of steps."""
    k = 0
    while plan[k]["time"] < start + length:
        plan[k]["free"] -= width if plan[k]["time"] >= start else 0
        k += 1
    if plan[k]["time"] == start + length:
        return n_steps
    for later in range(n_steps, k, -1):
        plan[later] = plan[later - 1]
    plan[k]["time"], plan[k]["free"] = start + length, plan[k - 1]["free"] + width
    return n_steps + 1
