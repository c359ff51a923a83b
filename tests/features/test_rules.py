from collections import Counter

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from workloads import workloads

import dcoral
from dcoral.features.rules import rule_classes, vote_class, vote_runtime
from dcoral.labels import EDGES, class_names
from dcoral.scoring.rolling import usual_features


@given(workloads, st.sampled_from([tuple(EDGES), (300, 1000), ()]))
def test_the_vote_is_the_plain_one(jobs, edges):
    def class_of(unused):
        return 0 if unused < 0 else 1 + sum(unused > edge for edge in edges)

    ended = list(jobs.sort_values(["end", "submit", "runtime", "requested", "procs"]).itertuples())
    for job, ours in zip(jobs.itertuples(), vote_class(jobs, edges)):
        past = [
            one
            for one in ended
            if one.end <= job.submit and (one.user, one.requested) == (job.user, job.requested)
        ]
        votes = Counter({class_of(job.requested): 0.3})
        for group in past, [one for one in past if one.procs == job.procs]:
            for age, one in enumerate(group[:-11:-1]):
                votes[class_of(job.requested - one.runtime)] += 0.7**age
        assert votes[ours] == pytest.approx(max(votes.values()))


def test_two_older_jobs_outvote_the_latest():
    jobs = plain.table(submit=9000 * np.arange(4), requested=7200, runtime=[7000, 7000, 10, 1])
    assert vote_class(jobs).tolist() == [3, 1, 1, 1]
    assert vote_runtime(jobs).tolist() == [7200, 7000, 7000, 7000]


def test_the_vote_on_a_real_log(real_log):
    jobs = real_log("KTH")
    assert (vote_class(jobs) == dcoral.label(jobs)).mean() == pytest.approx(0.717, abs=5e-4)


def test_other_edges():
    jobs = plain.table(submit=[0] * 4, requested=1000, runtime=[1001, 940, 939, 1])
    assert dcoral.label(jobs, edges=[60, 600]).tolist() == [0, 1, 2, 3]
    assert dcoral.label(jobs, edges=[0, 60, 600]).tolist() == [0, 1, 2, 3]
    assert class_names() == dcoral.CLASSES
    assert class_names([60, 7200]) == ("under", "<=1m", "1m-2h", ">2h")


@pytest.mark.parametrize(
    "edges", [900, [900, 900], [3600, 900], [-1, 5], [np.nan], ["soon"], [[1, 2]]]
)
def test_impossible_edges(site, edges):
    with pytest.raises(ValueError, match="rising numbers of seconds"):
        dcoral.label(site, edges)


@pytest.mark.parametrize("edges", [range(1, 1001), [*range(1000, 0, -1)], ["soon"] * 1000])
def test_a_thousand_edges_get_one_short_line(site, edges):
    with pytest.raises(ValueError, match="^.{,140}$"):
        dcoral.label(site, edges)


@pytest.mark.parametrize(
    "honest",
    [
        dcoral.pbs_features,
        usual_features,
        rule_classes,
        vote_runtime,
        lambda jobs: jobs.groupby("user")["submit"].diff(),
    ],
)
def test_honest_features_pass_the_check(site, honest):
    assert "No leak" in dcoral.check_causal(honest, site[:400], trials=10)


@pytest.mark.parametrize(
    "leak",
    [
        lambda jobs: jobs["runtime"] > 600,
        lambda jobs: jobs["start"] - jobs["submit"],
        lambda jobs: jobs["status"] == "completed",
        lambda jobs: jobs.groupby("user")["runtime"].shift(),  # the job before may still be running
        lambda jobs: jobs.groupby("user")["requested"].transform("size"),
        lambda jobs: jobs["requested"] / jobs["requested"].mean(),
    ],
)
def test_a_leak_is_named(site, leak):
    with pytest.raises(ValueError, match="^mine: for job"):
        dcoral.check_causal(lambda jobs: jobs[["procs"]].assign(mine=leak(jobs)), site)
