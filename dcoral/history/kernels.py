"""The network's inputs by name, and the compiled loops that fill them.

Each logarithm is shifted and divided by constants that bring it near [-1, 1]. Stored weights depend
on those, on the order of the fields and on `REFERENCE_EDGES`: a change needs a new model format.

A *cut* is the runtime below which a job falls beyond a class's edge. In training, time may be
*stretched* by a factor, whose logarithm is `shift`.
"""

from functools import partial
from math import log, log1p
from typing import Any

import numpy as np

from dcoral.common.compiled import compiled, inlined

# The paper's edges, whichever classes are predicted.
REFERENCE_EDGES = np.array([900.0, 3600.0, 10800.0, 25200.0])
N_EDGES = len(REFERENCE_EDGES)
N_CLASSES = N_EDGES + 2

# A job's tokens, in order:
N_LATEST = 12  # the user's latest finished jobs,
N_ALIKE = 8  # older ones with this request and width,
N_RUNNING = 4  # and running ones.
N_FINISHED = N_LATEST + N_ALIKE
N_TOKENS = N_FINISHED + N_RUNNING
# The timelines that supply them, as places in `RelativeHistory.orders`.
USER_ENDS = 0
ALIKE_ENDS = 1
USER_STARTS = -1

DEPTH = 40  # how many of a group's events are looked at
# In a summary's two histograms, the weight that a job keeps for each later one.
FAST = 0.5
SLOW = 0.93


def inputs(names: str, **lengths: int) -> np.dtype:
    """A record of named floats; those in `lengths` are arrays."""
    return np.dtype([(name, "f4", lengths.get(name, ())) for name in names.split()])


def columns(record: Any, name: str) -> slice:
    """Where a named input lies, once its record is a row of four-byte floats."""
    field, offset = record.fields[name]
    return slice(offset // 4, (offset + field.itemsize) // 4)


FACTS = np.dtype(
    [(name, "f8") for name in ("submit", "start", "end", "requested", "runtime")]
    + [(name, "f4") for name in ("log_requested", "log_runtime", "log_procs")]
    + [(name, "i4") for name in ("name", "queue", "memory")]
    + [(name, "?") for name in ("hit", "failed", "cancelled")],
    align=True,
)
WINDOW = np.dtype([("first", "i4"), ("stop", "i4")])  # the part of a timeline that a job has seen
REQUEST = inputs(
    "length reaches cut_share cut_length", reaches=N_EDGES, cut_share=N_EDGES, cut_length=N_EDGES
)
SUMMARY = inputs(
    "fast slow filled count hits mean spread latest since", fast=N_CLASSES, slow=N_CLASSES
)
TOKEN = inputs(
    "filled running hit overran failed cancelled since_end since_submit recency relative_runtime "
    "used runtime same_request request_ratio same_width width_ratio same_name other_settings "
    "beside_cut implied_class",
    beside_cut=N_EDGES,
    implied_class=N_CLASSES,
)


@partial(compiled, nogil=True)
def describe(
    facts: np.ndarray,
    orders: np.ndarray,
    windows: np.ndarray,
    rows: np.ndarray,
    stretch: np.ndarray,
    requests: np.ndarray,
    summaries: np.ndarray,
    tokens: np.ndarray,
    token_jobs: np.ndarray,
) -> None:
    """For the jobs `rows`, fill the last four arrays. `token_jobs` gets each token's position."""
    cuts = np.empty(N_EDGES)
    log_cuts = np.empty(N_EDGES)
    for k, i in enumerate(rows):
        job = facts[i]
        shift = log(stretch[k])
        request = requests[k]
        request.length = (job.log_requested + shift - 9) / 2
        for e in range(N_EDGES):
            cuts[e] = job.requested - REFERENCE_EDGES[e] / stretch[k]
            log_cuts[e] = -9.0  # far below any runtime
            if cuts[e] > 0:
                log_cuts[e] = log(cuts[e])
                request.reaches[e] = 1
                request.cut_share[e] = cuts[e] / job.requested
                request.cut_length[e] = (log_cuts[e] + shift - 8) / 3
        for g, summary in enumerate(summaries[k]):
            _summarise(facts, job, _latest(orders, windows, g, i, DEPTH, 0), cuts, shift, summary)
        _choose_tokens(facts, orders, windows, i, token_jobs[k])
        for slot, j in enumerate(token_jobs[k]):
            if j >= 0:
                _token(job, facts[j], slot, cuts, log_cuts, shift, tokens[k, slot])


@inlined
def _latest(
    orders: np.ndarray, windows: np.ndarray, timeline: int, i: int, most: int, skipped: int
) -> np.ndarray:
    """The last jobs that job i has seen on a timeline, newest first, past the newest `skipped`."""
    window = windows[timeline, i]
    stop = max(window.stop - skipped, 0)
    return orders[timeline, max(window.first, stop - most) : stop][::-1]


@inlined
def _choose_tokens(
    facts: np.ndarray, orders: np.ndarray, windows: np.ndarray, i: int, out: np.ndarray
) -> None:
    """Put the position of an earlier job in each of job i's slots that there is one for."""
    job = facts[i]
    n_alike = n_running = n_seen = 0
    for slot, j in enumerate(_latest(orders, windows, USER_ENDS, i, N_LATEST, 0)):
        out[slot] = j
        n_alike += facts[j].requested == job.requested and facts[j].log_procs == job.log_procs
    for slot, j in enumerate(_latest(orders, windows, ALIKE_ENDS, i, N_ALIKE, n_alike)):
        out[N_LATEST + slot] = j
    for j in _latest(orders, windows, USER_STARTS, i, DEPTH + 1, 0):
        if j == i:  # it started at once, which it must not learn
            continue
        n_seen += 1
        has_ended = facts[j].end <= job.submit
        if n_seen <= DEPTH and n_running < N_RUNNING and not has_ended:
            out[N_FINISHED + n_running] = j
            n_running += 1


@inlined
def _class_of(runtime: float, requested: float, overran: bool, cuts: np.ndarray) -> int:
    """The class that a job with this request would have with an earlier job's runtime."""
    beyond = 0
    for e in range(N_EDGES):
        beyond += runtime < cuts[e]
    return 0 if overran and runtime > requested else 1 + beyond


@inlined
def _summarise(
    facts: np.ndarray,
    job: np.record,
    past: np.ndarray,
    cuts: np.ndarray,
    shift: float,
    out: np.record,
) -> None:
    """Fill a `SUMMARY` of a group's jobs `past`, as `job` sees them.

    It holds two fading histograms of the classes that their runtimes would give this job, and the
    mean and spread of log(their runtime / this request).
    """
    if len(past) == 0:
        return
    fast = 1 - FAST
    slow = 1.0
    total = hits = used_sum = square_sum = 0.0
    for j in past:
        other = facts[j]
        implied = _class_of(other.runtime, job.requested, other.runtime > other.requested, cuts)
        used = min(other.log_runtime - job.log_requested, 0.0)
        out.fast[implied] += fast
        out.slow[implied] += slow
        total += slow
        hits += slow * other.hit
        used_sum += slow * used
        square_sum += slow * used * used
        fast *= FAST
        slow *= SLOW
    for implied in range(N_CLASSES):
        out.slow[implied] /= total
    mean = used_sum / total
    latest = facts[past[0]]
    out.filled = 1
    out.count = log1p(len(past)) / 3
    out.hits = hits / total
    out["mean"] = mean / 4
    out.spread = max(square_sum / total - mean**2, 0.0) ** 0.5 / 2
    out.latest = min(latest.log_runtime - job.log_requested, 0.0) / 4
    out.since = (log1p(job.submit - latest.end) + shift - 8) / 4


@inlined
def _token(
    job: np.record,
    other: np.record,
    slot: int,
    cuts: np.ndarray,
    log_cuts: np.ndarray,
    shift: float,
    out: np.record,
) -> None:
    """Fill a `TOKEN`: the job `other` as `job` sees it. A running one shows nothing of its end."""
    if slot >= N_FINISHED:
        runtime = max(job.submit - other.start, 1.0)
        log_runtime = log(runtime)
        out.running = 1
    else:
        runtime = other.runtime
        log_runtime = other.log_runtime
        out.hit = other.hit
        out.overran = runtime > other.requested
        out.failed = other.failed
        out.cancelled = other.cancelled
        out.since_end = (log1p(job.submit - other.end) + shift - 8) / 4
    out.filled = 1
    out.recency = 1 / (1 + slot % N_FINISHED)
    out.since_submit = (log1p(abs(job.submit - other.submit)) + shift - 8) / 4
    out.relative_runtime = min(log_runtime - job.log_requested, 1.0) / 4
    out.used = min(runtime / other.requested, 1.0)
    out.runtime = (log_runtime + shift - 6) / 3
    out.same_request = other.requested == job.requested
    out.request_ratio = (other.log_requested - job.log_requested) / 2
    out.same_width = other.log_procs == job.log_procs
    out.width_ratio = (other.log_procs - job.log_procs) / 2
    if job.name >= 0:  # else it has none, and this stays 0
        out.same_name = 1 if other.name == job.name else -1
    out.other_settings = other.queue != job.queue or other.memory != job.memory
    for e in range(N_EDGES):  # how clearly the runtime falls on one side of each edge
        out.beside_cut[e] = max(-1.0, min(1.0, 2 * (log_cuts[e] - log_runtime)))
    out.implied_class[_class_of(runtime, job.requested, runtime > other.requested, cuts)] = 1
