"""The compiled loops behind `RelativeHistory.describe`. Every value is scaled to lie near [-1, 1]."""

from math import log, log1p

import numpy as np
from numba import njit

from dcoral.labels import EDGES

FACTS = np.dtype(
    [(name, "f8") for name in ("submit", "start", "end", "requested", "runtime")]
    + [(name, "f4") for name in ("log_requested", "log_runtime", "log_procs")]
    + [(name, "i4") for name in ("name", "queue", "memory")]
    + [(name, "?") for name in ("hit", "failed", "cancelled")],
    align=True,
)
N_LATEST, N_ALIKE, N_RUNNING = (12, 8, 4)  # tokens: the user's latest jobs, older ones like this one, running ones
N_TOKENS, N_TOKEN = N_LATEST + N_ALIKE + N_RUNNING, 28
N_REQUEST, N_SUMMARY = 13, 19
DEPTH = 40  # how many of a group's events are looked at
FAST, SLOW = 0.5, 0.93  # the weight that a job keeps for each later one


@njit(cache=True)
def describe(
    facts: np.ndarray, windows: np.ndarray, rows: np.ndarray, stretch: np.ndarray, query: np.ndarray, tokens: np.ndarray
) -> None:
    cuts, log_cuts = np.empty(4), np.empty(4)
    for k, i in enumerate(rows):
        job, shift = facts[i], log(stretch[k])
        query[k, 0] = (job.log_requested + shift - 9) / 2
        for e in range(4):  # a runtime below cuts[e] puts this job beyond edge e
            cuts[e] = job.requested - EDGES[e] / stretch[k]
            log_cuts[e] = log(cuts[e]) if cuts[e] > 0 else -9.0
            if cuts[e] > 0:
                query[k, 1 + e], query[k, 5 + e] = 1, cuts[e] / job.requested
                query[k, 9 + e] = (log_cuts[e] + shift - 8) / 3
        for g in range(len(windows) - 1):
            past = windows[g, 0, max(windows[g, 1, i], windows[g, 2, i] - DEPTH) : windows[g, 2, i]]
            _summarise(facts, i, past, cuts, shift, query[k, N_REQUEST + g * N_SUMMARY :])

        latest = windows[0, 0, max(windows[0, 1, i], windows[0, 2, i] - N_LATEST) : windows[0, 2, i]]
        for slot, j in enumerate(latest[::-1]):
            _token(facts, i, j, slot, False, cuts, log_cuts, shift, tokens[k, slot])
        n_shown = 0
        for j in latest:
            n_shown += facts[j].requested == job.requested and facts[j].log_procs == job.log_procs
        stop = windows[1, 2, i] - n_shown
        for slot, j in enumerate(windows[1, 0, max(windows[1, 1, i], stop - N_ALIKE) : max(stop, 0)][::-1]):
            _token(facts, i, j, N_LATEST + slot, False, cuts, log_cuts, shift, tokens[k, N_LATEST + slot])
        n_running = n_seen = 0
        for j in windows[-1, 0, windows[-1, 1, i] : windows[-1, 2, i]][::-1]:
            if n_running == N_RUNNING or n_seen == DEPTH:
                break
            n_seen += j != i
            if j != i and not facts[j].end <= job.submit:
                _token(facts, i, j, n_running, True, cuts, log_cuts, shift, tokens[k, n_running - N_RUNNING])
                n_running += 1


@njit(cache=True, inline="always")
def _class_of(runtime: float, requested: float, overran: bool, cuts: np.ndarray) -> int:
    """The class that this job would have with an earlier job's runtime."""
    if overran and runtime > requested:
        return 0
    return 1 + int(runtime < cuts[0]) + int(runtime < cuts[1]) + int(runtime < cuts[2]) + int(runtime < cuts[3])


@njit(cache=True, inline="always")
def _summarise(facts: np.ndarray, i: int, past: np.ndarray, cuts: np.ndarray, shift: float, out: np.ndarray) -> None:
    """Two decayed histograms of the classes that a group's runtimes would give job i, and their spread."""
    if len(past) == 0:
        return
    job, latest = facts[i], facts[past[-1]]
    fast, slow, total, hits, mean, square = 1 - FAST, 1.0, 0.0, 0.0, 0.0, 0.0
    for j in past[::-1]:
        other = facts[j]
        c = _class_of(other.runtime, job.requested, other.runtime > other.requested, cuts)
        used = min(other.log_runtime - job.log_requested, 0.0)
        out[c] += fast
        out[6 + c] += slow
        total, hits = total + slow, hits + slow * other.hit
        mean, square = mean + slow * used, square + slow * used * used
        fast, slow = fast * FAST, slow * SLOW
    for c in range(6):
        out[6 + c] /= total
    out[12], out[13], out[14] = 1, log1p(len(past)) / 3, hits / total
    out[15], out[16] = mean / total / 4, max(square / total - (mean / total) ** 2, 0.0) ** 0.5 / 2
    out[17] = min(latest.log_runtime - job.log_requested, 0.0) / 4
    out[18] = (log1p(job.submit - latest.end) + shift - 8) / 4


@njit(cache=True, inline="always")
def _token(
    facts: np.ndarray,
    i: int,
    j: int,
    rank: int,
    running: bool,
    cuts: np.ndarray,
    log_cuts: np.ndarray,
    shift: float,
    out: np.ndarray,
) -> None:
    """Job j as job i sees it. A running job shows its time so far, and nothing of its end."""
    job, other = facts[i], facts[j]
    if running:
        runtime = max(job.submit - other.start, 1.0)
        log_runtime = log(runtime)
        out[1] = 1
    else:
        runtime, log_runtime = other.runtime, other.log_runtime
        out[2], out[3], out[4], out[5] = other.hit, runtime > other.requested, other.failed, other.cancelled
        out[6] = (log1p(job.submit - other.end) + shift - 8) / 4
    out[0] = 1  # the slot is filled
    out[7] = (log1p(abs(job.submit - other.submit)) + shift - 8) / 4
    out[8] = 1 / (1 + rank)
    out[9] = min(log_runtime - job.log_requested, 1.0) / 4
    out[10] = min(runtime / other.requested, 1.0)
    out[11] = (log_runtime + shift - 6) / 3
    out[12], out[13] = other.requested == job.requested, (other.log_requested - job.log_requested) / 2
    out[14], out[15] = other.log_procs == job.log_procs, (other.log_procs - job.log_procs) / 2
    out[16] = 0 if job.name < 0 else 1 if other.name == job.name else -1
    out[17] = other.queue != job.queue or other.memory != job.memory
    for e in range(4):  # how clearly the runtime falls on one side of each edge
        out[18 + e] = max(-1.0, min(1.0, 2 * (log_cuts[e] - log_runtime)))
    out[22 + _class_of(runtime, job.requested, runtime > other.requested, cuts)] = 1
