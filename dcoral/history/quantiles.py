"""Quantiles and the likeliest runtime, read off a table of each job's CDF. Every runtime is log(runtime / request)."""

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
    quantiles, likeliest = np.zeros((len(weights), len(levels))), np.zeros(len(weights))
    knots, below, pending = np.empty(MOST_KNOTS), np.empty(MOST_KNOTS), np.empty((MOST_KNOTS, 2))
    for i in range(len(weights)):
        # Walk up from one second, halving a step while it is too coarse, so that knots crowd where the chance is.
        n_knots, n_pending, knots[0] = 1, 1, min(at_one_second[i], at_margin[i])
        below[0] = _below(knots[0], weights[i], centres[i], sharpness[i])
        pending[0] = (
            np.float64(at_margin[i]),
            _below(at_margin[i], weights[i], centres[i], sharpness[i]),
        )
        while n_pending:
            point, chance = pending[n_pending - 1]
            width, last = point - knots[n_knots - 1], below[n_knots - 1]
            if width * (chance - last) > COARSEST and n_knots + n_pending < MOST_KNOTS - 2:
                middle = point - width / 2
                pending[n_pending] = middle, _below(middle, weights[i], centres[i], sharpness[i])
                n_pending += 1
            else:
                knots[n_knots], below[n_knots] = point, max(chance, last)
                n_knots, n_pending = n_knots + 1, n_pending - 1
        k = 0
        for q, level in enumerate(levels):
            while k < n_knots and below[k] < level:
                k += 1
            if k == 0:
                quantiles[i, q] = knots[0]
            elif k < n_knots:  # or else it is the limit itself
                quantiles[i, q] = knots[k] - (knots[k] - knots[k - 1]) * (below[k] - level) / (
                    below[k] - below[k - 1]
                )
        likeliest[i] = _likeliest(knots[:n_knots], below[:n_knots])
    return quantiles, likeliest


@inlined
def _below(point: float, weights: np.ndarray, centres: np.ndarray, sharpness: np.ndarray) -> float:
    total, two = (
        np.float32(0),
        np.float32(2),
    )  # single precision throughout, for twice the components per instruction
    for c in range(len(weights)):
        x = (np.float32(point) - centres[c]) * sharpness[c]
        total += weights[c] * x / np.sqrt(two + x * x)
    return 0.5 + 0.5 * float(total)


@inlined
def _likeliest(knots: np.ndarray, below: np.ndarray) -> float:
    """A guess g scores t / g on a shorter runtime t and g / t on a longer one, so two running sums score them all."""
    shares = np.exp(knots)
    middles = np.sqrt(shares[1:] * shares[:-1])
    chances = below[1:] - below[:-1]
    shorter, longer = below[0] * shares[0], (chances / middles).sum() + 1 - below[-1]
    best, best_score = knots[0], shorter / shares[0] + longer * shares[0]
    for k in range(1, len(knots)):
        shorter, longer = (
            shorter + chances[k - 1] * middles[k - 1],
            longer - chances[k - 1] / middles[k - 1],
        )
        score = shorter / shares[k] + longer * shares[k]
        if score > best_score:
            best, best_score = knots[k], score
    return 0.0 if shorter + 1 - below[-1] >= best_score else best
