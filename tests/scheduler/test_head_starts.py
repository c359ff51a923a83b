import math

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from workloads import workload

import dcoral
from dcoral.scheduler.head_starts import RAMP, REVISED, default_hours, estimates, head_start_seconds


def ragged(seed, tick, n_jobs=45):
    """Times on and off the minute, and a deep queue."""
    jobs = workload(seed, n_jobs, tick)
    return jobs.assign(procs=np.random.default_rng(seed).integers(1, 7, len(jobs)))


jobs_off_the_minute = st.builds(ragged, st.integers(0, 10**6), st.sampled_from([7, 20, 45]))


@pytest.mark.parametrize("reservations", [1, 3, "all"])
@pytest.mark.parametrize("head_start", ["none", "request", "rule", "rule-unrevised", "actual"])
@given(jobs=jobs_off_the_minute, hours=st.sampled_from([0.05, 1, 100]), shortest=st.booleans())
def test_against_the_plain_version(reservations, head_start, jobs, hours, shortest):
    settings = {} if head_start == "none" else {"head_start": head_start, "head_start_hours": hours}
    ours = dcoral.replay(
        jobs, backfill="shortest" if shortest else "fcfs", reservations=reservations, **settings
    )
    estimate = head_start.removesuffix("-unrevised")
    if head_start == "actual":
        estimate = ours["runtime"].to_numpy()
    steering = plain.HeadStarts(hours, estimate, RAMP, REVISED if head_start == "rule" else 0)
    depth = math.inf if reservations == "all" else reservations
    theirs = plain.backfilling(jobs, 8, depth, steering if settings else None, shortest)
    assert ours["start"].tolist() == theirs.tolist()


@pytest.mark.parametrize("reservations", [5, "all"])
@given(seed=st.integers(0, 10**6), tick=st.sampled_from([300, 3000]))
def test_passing_over_distant_reservations_changes_nothing(reservations, seed, tick):
    jobs = ragged(seed, tick)
    jobs["requested"] = np.ceil(
        jobs["runtime"] * np.random.default_rng(seed).uniform(1, 4, len(jobs))
    )
    expected = plain.backfilling(jobs, 8, math.inf if reservations == "all" else reservations)
    assert dcoral.replay(jobs, reservations=reservations)["start"].tolist() == expected.tolist()


@given(jobs=jobs_off_the_minute)
def test_only_the_oldest_siblings_are_revised(jobs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dcoral.scheduler.replay.REVISED", 2)
        ours = dcoral.replay(jobs, head_start="rule", head_start_hours=1)
    expected = plain.backfilling(jobs, 8, 1, plain.HeadStarts(1, "rule", RAMP, 2))
    assert ours["start"].tolist() == expected.tolist()


def test_the_ramp_by_hand():
    halfway = math.sqrt(RAMP.short * RAMP.long)
    lead = head_start_seconds([0, RAMP.short, halfway * 0.9999, RAMP.long, 10 * RAMP.long], hours=2)
    assert lead.tolist() == [7200, 7200, 3600, 0, 0]


def two_waiting(short_submitted):
    """The processor is taken until 5,000 s. A day-long job queues at 10 s; a short one later."""
    return plain.table(
        submit=[0, 10, short_submitted], requested=[5000, 86_400, 10], runtime=[5000, 100, 10]
    )


@pytest.mark.parametrize(
    ("submitted", "hours", "goes_first"),
    [
        (3609, 1, True),
        (3610, 1, False),  # a whole head start later
        (4979, 9, True),
        (4981, 9, False),  # its head start would arrive at 5,040 s
    ],
)
def test_a_head_start_is_bounded_and_arrives_on_the_minute(submitted, hours, goes_first):
    schedule = dcoral.replay(
        two_waiting(submitted), procs=1, head_start="request", head_start_hours=hours
    )
    assert schedule["start"].tolist() == ([0, 5010, 5000] if goes_first else [0, 5000, 5100])


@given(jobs=jobs_off_the_minute, head_start=st.sampled_from(["request", "rule", "actual"]))
def test_nobody_is_overtaken_from_further_back_than_the_longest_head_start(jobs, head_start):
    jobs = jobs.assign(procs=8)  # so that none is backfilled
    schedule = dcoral.replay(jobs, head_start=head_start, head_start_hours=0.05)
    submit, start = schedule["submit"].to_numpy(), schedule["start"].to_numpy()
    assert not ((submit[:, None] > submit + 180) & (start[:, None] < start)).any()


def test_a_job_moves_up_when_its_sibling_fails_at_once():
    jobs = plain.table(
        user=["c", "a", "b", "b", "a"],
        submit=[0, 1, 2, 3, 4],
        requested=86_400,
        runtime=[100, 1, 1000, 1000, 1],
    )
    settings = {"procs": 1, "head_start_hours": 1}
    schedule = dcoral.replay(jobs, head_start="rule-unrevised", **settings)
    assert schedule["start"].tolist() == [0, 100, 101, 1101, 2101]
    jobs["runtime"] = [100, 1, 50_000, 1000, 1]
    schedule = dcoral.replay(jobs, head_start="rule", **settings)
    assert schedule["start"].tolist() == [0, 100, 101, 50_102, 50_101]


def test_the_live_rule_reads_siblings_that_ended_by_now():
    jobs = plain.table(
        submit=[0, 5, 6], start=[0, 500, np.nan], requested=10_000, runtime=[100, 400, np.nan]
    )
    assert [estimates(jobs, now=now)[2] for now in (None, 99, 100, 900)] == pytest.approx(
        [10_000, 10_000, 1000, 2000]
    )
    assert estimates(jobs, "request").tolist() == [10_000] * 3


@pytest.mark.parametrize(("wait", "hours"), [(0, 24), (1, 1), (1800, 24), (7200, 96), (10**6, 168)])
def test_the_default_length_follows_the_recorded_waits(wait, hours):
    submit = np.arange(200.0)
    assert (
        default_hours(plain.table(submit=submit, start=submit + wait, requested=9, runtime=9))
        == hours
    )


def test_own_estimates_and_point_predictions_are_one_policy(site):
    ours = site["runtime"].clip(10, site["requested"])
    expected = dcoral.replay(site, head_start=ours.to_numpy())["start"]
    assert not expected.equals(dcoral.replay(site)["start"])
    assert expected.equals(dcoral.replay(site, head_start="actual")["start"])
    assert expected.equals(
        dcoral.replay(site, head_start=ours.sample(frac=1, random_state=0))["start"]
    )
    assert expected.equals(dcoral.replay(site, head_start="model", predictions=ours)["start"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"head_start": "best"}, "head_start is 'best'"),
        ({"head_start": [1, -1, 1]}, "0 or more"),
        ({"head_start": [1, 1]}, "a row for each"),
        ({"head_start": "rule", "head_start_hours": -1}, "from 0 to"),
        ({"head_start": "rule", "head_start_hours": math.nan}, "from 0 to"),
        ({"head_start_hours": 5}, "add a head start"),
        ({"reservations": 0}, "1 or more"),
        ({"reservations": "many"}, '"all"'),
        ({"usable": 0}, "share of the machine"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        dcoral.replay(two_waiting(20), procs=1, **settings)
