"""Quantiles and the likeliest runtime, read off a table of each job's CDF.

Every runtime here is log(runtime / request). A table's points are its *knots*.
"""

from functools import partial

import numpy as np

from dcoral.common.compiled import compiled, inlined

COARSEST = 2e-3  # the most that a step of the table may span, as its width times its chance
MOST_KNOTS = 1024


@partial(compiled, nogil=True, fastmath=True, error_model="numpy")
def read_off(
    weights: np.ndarray,
    centres: np.ndarray,
    sharpness: np.ndarray,
    at_margin: np.ndarray,
    at_one_second: np.ndarray,
    levels: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each job's quantiles at the rising `levels`, and its likeliest runtime.

    `sharpness` is 1 / scale. A job's table runs from `at_one_second` to the limit's `at_margin`.
    """
    quantiles = np.zeros((len(weights), len(levels)))
    likeliest = np.zeros(len(weights))
    knots = np.empty(MOST_KNOTS)
    below = np.empty(MOST_KNOTS)
    pending = np.empty((MOST_KNOTS, 2))  # a stack of later knots, with the chance below each
    for i in range(len(weights)):
        mixture = weights[i], centres[i], sharpness[i]
        knots[0] = min(at_one_second[i], at_margin[i])
        below[0] = _below(knots[0], mixture)
        pending[0] = np.float64(at_margin[i]), _below(at_margin[i], mixture)
        n_knots = n_pending = 1
        # Walk up, halving a step while it is too coarse, so that knots crowd where the chance is.
        while n_pending:
            point, chance = pending[n_pending - 1]
            width = point - knots[n_knots - 1]
            last = below[n_knots - 1]
            if width * (chance - last) > COARSEST and n_knots + n_pending < MOST_KNOTS - 2:
                middle = point - width / 2
                pending[n_pending] = middle, _below(middle, mixture)
                n_pending += 1
            else:
                knots[n_knots] = point
                below[n_knots] = max(chance, last)
                n_knots += 1
                n_pending -= 1
        k = 0
        for q, level in enumerate(levels):
            while k < n_knots and below[k] < level:
                k += 1
            if k == 0:
                quantiles[i, q] = knots[0]
            elif k < n_knots:  # or else it is the limit itself
                step = knots[k] - knots[k - 1]
                quantiles[i, q] = knots[k] - step * (below[k] - level) / (below[k] - below[k - 1])
        likeliest[i] = _likeliest(knots[:n_knots], below[:n_knots])
    return quantiles, likeliest


@inlined
def _below(point: float, mixture: tuple[np.ndarray, ...]) -> float:
    """One job's CDF, in single precision, for twice the components per instruction."""
    weights, centres, sharpness = mixture
    total = np.float32(0)
    for c in range(len(weights)):
        x = (np.float32(point) - centres[c]) * sharpness[c]
        total += weights[c] * x / np.sqrt(np.float32(2) + x * x)
    return 0.5 + 0.5 * float(total)


@inlined
def _likeliest(knots: np.ndarray, below: np.ndarray) -> float:
    """The knot with the best expected min/max accuracy, or 0 if the limit's is better.

    A guess g scores t / g on a shorter runtime t, and g / t on a longer one. So two running sums,
    of t below the guess and of 1 / t above it, score every guess.
    """
    shares = np.exp(knots)
    middles = np.sqrt(shares[1:] * shares[:-1])
    chances = below[1:] - below[:-1]
    shorter = below[0] * shares[0]
    longer = (chances / middles).sum() + 1 - below[-1]
    best = knots[0]
    best_score = shorter / shares[0] + longer * shares[0]
    for k in range(1, len(knots)):
        shorter += chances[k - 1] * middles[k - 1]
        longer -= chances[k - 1] / middles[k - 1]
        score = shorter / shares[k] + longer * shares[k]
        if score > best_score:
            best = knots[k]
            best_score = score
    return 0.0 if shorter + 1 - below[-1] >= best_score else best
