"""Intervals must hold the truth about as often as they say, with few blocks too."""

import numpy as np
import pandas as pd
import pytest

from dcoral.common.resampling import interval, mean_draws, ratio_draws
from dcoral.common.units import DAY
from dcoral.scheduler import waits

TRIES = 400


def coverage(ends, truth):
    low, high = np.transpose(ends)
    return np.mean((low < truth) & (truth < high))


@pytest.mark.parametrize("n_blocks", [3, 7, 50])
def test_a_mean_is_covered(n_blocks):
    rng = np.random.default_rng(0)
    blocks = np.arange(n_blocks).repeat(5)
    ends = [interval(mean_draws(rng.normal(size=n_blocks)[blocks], blocks)) for _ in range(TRIES)]
    assert 0.92 < coverage(ends, 0) < 0.98


@pytest.mark.parametrize("n_blocks", [7, 15, 50])  # a verdict needs seven days
def test_a_ratio_is_covered(n_blocks):
    """Days differ in load, and the policy's effect differs by day, with a mean of 0.6."""
    rng = np.random.default_rng(0)
    blocks = np.arange(n_blocks).repeat(5)
    ends = []
    for _ in range(TRIES):
        before = rng.lognormal(0, 0.5, n_blocks)[blocks] * rng.exponential(size=len(blocks))
        effect = rng.gamma(9, 0.6 / 9, n_blocks)[blocks]
        ends.append(interval(ratio_draws(before * effect, before, blocks)))
    assert 0.91 < coverage(ends, 0.6) < 0.98


def test_the_mean_wait_and_its_99th_percentile_are_covered():
    rng = np.random.default_rng(0)
    submit = np.linspace(0, 7 * DAY, 2100, endpoint=False)
    found = []
    for _ in range(TRIES // 2):
        wait = rng.exponential(100, len(submit))
        found.append(waits.intervals(pd.DataFrame({"submit": submit, "wait": wait, "slowdown": 1})))
    assert 0.91 < coverage([ends["mean_wait"] for ends in found], 100) < 0.99
    assert 0.9 < coverage([ends["p99_wait"] for ends in found], 100 * np.log(100)) < 0.99


def test_pairing_removes_what_both_sides_share():
    before = np.random.default_rng(0).lognormal(0, 2, 30)
    assert interval(ratio_draws(before / 2, before, np.arange(30))) == pytest.approx((0.5, 0.5))
    assert interval(ratio_draws(0 * before, 0 * before, np.arange(30))) == (1, 1)


def test_one_block_gives_no_interval():
    values = np.arange(5.0)
    assert np.isnan(mean_draws(values, np.zeros(5))).all()
    assert np.isnan(ratio_draws(values, values, np.zeros(5))).all()
