"""Samples and intervals.

Jobs are correlated in time, so an interval resamples blocks of time, not jobs. There is one
bootstrap, `deviations`. Its draws depend on the number of blocks alone, so two statistics of the
same blocks are paired: their draws may be subtracted or divided.
"""

import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from dcoral.common.units import DAY, WEEK

DRAWS = 2000
FEWEST = 3  # blocks, seeds or sites: with fewer, a 95% interval misses over 1 time in 20
TINY = 1e-9  # added to both sides of a ratio, so that 0 over 0 is 1


def sample_rows(n_rows: int, most: int | None) -> np.ndarray:
    """The positions of at most `most` rows: the same for every method and seed, to pair them."""
    if most is None or n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def time_blocks(seconds: np.ndarray) -> np.ndarray:
    """The week of each time, or its day if they span under eight weeks."""
    days = seconds // DAY - seconds.min() // DAY
    return (days // 7 if np.ptp(seconds) >= 8 * WEEK else days).astype(int)


@lru_cache(16)
def deviations(n_items: int, name: str = "") -> np.ndarray:
    """How many more times than once each item is picked: a row per draw, a column per item.

    A plain bootstrap of few items is too sure, so the rows are widened as Student's t is wider
    than the normal. The same `name` gives the same draws, and another gives independent ones.
    With under `FEWEST` items all is NaN, and so is every interval that is made of it.
    """
    from scipy.special import ndtri, stdtrit

    if n_items < FEWEST:
        return np.full((DRAWS, n_items), np.nan)
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    picks = rng.multinomial(n_items, np.full(n_items, 1 / n_items), DRAWS)
    unbiased = (picks - 1) * np.sqrt(n_items / (n_items - 1))
    widened = unbiased * stdtrit(n_items - 1, 0.975) / ndtri(0.975)
    widened.flags.writeable = False  # every caller shares it
    return widened


def mean_draws(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The mean of `values` in each draw of their blocks."""
    block = np.unique(blocks, return_inverse=True)[1]
    return block_draws(np.bincount(block, values), np.bincount(block))


def block_draws(totals: np.ndarray, sizes: np.ndarray, name: str = "") -> np.ndarray:
    """A mean in each draw of blocks, from each block's total and its number of values."""
    mean = totals.sum() / sizes.sum()
    return mean + deviations(len(sizes), name) @ (totals - mean * sizes) / sizes.sum()


def jackknife(without: np.ndarray, name: str = "") -> np.ndarray:
    """How far a statistic moves in each draw, from its values with each item left out in turn."""
    influence = (without.mean() - without) * (1 - 1 / len(without))
    return deviations(len(without), name) @ influence


def ratio_draws(ours: np.ndarray, theirs: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The sum of `ours` over that of `theirs` in each draw. Neither may be negative.

    A few congested weeks can hold most of both sums, so a block counts by how far the ratio's
    logarithm moves when it is left out.
    """
    block = np.unique(blocks, return_inverse=True)[1]
    top = np.bincount(block, ours)
    bottom = np.bincount(block, theirs)
    without = np.log((top.sum() - top + TINY) / (bottom.sum() - bottom + TINY))
    return (top.sum() + TINY) / (bottom.sum() + TINY) * np.exp(jackknife(without))


def interval(draws: ArrayLike) -> tuple[float, float]:
    """The ends of the middle 95% of the draws."""
    low, high = np.quantile(np.asarray(draws, float), [0.025, 0.975])
    return float(low), float(high)
