import numpy as np
import pandas as pd
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from workloads import workloads

import dcoral
from dcoral.history.network import QUANTILES
from dcoral.scheduler import waits
from dcoral.scheduler.choices import BACKFILLS, CORRECTIONS
from dcoral.scheduler.comparison import class_runtime
from dcoral.scheduler.replay import ModelPolicy
from dcoral.scheduler.simulator import raised
from dcoral.study.scheduling import PUBLISHED


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize(
    ("policy", "estimate", "backfill", "tolerance"),
    [
        ("EASY: requests", "request", "fcfs", 0.03),
        ("requests, shortest first", "request", "shortest", 0.03),
        ("true runtimes", "actual", "fcfs", 0.01),
        ("true runtimes, shortest first", "actual", "shortest", 0.01),
    ],
)
def test_published_slowdowns(real_log, name, policy, estimate, backfill, tolerance):
    slowdown = dcoral.replay(real_log(name), estimate, backfill)["slowdown"].mean()
    assert slowdown == pytest.approx(PUBLISHED.loc[policy, name], rel=tolerance)


def test_by_hand():
    # The second job needs the whole machine. The third could run beside the first, but asks for too long.
    jobs = plain.table(submit=[0, 1, 2], procs=[1, 2, 1], requested=[100, 50, 200], runtime=[100, 60, 5])
    schedule = dcoral.replay(jobs, procs=2)
    assert schedule["start"].tolist() == [0, 100, 150]
    assert schedule["slowdown"].tolist() == [1, 149 / 50, 153 / 10]
    assert waits.summarise(schedule) == pytest.approx(
        {"bounded_slowdown": 19.28 / 3, "mean_wait": 247 / 3, "p99_wait": 148, "max_wait": 148}
    )
    assert waits.waits_by_width(schedule)["mean_wait"].to_dict() == {"10-50%": 74, "over 50%": 99}
    assert dcoral.replay(jobs, "actual", procs=2)["start"].tolist() == [0, 100, 2]


@pytest.mark.parametrize(("correction", "expected"), [("request", 1000), ("steps", 460), ("pbs", 300), ("slurm", 600)])
def test_corrections_by_hand(correction, expected):
    assert raised(100, 200, 1000, CORRECTIONS.index(correction)) == expected


@pytest.mark.parametrize("backfill", BACKFILLS)
@pytest.mark.parametrize("correction", CORRECTIONS)
@given(jobs=workloads, seed=st.integers(0, 99), last_two=st.booleans())
def test_against_the_plain_version(backfill, correction, jobs, seed, last_two):
    estimates = "last-two" if last_two else 150 * np.random.default_rng(seed).integers(1, 30, len(jobs))
    schedule = dcoral.replay(jobs, estimates, backfill, correction)
    assert schedule["start"].tolist() == plain.easy(jobs, 8, estimates, backfill == "shortest", correction).tolist()
    start, end = schedule["start"].to_numpy(), (schedule["start"] + schedule["runtime"]).to_numpy()
    assert (start >= jobs["submit"]).all()
    assert (((start <= start[:, None]) & (start[:, None] < end)) @ jobs["procs"]).max() <= 8


@given(
    jobs=workloads,
    seed=st.integers(0, 99),
    patience=st.sampled_from([0, 300, 1000]),
    plan=st.sampled_from(["request", "estimate"]),
)
def test_protection_of_the_head_against_the_plain_version(jobs, seed, patience, plan):
    estimates = np.minimum(150 * np.random.default_rng(seed).integers(1, 10, len(jobs)), jobs["requested"])
    predictions = pd.DataFrame(dict.fromkeys(QUANTILES, estimates))
    schedule = dcoral.replay(
        jobs, "model", "shortest", predictions=predictions, policy=ModelPolicy("q50", patience, plan)
    )
    assert (
        schedule["start"].tolist()
        == plain.easy(jobs, 8, estimates, True, patience=patience, plan=plan.replace("request", "requested")).tolist()
    )


def test_machine_size_and_jobs_that_do_not_fit():
    jobs = plain.table(submit=[0, 5, 10], procs=[4, 2, 3], requested=60, runtime=10)
    with pytest.warns(dcoral.LogWarning, match="peak use of 6"):
        assert dcoral.replay(jobs)["wait"].max() == 0
    with pytest.warns(dcoral.LogWarning, match="1 jobs are wider"):
        assert dcoral.replay(jobs, procs=3).index.tolist() == [1, 2]


def test_classes_become_the_middle_of_their_runtimes():
    assert class_runtime(pd.Series([600, 600, 7200, 7200, 36_000]), np.array([0, 1, 2, 3, 5])).tolist() == [
        600,
        300,
        4950,
        1800,
        5400,
    ]
