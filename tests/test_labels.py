import numpy as np
import pytest
from plain import table

import dcoral
from dcoral.labels import hit_limit, largest_class


@pytest.mark.parametrize(
    ("unused", "expected"),
    [
        (-1, 0),
        (-0.5, 0),
        (0, 1),
        (900, 1),
        (901, 2),
        (3600, 2),
        (3601, 3),
        (10_800, 3),
        (10_801, 4),
        (25_200, 4),
        (25_201, 5),
    ],
)
def test_edges(unused, expected):
    assert dcoral.label(table(submit=[0], requested=[30_000], runtime=[30_000 - unused])) == [
        expected
    ]


def test_an_unfinished_job_has_no_class():
    assert dcoral.label(table(submit=[0], requested=[60], runtime=[np.nan])) == [-1]


def test_a_request_on_an_edge_allows_nothing_beyond_it():
    assert largest_class([60, 900, 901, 3600, 25_200, 25_201]).tolist() == [1, 1, 2, 2, 4, 5]


def test_the_limit_is_hit_within_a_minute_or_five_percent_or_by_state():
    jobs = table(
        submit=[0] * 6,
        requested=[3600, 3600, 100, 100, 100, 3600],
        runtime=[3540, 3539, 95, 94, 130, 10],
        status=["completed"] * 5 + ["timeout"],
    )
    assert hit_limit(jobs).tolist() == [True, False, True, False, True, True]
