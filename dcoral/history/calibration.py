"""`soft_walltime`: an upper estimate of the runtime, held to a chosen coverage."""

import numpy as np
import pandas as pd

from dcoral.common.compiled import compiled
from dcoral.features.timeline import Events
from dcoral.history.layers import LEVELS
from dcoral.history.network import QUANTILES
from dcoral.logs.table import aligned, capped_runtime, finished

RATE = 0.002  # how far one finished job moves the quantile level


def check_coverage(coverage: float) -> None:
    if not (isinstance(coverage, float) and 0 < coverage < 1):
        raise ValueError(f"coverage is {coverage!r}; it must lie between 0 and 1, as 0.9 does")


def soft_walltime(jobs: pd.DataFrame, forecast: pd.DataFrame, coverage: float = 0.9) -> np.ndarray:
    """Seconds, above 0 and at most the request, that min(runtime, request) stays within for `coverage` of jobs.

    This is adaptive conformal inference (Gibbs and Candès, 2021). A job gets the network's quantile
    at the current level. When it ends, a miss raises the level and a hit lowers it, in the
    proportion that makes the long-run share of misses 1 - coverage, however the workload drifts.
    """
    check_coverage(coverage)
    ends = Events(jobs, "end")
    requested, forecast = jobs["requested"].to_numpy(float), aligned(forecast, jobs, "forecast")
    quantiles, levels = forecast[QUANTILES].to_numpy(np.float32), np.array([0, *LEVELS, 1])
    return _track(
        quantiles, levels, requested, capped_runtime(jobs), ends.order, ends.first_seen, coverage
    )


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
    soft, level, n_ended = np.empty(len(requested)), coverage, 0
    for i in range(len(requested)):
        while n_ended < len(requested) and first_seen[n_ended] <= i:
            j = end_order[n_ended]
            level += RATE * ((used[j] > soft[j]) - (1 - coverage))
            n_ended += 1
        # Between two quantiles, interpolate on a log scale; level 0 is a second, and level 1 the request.
        k = min(max(int(np.searchsorted(levels, level)), 1), len(levels) - 1)
        low = quantiles[i, k - 2] if k > 1 else 1.0
        high = quantiles[i, k - 1] if k < len(levels) - 1 else requested[i]
        part = min(max((level - levels[k - 1]) / (levels[k] - levels[k - 1]), 0.0), 1.0)
        soft[i] = min(np.ceil(low * (high / low) ** part - 1e-6), requested[i])
    return soft


def score_soft_walltime(jobs: pd.DataFrame, soft: np.ndarray) -> dict[str, float]:
    """Over the finished jobs: the share covered, and the requested processor-hours that the plan no longer holds."""
    done, soft = finished(jobs), np.asarray(aligned(soft, jobs, "soft"))
    requested, procs = (jobs[name].to_numpy(float)[done] for name in ("requested", "procs"))
    used = capped_runtime(jobs)[done]
    freed = requested - np.maximum(
        soft[done], used
    )  # time that an outlived estimate gives back is not freed
    return {
        "coverage": float((used <= soft[done]).mean()),
        "freed_hours": float(freed @ procs / 3600),
        "freed_share": float(freed @ procs / (requested @ procs)),
    }
