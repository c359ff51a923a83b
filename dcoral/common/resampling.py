"""Samples and intervals. Jobs are correlated in time, so an interval resamples blocks of time, not jobs."""

import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from dcoral.common.units import DAY, WEEK

DRAWS = 2000


def sample_rows(n_rows: int, most: int | None) -> np.ndarray:
    """The same sample for every method and seed, so that their scores are paired."""
    if most is None or n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def time_blocks(seconds: np.ndarray) -> np.ndarray:
    """The week of each time, or its day if they span under eight weeks."""
    days = seconds // DAY - seconds.min() // DAY
    return (days // 7 if np.ptp(seconds) >= 8 * WEEK else days).astype(int)


@lru_cache(16)
def resample(n_items: int, name: str = "") -> np.ndarray:
    """How often each item is picked in each draw. The same name gives the same draws, which pairs them."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    picks = rng.multinomial(n_items, np.full(n_items, 1 / n_items), DRAWS).astype(float)
    picks.flags.writeable = False  # every caller shares it
    return picks


def resampled_mean(values: ArrayLike, blocks: np.ndarray) -> np.ndarray:
    """The mean over jobs in each draw of blocks."""
    block = np.unique(blocks, return_inverse=True)[1]
    picks = resample(int(block.max()) + 1)
    return picks @ np.bincount(block, np.asarray(values, float)) / (picks @ np.bincount(block))


def deviations(n_items: int, name: str = "") -> np.ndarray:
    """`resample` less 1, widened as Student's t is wider than the normal. A bootstrap of few items is too sure."""
    from scipy.special import ndtri, stdtrit

    if n_items < 2:
        return np.zeros((DRAWS, n_items))
    return (
        (resample(n_items, name) - 1)
        * np.sqrt(n_items / (n_items - 1))
        * stdtrit(n_items - 1, 0.975)
        / ndtri(0.975)
    )


def mean_draws(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """`resampled_mean`, for an interval that holds with few blocks too. With one block there is none: NaN."""
    block = np.unique(blocks, return_inverse=True)[1]
    excess = np.bincount(block, values - values.mean()) if block.any() else np.array([np.nan])
    return values.mean() + deviations(len(excess)) @ excess / len(values)


def interval(draws: ArrayLike) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.quantile(np.asarray(draws, float), [0.025, 0.975])
    return float(low), float(high)
