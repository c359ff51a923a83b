"""The network's inputs by name, and the compiled loops that fill them. Every value is scaled to lie near [-1, 1].

Stored weights depend on the order of these fields and on `REFERENCE_EDGES`: a change needs a new model format.
"""

from functools import partial
from math import log, log1p
from typing import Any

import numpy as np

from dcoral.common.compiled import compiled, inlined

REFERENCE_EDGES = np.array(
    [900.0, 3600.0, 10800.0, 25200.0]
)  # the paper's, whichever classes are predicted
N_EDGES, N_CLASSES = len(REFERENCE_EDGES), len(REFERENCE_EDGES) + 2
N_LATEST, N_ALIKE, N_RUNNING = (
    12,
    8,
    4,
)  # tokens: the user's latest jobs, older ones like this one, running ones
N_FINISHED, N_TOKENS = N_LATEST + N_ALIKE, N_LATEST + N_ALIKE + N_RUNNING
DEPTH = 40  # how many of a group's events are looked at
FAST, SLOW = 0.5, 0.93  # the weight that a job keeps for each later one
USER_ENDS, ALIKE_ENDS, USER_STARTS = 0, 1, -1  # the timelines that supply tokens


def inputs(names: str, **lengths: int) -> np.dtype:
    """A record of named floats; those in `lengths` are arrays."""
    return np.dtype(
        [(name, "f4", (lengths[name],) if name in lengths else ()) for name in names.split()]
    )


def columns(record: Any, name: str) -> slice:
    """Where a named input lies, once its record is a row of floats."""
    field, offset = record.fields[name][:2]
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
    "filled running hit overran failed cancelled since_end since_submit recency relative_runtime used runtime "
    "same_request request_ratio same_width width_ratio same_name other_settings beside_cut implied_class",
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
    out: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fill the requests, summaries and tokens of `rows`, and note which job each token is."""
    requests, summaries, tokens, sources = out
    cuts, log_cuts = np.empty(N_EDGES), np.empty(N_EDGES)
    for k, i in enumerate(rows):
        job, request, shift = facts[i], requests[k], log(stretch[k])
        request.length = (job.log_requested + shift - 9) / 2
        for e in range(N_EDGES):  # a runtime below cuts[e] puts this job beyond edge e
            cuts[e] = job.requested - REFERENCE_EDGES[e] / stretch[k]
            log_cuts[e] = log(cuts[e]) if cuts[e] > 0 else -9.0
            if cuts[e] > 0:
                request.reaches[e], request.cut_share[e] = 1, cuts[e] / job.requested
                request.cut_length[e] = (log_cuts[e] + shift - 8) / 3
        for g in range(len(summaries[k])):
            _summarise(
                facts, i, _latest(orders[g], windows[g, i], DEPTH, 0), cuts, shift, summaries[k, g]
            )

        shown, n_alike, n_running, n_seen = sources[k], 0, 0, 0
        for slot, j in enumerate(_latest(orders[USER_ENDS], windows[USER_ENDS, i], N_LATEST, 0)):
            shown[slot] = j
            n_alike += facts[j].requested == job.requested and facts[j].log_procs == job.log_procs
        for slot, j in enumerate(
            _latest(orders[ALIKE_ENDS], windows[ALIKE_ENDS, i], N_ALIKE, n_alike)
        ):
            shown[N_LATEST + slot] = j
        for j in _latest(orders[USER_STARTS], windows[USER_STARTS, i], DEPTH + 1, 0):
            n_seen += j != i
            if (
                j != i
                and n_seen <= DEPTH
                and n_running < N_RUNNING
                and not facts[j].end <= job.submit
            ):
                shown[N_FINISHED + n_running] = j
                n_running += 1
        for slot, j in enumerate(shown):
            if j >= 0:
                _token(job, facts[j], slot, cuts, log_cuts, shift, tokens[k, slot])


@inlined
def _latest(order: np.ndarray, window: np.record, most: int, skipped: int) -> np.ndarray:
    """The last jobs in a window, newest first."""
    stop = max(window.stop - skipped, 0)
    return order[max(window.first, stop - most) : stop][::-1]


@inlined
def _class_of(runtime: float, requested: float, overran: bool, cuts: np.ndarray) -> int:
    """The class that this job would have with an earlier job's runtime."""
    beyond = 0
    for e in range(N_EDGES):
        beyond += runtime < cuts[e]
    return 0 if overran and runtime > requested else 1 + beyond


@inlined
def _summarise(
    facts: np.ndarray, i: int, past: np.ndarray, cuts: np.ndarray, shift: float, out: np.record
) -> None:
    """Two decayed histograms of the classes that a group's runtimes would give job i, and their spread."""
    if len(past) == 0:
        return
    job, latest = facts[i], facts[past[0]]
    fast, slow, total, hits, mean, square = 1 - FAST, 1.0, 0.0, 0.0, 0.0, 0.0
    for j in past:
        other = facts[j]
        c = _class_of(other.runtime, job.requested, other.runtime > other.requested, cuts)
        used = min(other.log_runtime - job.log_requested, 0.0)
        out.fast[c] += fast
        out.slow[c] += slow
        total, hits = total + slow, hits + slow * other.hit
        mean, square = mean + slow * used, square + slow * used * used
        fast, slow = fast * FAST, slow * SLOW
    for c in range(N_CLASSES):
        out.slow[c] /= total
    out.filled, out.count, out.hits = 1, log1p(len(past)) / 3, hits / total
    out["mean"], out.spread = (
        mean / total / 4,
        max(square / total - (mean / total) ** 2, 0.0) ** 0.5 / 2,
    )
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
    """An earlier job as this one sees it. A running job shows its time so far, and nothing of its end."""
    if slot >= N_FINISHED:
        runtime = max(job.submit - other.start, 1.0)
        log_runtime = log(runtime)
        out.running = 1
    else:
        runtime, log_runtime = other.runtime, other.log_runtime
        out.hit, out.overran = other.hit, runtime > other.requested
        out.failed, out.cancelled = other.failed, other.cancelled
        out.since_end = (log1p(job.submit - other.end) + shift - 8) / 4
    out.filled, out.recency = 1, 1 / (1 + slot % N_FINISHED)
    out.since_submit = (log1p(abs(job.submit - other.submit)) + shift - 8) / 4
    out.relative_runtime = min(log_runtime - job.log_requested, 1.0) / 4
    out.used, out.runtime = min(runtime / other.requested, 1.0), (log_runtime + shift - 6) / 3
    out.same_request, out.request_ratio = (
        other.requested == job.requested,
        (other.log_requested - job.log_requested) / 2,
    )
    out.same_width, out.width_ratio = (
        other.log_procs == job.log_procs,
        (other.log_procs - job.log_procs) / 2,
    )
    out.same_name = 0 if job.name < 0 else 1 if other.name == job.name else -1
    out.other_settings = other.queue != job.queue or other.memory != job.memory
    for e in range(N_EDGES):  # how clearly the runtime falls on one side of each edge
        out.beside_cut[e] = max(-1.0, min(1.0, 2 * (log_cuts[e] - log_runtime)))
    out.implied_class[_class_of(runtime, job.requested, runtime > other.requested, cuts)] = 1
