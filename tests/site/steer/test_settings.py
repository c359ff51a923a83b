import numpy as np
import pandas as pd
import pytest

from dcoral.scheduler.priority import Priority
from dcoral.site.steer.plan import changing_places
from dcoral.site.steer.settings import check_scale, check_settings, outweighed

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
    assert Priority.of(CONFIG).points(seconds, days_old * DAY).tolist() == [58, 0, 1438, 598, 0, 0]


@pytest.mark.parametrize("seed", range(10))
def test_no_job_is_overtaken_by_one_over_h_younger(seed):
    """By Slurm's formula, a step after the run, among jobs of up to three times the most age."""
    random = np.random.default_rng(seed)
    scale = Priority("", int(10 ** random.uniform(3, 7)), max_age=random.uniform(1, 14) * DAY)
    most = random.uniform(0.05, 1) * scale.max_age
    age = random.uniform(0, 3 * scale.max_age, 1000)
    seconds = random.choice([0, most / 2, most], 1000)

    def worst_overtaking(points):
        priority = scale.age * np.minimum((age + scale.max_age / 100) / scale.max_age, 1) + points
        return (age[:, None] - age)[priority[:, None] < priority].max()

    assert most / 3 < worst_overtaking(scale.points(seconds, age)) <= most
    assert worst_overtaking(seconds * scale.age / scale.max_age) > most  # without the cut


def test_the_cut_changes_once_a_step_and_not_on_every_run():
    ages = np.arange(6 * DAY, 7 * DAY, 60)
    assert len(set(Priority.of(CONFIG).points(np.full(len(ages), DAY), ages))) <= 15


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
        check_scale(Priority.of(CONFIG | setting), 24)


def test_raising_every_weight_is_not_offered_as_a_remedy():
    priority = Priority.of(CONFIG | {"PriorityWeightAge": "10", "PriorityWeightQOS": "9000"})
    with pytest.raises(ValueError, match="changes your policy.*no gain is expected.*dcoral report"):
        check_scale(priority, 24)


@pytest.mark.parametrize(
    ("fair_share", "others", "expected"),
    [
        (0, {"a": [0, 50, 100]}, False),  # the quartiles are 50 apart
        (0, {"a": [0, 0], "b": [0, 70, 140]}, True),
        (0, {"a": [0, 0], "b": [9000, 9000]}, False),  # as from a partition's weight
        (0, {"a": [0, 0, 0, 0, 9000]}, False),  # one urgent job leaves the rest to reorder
        (100, {"a": [np.nan]}, False),
        (130, {"a": [np.nan]}, True),
    ],
)
def test_other_factors_rule_if_they_spread_jobs_wider_than_a_head_start(
    fair_share, others, expected
):
    """An hour is 60 points."""
    priority = Priority.of(CONFIG | {"PriorityWeightFairShare": str(fair_share)})
    rows = [(queue, points) for queue in others for points in others[queue]]
    assert outweighed(priority, 1, pd.DataFrame(rows, columns=["queue", "others"])) == expected


def test_jobs_that_change_places_by_hand():
    """In a, 2 passes 1, and in b, 5 passes 4: it has three tasks. 3 and 6 stay, and 7 is held."""
    jobs = pd.DataFrame(
        [
            (1, "a", 100, 0, 8, 1, False),
            (2, "a,b", 90, 0, 58, 1, False),
            (3, "a", 50, 0, 48, 1, False),
            (4, "b", 80, 38, 8, 1, False),
            (5, "b", 60, 0, 0, 3, False),
            (6, "b", 50, 0, 0, 1, False),
            (7, "b", 70, 0, 0, 1, True),
        ],
        columns=["job_id", "queue", "priority", "has", "wants", "tasks", "idle"],
    )
    assert changing_places(jobs) == 6
