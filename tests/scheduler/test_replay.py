import _thread
import signal
import threading

import numpy as np
import pandas as pd
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from workloads import workloads

import dcoral
from dcoral.history.network import QUANTILES
from dcoral.logs.sources import synthetic
from dcoral.scheduler import class_runtime, waits
from dcoral.scheduler.choices import BACKFILLS, CORRECTIONS
from dcoral.scheduler.plan import raised
from dcoral.scheduler.replay import ModelPolicy
from dcoral.study.studies.scheduling import REPLAYED_LOGS

# The mean bounded slowdowns that Gaussier et al. (SC15) recorded.
PUBLISHED = pd.DataFrame.from_dict(
    {
        "EASY: requests": (92.58, 49.57, 87.87, 36.52),
        "requests, shortest first": (69.41, 30.04, 84.89, 19.83),
        "true runtimes": (71.72, 37.17, 70.48, 30.62),
        "true runtimes, shortest first": (49.85, 17.57, 56.84, 13.18),
    },
    "index",
    columns=REPLAYED_LOGS,
)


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
    # The second job needs the whole machine. The third fits beside the first, but asks too much.
    jobs = plain.table(
        submit=[0, 1, 2], procs=[1, 2, 1], requested=[100, 50, 200], runtime=[100, 60, 5]
    )
    schedule = dcoral.replay(jobs, procs=2)
    assert schedule["start"].tolist() == [0, 100, 150]
    assert schedule["slowdown"].tolist() == [1, 149 / 50, 153 / 10]
    assert waits.summarise(schedule) == pytest.approx(
        {"bounded_slowdown": 19.28 / 3, "mean_wait": 247 / 3, "p99_wait": 148, "max_wait": 148}
    )
    by_width = waits.who_pays(schedule, schedule).loc["width", "after"]
    assert by_width.to_dict() == {"10-50%": 74, "over 50%": 99}
    assert dcoral.replay(jobs, "actual", procs=2)["start"].tolist() == [0, 100, 2]


@pytest.mark.parametrize(
    ("correction", "expected"), [("request", 1000), ("steps", 460), ("pbs", 300), ("slurm", 600)]
)
def test_corrections_by_hand(correction, expected):
    assert raised(100, 200, 1000, CORRECTIONS.index(correction)) == expected


@pytest.mark.parametrize("backfill", BACKFILLS)
@pytest.mark.parametrize("correction", CORRECTIONS)
@given(jobs=workloads, seed=st.integers(0, 99), last_two=st.booleans())
def test_against_the_plain_version(backfill, correction, jobs, seed, last_two):
    estimates = (
        "last-two" if last_two else 150 * np.random.default_rng(seed).integers(1, 30, len(jobs))
    )
    schedule = dcoral.replay(jobs, estimates, backfill, correction)
    assert (
        schedule["start"].tolist()
        == plain.easy(jobs, 8, estimates, backfill == "shortest", correction).tolist()
    )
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
    estimates = np.minimum(
        150 * np.random.default_rng(seed).integers(1, 10, len(jobs)), jobs["requested"]
    )
    predictions = pd.DataFrame(dict.fromkeys(QUANTILES, estimates))
    schedule = dcoral.replay(
        jobs,
        "model",
        "shortest",
        predictions=predictions,
        policy=ModelPolicy("q50", patience, plan),
    )
    assert (
        schedule["start"].tolist()
        == plain.easy(
            jobs, 8, estimates, True, patience=patience, plan=plan.replace("request", "requested")
        ).tolist()
    )


def test_machine_size_and_jobs_that_do_not_fit():
    jobs = plain.table(submit=[0, 5, 10], procs=[4, 2, 3], requested=60, runtime=10)
    with pytest.warns(dcoral.LogWarning, match="peak use of 6"):
        assert dcoral.replay(jobs)["wait"].max() == 0
    with pytest.warns(dcoral.LogWarning, match="1 jobs are wider"):
        assert dcoral.replay(jobs, procs=3).index.tolist() == [1, 2]


def test_classes_become_the_middle_of_their_runtimes():
    assert class_runtime(
        pd.Series([600, 600, 7200, 7200, 36_000]), np.array([0, 1, 2, 3, 5])
    ).tolist() == [
        600,
        300,
        4950,
        1800,
        5400,
    ]


@given(jobs=workloads, seed=st.integers(0, 99))
def test_any_estimate_can_have_the_guard(jobs, seed):
    ours = pd.Series(150 * np.random.default_rng(seed).integers(1, 10, len(jobs)))
    guarded, unguarded = (
        plain.easy(jobs, 8, ours, True, **guard)
        for guard in ({"patience": 0, "plan": "requested"}, {})
    )
    assert dcoral.replay(jobs, ours, "shortest", guard=True)["start"].tolist() == guarded.tolist()
    for point in ours, ours.to_numpy(), ours.to_frame("predicted_runtime"), ours.to_frame("q40"):
        assert (
            dcoral.replay(jobs, "model", "shortest", predictions=point)["start"].tolist()
            == guarded.tolist()
        )
    assert (
        dcoral.replay(jobs, "model", "shortest", predictions=ours, guard=False)["start"].tolist()
        == unguarded.tolist()
    )


def test_estimates_go_by_label_and_cannot_be_negative(site):
    ours = site["runtime"] / 2
    predictions = pd.DataFrame(dict.fromkeys(QUANTILES, ours)).assign(job_id=site["job_id"])
    expected = dcoral.replay(site, ours.to_numpy(), "shortest", guard=True)
    assert not expected.equals(dcoral.replay(site, ours.to_numpy()[::-1], "shortest", guard=True))
    assert expected.equals(
        dcoral.replay(site, ours.sample(frac=1, random_state=0), "shortest", guard=True)
    )
    in_order = dcoral.replay(site, "model", "shortest", predictions=predictions)
    assert in_order.equals(
        dcoral.replay(site, "model", "shortest", predictions=predictions.sort_values("q50"))
    )
    with pytest.raises(ValueError, match="0 or more"):
        dcoral.replay(site, -ours)
    with pytest.raises(ValueError, match="predicted_runtime"):
        dcoral.replay(site, "model", predictions=predictions[["job_id"]])


@pytest.mark.parametrize(
    "form", [lambda times: times, np.asarray, list, lambda times: times.astype(object)]
)
def test_timedeltas_are_refused_and_never_taken_for_seconds(form):
    jobs = plain.table(
        submit=[0, 1, 2], procs=[1, 2, 1], requested=[1000, 500, 3600], runtime=[1000, 500, 100]
    )
    times = form(pd.to_timedelta(jobs["runtime"] + 0.25, unit="s"))
    calls = [
        {"estimate": times},
        {"head_start": times},
        {"estimate": "model", "predictions": times},
        {"estimate": "model", "predictions": pd.DataFrame({"q40": times, "q90": 5})},
        {"head_start": "model", "predictions": pd.DataFrame({"predicted_runtime": times})},
        {"estimate": "soft-walltime", "predictions": pd.DataFrame({"soft_walltime": times})},
        {"jobs": jobs.assign(requested=times)},
        {"jobs": jobs.assign(submit=pd.to_datetime(jobs["submit"], unit="s"))},
    ]
    for call in calls:
        with pytest.raises(ValueError, match="as seconds"):
            dcoral.replay(**{"jobs": jobs, "procs": 2} | call)
    with pytest.raises(ValueError, match="from 0 to"):
        dcoral.replay(jobs, procs=2, head_start="rule", head_start_hours=np.timedelta64(5, "m"))
    assert dcoral.replay(jobs, jobs["runtime"] + 0.25, procs=2)["wait"].tolist() == [0, 999, 0]


def test_jobs_take_what_they_held_from_when_they_were_eligible():
    jobs = plain.table(
        submit=[0, 1, 2],
        eligible=[0, 50, 2],
        start=[0, 200, 100],
        allocated=[4, 4, np.nan],
        requested=100,
        runtime=100,
    )
    schedule = dcoral.replay(jobs, procs=4)
    assert schedule[["submit", "start", "wait", "procs"]].T.to_numpy().tolist() == [
        [0, 1, 2],
        [0, 200, 100],
        [0, 150, 98],
        [4, 4, 1],
    ]
    assert dcoral.replay(jobs, procs=4, held=False)["wait"].tolist() == [0, 0, 0]
    assert dcoral.replay(jobs, procs=4, usable=0.5)["procs"].tolist() == [2, 2, 1]


def test_a_few_wider_allocations_change_nothing_unless_asked(site):
    jobs = site.assign(allocated=site["procs"] + (site.index % 50 == 0))
    assert dcoral.replay(jobs).equals(dcoral.replay(site))
    assert dcoral.replay(jobs, procs=999, held=True)["procs"].tolist() == jobs["allocated"].tolist()


def test_who_pays_by_hand():
    jobs = plain.table(
        user=["a", "a", "b", "b"],
        submit=0,
        procs=[1, 1, 1, 10],
        requested=9999,
        runtime=[5, 5, 5, 4000],
    )
    before, after = jobs.assign(wait=[10, 30, 20, 100]), jobs.assign(wait=[0, 0, 0, 400])
    before.attrs = after.attrs = {"machine_procs": 10}
    assert waits.who_pays(after, before).T.to_dict("list") == {
        ("length", "up to 1 min"): [3, 20, 0],
        ("length", "1-6 h"): [1, 100, 400],
        ("width", "2-10%"): [3, 20, 0],
        ("width", "over 50%"): [1, 100, 400],
    }
    assert waits.user_waits(after, before, jobs).reset_index().to_numpy().tolist() == [
        ["b", 2, 60, 200],
        ["a", 2, 20, 0],
    ]


def test_an_interrupt_stops_the_compiled_loop():
    jobs = synthetic.generate("synthetic-A", 60_000)
    dcoral.replay(jobs[:9])
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    others = set(threading.enumerate())
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        dcoral.replay(jobs, procs=64, reservations=50_000)  # minutes of work
    for thread in set(threading.enumerate()) - others:
        thread.join(20)
        assert not thread.is_alive()
