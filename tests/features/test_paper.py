import numpy as np
import plain
import pytest
from hypothesis import given
from workloads import workloads

import dcoral
from dcoral.features.rules import last_job_runtime, last_two_runtime


def test_by_hand():
    jobs = plain.table(
        submit=[0, 0, 0, 0, 100],
        start=[0, 10, 40, 100, 100],
        runtime=[30, 90, 500, 500, 5],
        procs=[2, 4, 8, 1, 6],
        requested=600,
    )
    row = dcoral.paper_features(jobs).iloc[-1]
    expected = {
        "last_runtime": 90,
        "second_last_runtime": 30,
        "third_last_runtime": 0,
        "mean_last_three": 60,
        "mean_procs": 3,
        "procs_over_mean": 2,
        "since_last_end": 0,
        "user_permille": 1000,
        "queue_changed": 0,
        "running_jobs": 2,
        "running_procs": 9,
        "running_elapsed": 60,
        "running_longest": 60,
    }
    assert row[list(expected)].to_dict() == expected
    assert len(row) == 26 and dcoral.pbs_features(jobs).shape == (5, 36)


@given(workloads)
def test_against_the_plain_loop(jobs):
    np.testing.assert_allclose(dcoral.paper_features(jobs), plain.paper_features(jobs), atol=1e-9)


def test_against_the_plain_loop_on_a_real_log(real_log):
    jobs = real_log("Leuven", unfinished=True)
    features = dcoral.paper_features(jobs)
    np.testing.assert_allclose(features, plain.paper_features(jobs), atol=1e-9)


def test_unsorted_jobs_are_refused(site):
    with pytest.raises(ValueError, match="submit order"):
        dcoral.paper_features(site[::-1])


def test_rules_by_hand():
    jobs = plain.table(
        submit=[0, 1000, 2000, 3000, 3001],
        requested=[600, 100, 600, 900, 50],
        runtime=[601, 40, 301, 9, 9],
    )
    assert last_job_runtime(jobs).tolist() == [600, 100, 601, 301, 50]
    assert last_two_runtime(jobs).tolist() == [600, 100, 320, 171, 50]
