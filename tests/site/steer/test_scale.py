import numpy as np
import pandas as pd
import pytest

from dcoral.site.steer.scale import Scale, check_settings

CONFIG = {
    "PriorityType": "priority/multifactor",
    "PriorityWeightAge": "10080",
    "PriorityMaxAge": "7-00:00:00",
}
DAY = 86_400


def test_points_by_hand():
    """A point a minute, a step of 6,048 s, and every value rounded down to end in 8."""
    seconds, days_old = np.array(
        [(3600, 0), (400, 0), (DAY, 5), (DAY, 6.5), (DAY, 6.9), (DAY, 30)]
    ).T
    assert Scale.of(CONFIG).points(seconds, days_old * DAY).tolist() == [58, 0, 1438, 598, 0, 0]


@pytest.mark.parametrize("seed", range(10))
def test_no_job_is_overtaken_by_one_over_h_younger(seed):
    """By Slurm's own formula, up to a step after the run, among jobs of up to three times the greatest age."""
    random = np.random.default_rng(seed)
    scale = Scale(int(10 ** random.uniform(3, 7)), random.uniform(1, 14) * DAY, {})
    most = random.uniform(0.05, 1) * scale.max_age
    age, seconds = (
        random.uniform(0, 3 * scale.max_age, 1000),
        random.choice([0, most / 2, most], 1000),
    )

    def worst_overtaking(points):
        priority = (
            scale.weight * np.minimum((age + scale.max_age / 100) / scale.max_age, 1) + points
        )
        return (age[:, None] - age)[priority[:, None] < priority].max()

    assert most / 3 < worst_overtaking(scale.points(seconds, age)) <= most
    assert worst_overtaking(seconds * scale.weight / scale.max_age) > most  # without the cut


def test_the_cut_changes_once_a_step_and_not_on_every_run():
    ages = np.arange(6 * DAY, 7 * DAY, 60)
    assert len(set(Scale.of(CONFIG).points(np.full(len(ages), DAY), ages))) <= 15


@pytest.mark.parametrize(
    ("setting", "remedy"),
    [
        ({"PriorityType": "priority/basic"}, "set PriorityType=priority/multifactor"),
        ({"PrioritySiteFactorPlugin": "site_factor/ours"}, "remove PrioritySiteFactorPlugin"),
        ({"PriorityFlags": "NO_FAIR_TREE,INCR_ONLY"}, "remove that flag"),
        ({"PriorityWeightAge": "0"}, "Raise it to 1000 "),
        ({"PriorityWeightAge": "300"}, "24 h would be 43 points"),
        ({"PriorityMaxAge": "00:00:00"}, "PriorityMaxAge is under"),
    ],
)
def test_refusals_give_a_remedy(setting, remedy):
    with pytest.raises(ValueError, match=remedy):
        check_settings(CONFIG | setting)
        Scale.of(CONFIG | setting).check(24)


def test_reach_counts_close_pairs_within_a_partition():
    """An hour is 60 points. Of the four pairs, (0, 50), (50, 100) and (7, 7) are closer than that."""
    waiting = pd.DataFrame({"queue": list("aaabbb"), "others": [0, 50, 100, 7, 7, np.nan]})
    weights = {
        "PriorityWeightQOS": "5000",
        "PriorityWeightTRES": "CPU=600,gres/gpu:a100=400",
        "PriorityWeightAssoc": "0",
    }
    words = Scale.of(CONFIG | weights).reach(1, waiting)
    assert (
        "QOS=5000, PriorityWeightTRES=1000 can" in words
        and "60 points, or 1% " in words
        and "75% of the pairs" in words
    )
    assert (
        Scale.of(CONFIG | {"PriorityWeightTRES": "(null)", "PriorityWeightQOS": "10"}).reach(
            1, waiting
        )
        is None
    )
