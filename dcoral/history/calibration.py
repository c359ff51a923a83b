"""`soft_walltime`: an upper estimate of the runtime, held to a chosen coverage."""

import numpy as np
import pandas as pd

from dcoral.common.compiled import compiled
from dcoral.common.units import HOUR
from dcoral.features.timeline import Events
from dcoral.history.layers import LEVELS
from dcoral.history.network import QUANTILES
from dcoral.logs.table import capped_runtime, finished

RATE = 0.002  # how far one finished job moves the quantile level


def soft_walltime(jobs: pd.DataFrame, forecast: pd.DataFrame, coverage: float = 0.9) -> np.ndarray:
    """Seconds that min(runtime, request) stays within for `coverage` of the jobs.

    This is adaptive conformal inference (Gibbs and Candès, 2021). A job gets the network's quantile
    at the current level. When it ends, a miss raises the level and a hit lowers it, in the
    proportion that makes the long-run share of misses 1 - coverage, however the workload drifts.
    """
    ends = Events(jobs, "end")
    quantiles = forecast[QUANTILES].to_numpy(np.float32)
    levels = np.array([0, *LEVELS, 1])
    requested = jobs["requested"].to_numpy(float)
    used = capped_runtime(jobs)
    return _track(quantiles, levels, requested, used, ends.order, ends.first_seen, coverage)


@compiled
def _track(
    quantiles: np.ndarray,
    levels: np.ndarray,
    requested: np.ndarray,
    used: np.ndarray,
    end_order: np.ndarray,
    first_seen: np.ndarray,
    coverage: float,
) -> np.ndarray:
    soft = np.empty(len(requested))
    runtimes = np.ones(len(levels))  # at each level: a second at 0, and the request at 1
    level = coverage
    n_ended = 0
    for i in range(len(requested)):
        while n_ended < len(requested) and first_seen[n_ended] <= i:
            j = end_order[n_ended]
            missed = used[j] > soft[j]
            level += RATE * (missed - (1 - coverage))
            n_ended += 1
        runtimes[1:-1] = quantiles[i]
        runtimes[-1] = requested[i]
        between = np.exp(np.interp(level, levels, np.log(runtimes)))
        soft[i] = min(np.ceil(between - 1e-6), requested[i])
    return soft


def score_soft_walltime(jobs: pd.DataFrame, soft: np.ndarray) -> dict[str, float]:
    """The `coverage` of the finished jobs, and the requested processor-hours that `soft` frees.

    `freed_hours` and `freed_share` leave out the time that a job ran past its estimate.
    """
    done = finished(jobs)
    soft = np.asarray(soft)[done]
    requested, procs = (jobs[name].to_numpy(float)[done] for name in ("requested", "procs"))
    used = capped_runtime(jobs)[done]
    freed = (requested - np.maximum(soft, used)) @ procs
    return {
        "coverage": float((used <= soft).mean()),
        "freed_hours": float(freed / HOUR),
        "freed_share": float(freed / (requested @ procs)),
    }


def overrun_share(jobs: pd.DataFrame, soft: np.ndarray) -> float:
    """The share of these finished jobs' processor-hours that ran past `soft`."""
    used = capped_runtime(jobs)
    procs = jobs["procs"].to_numpy(float)
    return float(np.maximum(used - soft, 0) @ procs / (used @ procs))


def describe_soft_walltime(jobs: pd.DataFrame, soft: np.ndarray) -> str:
    """What `soft` does for these finished jobs, in words that follow its name."""
    scores = score_soft_walltime(jobs, soft)
    return (
        f"covers {scores['coverage']:.1%} and frees {scores['freed_hours']:,.0f} "
        f"requested processor-hours ({scores['freed_share']:.0%}); "
        f"{overrun_share(jobs, soft):.0%} of the work runs past it"
    )


def fixed_cap(jobs: pd.DataFrame, coverage: float) -> np.ndarray:
    """The simplest rival: each request, cut at the one runtime that covers these finished jobs."""
    cap = np.quantile(capped_runtime(jobs), coverage, method="inverted_cdf")
    return np.minimum(jobs["requested"].to_numpy(float), cap)
