"""A site's own priority, and a machine that is counted in GPUs."""

import json
import math

import numpy as np
import plain
import priorities
import pytest
from hypothesis import given
from hypothesis import strategies as st
from workloads import workload

import dcoral
from dcoral.cli import main
from dcoral.common.units import DAY, WEEK
from dcoral.scheduler.head_starts import RAMP, REVISED
from dcoral.scheduler.priority import Priority, read_priority

SHOWN = """Configuration data as of 2024-05-01T10:00:00
ClusterName             = demo
PriorityParameters      = (null)
PrioritySiteFactorPlugin = (null)
PriorityDecayHalfLife   = 14-00:00:00
PriorityCalcPeriod      = 00:05:00
PriorityFavorSmall      = Yes
PriorityFlags           =
PriorityMaxAge          = 1-00:00:00
PriorityUsageResetPeriod = NONE
PriorityType            = priority/multifactor
PriorityWeightAge       = 10000
PriorityWeightAssoc     = 0
PriorityWeightFairShare = 1000000
PriorityWeightJobSize   = 500
PriorityWeightQOS       = 2000
PriorityWeightTRES      = (null)
SLURM_VERSION           = 23.11.4
"""
WRITTEN = """# PriorityWeightPartition=7
ClusterName=demo
prioritydecayhalflife=14-0 PriorityMaxAge=1440  # minutes
PriorityFavorSmall=YES
PriorityWeightAge=10000
PriorityWeightFairshare="1000000"
PriorityWeightJobSize\t=\t500
PriorityWeightQOS=2000
NodeName=n[1-9] CPUs=32
"""


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "slurm.conf").write_text(text)
        return tmp_path / "slurm.conf"

    return write


@pytest.mark.parametrize("text", [SHOWN, WRITTEN, WRITTEN.replace("\n", "\r\n")])
def test_both_forms_of_configuration(config, text):
    assert read_priority(config(text)) == Priority(
        "slurm.conf", 10_000, 1_000_000, 500, DAY, 2 * WEEK, 300, True, ("PriorityWeightQOS=2000",)
    )


def test_what_is_left_out_is_named(config, site):
    more = "PriorityWeightTRES=CPU=1,GRES/gpu=9\nPriorityFlags=NO_FAIR_TREE\nInclude /etc/more\n"
    named = (
        "QOS=2000, PriorityWeightTRES=CPU=1,GRES/gpu=9, PriorityFlags=NO_FAIR_TREE, Include=more"
    )
    with pytest.warns(dcoral.LogWarning, match=named):
        dcoral.replay(site, priority=config(WRITTEN + more))


@pytest.mark.filterwarnings("error")
def test_no_head_start_needs_no_weight(site):
    dcoral.replay(site, head_start="rule", head_start_hours=0, priority="fair-share")


@pytest.mark.parametrize(
    "text", ["ClusterName=demo\n", "PriorityType=priority/basic\nPriorityWeightFairShare=9\n"]
)
def test_with_no_weights_in_force_jobs_go_by_age(config, site, text):
    ours = dcoral.replay(site, head_start="rule", priority=config(text))
    assert ours.equals(dcoral.replay(site, head_start="rule"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a Slurm configuration"),
        ("JobId=7 Priority=4294 Partition=main\n", "not a Slurm configuration"),
        ("ClusterName=demo\n" + "a" * 2_000_000, "not a Slurm configuration"),
        ("Configuration data as of 2026-01-01T00:00:00\nClusterName = demo\n", "is cut short"),
        (SHOWN.partition("PriorityWeightFairShare")[0], "is cut short"),
        ("PriorityWeightAge=-5\n", "PriorityWeightAge is '-5'"),
        ("PriorityWeightAge=\nClusterName=demo\n", "PriorityWeightAge is ''"),
        ("ClusterName=demo\nPriorityMaxAge=a-week\n", "PriorityMaxAge is 'a-week'"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_by_name(config, text, message):
    with pytest.raises(ValueError, match=f"slurm.conf: .*{message}"):
        read_priority(config(text))


def test_a_mistyped_name_is_refused():
    with pytest.raises(ValueError, match="give age, fair-share or a file"):
        read_priority("fairshare")


def test_head_starts_are_limited_as_steer_limits_them(site):
    short_memory = Priority("site", age=1000, max_age=DAY)
    schedule = dcoral.replay(site, head_start="rule", head_start_hours=99, priority=short_memory)
    assert schedule.attrs["head_start_hours"] == 24
    no_age = Priority("site", fair_share=1000)
    with pytest.warns(dcoral.LogWarning, match="PriorityWeightAge=0 .* 0 points"):
        schedule = dcoral.replay(site, head_start="rule", priority=no_age)
    assert schedule.equals(dcoral.replay(site, priority=no_age))


def test_points_by_hand():
    # By 1,800 s, account x has used 2,000 processor-seconds, all of them a's, and y has used 400.
    jobs = plain.table(
        user=["a", "c", "a", "b", "c", "d"],
        account=["x", "y", "x", "x", "y", "y"],
        submit=[0, 0, 0, 900, 1620, 1800],
        start=[0, 0, *[np.nan] * 4],
        runtime=[1000, 200, *[np.nan] * 4],
        procs=[2, 2, 1, 2, 3, 4],
    )
    weights = Priority("site", age=100, fair_share=1000, job_size=40, max_age=1000)
    assert priorities.at(jobs, weights, 1800, 4).to_dict("list") == {
        "age": [100, 90, 18, 0],
        "fair_share": [250, 500, 750, 1000],  # b has run nothing, but is in the heavier account
        "job_size": [10, 20, 30, 40],
        "priority": [360, 610, 798, 1040],
    }


@pytest.mark.parametrize(("half_life", "first"), [(0, "b"), (WEEK, "b"), (600, "a")])
def test_old_usage_is_forgiven(half_life, first):
    # a ran for 3,000 s, and then b for 1,000 s. Each has another job waiting when that ends.
    jobs = plain.table(
        user=["a", "b", "a", "b"], submit=[0, 1, 3500, 3501], runtime=[3000, 1000, 9, 9]
    ).assign(requested=3000)
    weights = Priority("site", fair_share=1000, half_life=half_life)
    start = dcoral.replay(jobs, procs=1, priority=weights)["start"]
    assert jobs["user"][start == 4000].item() == first


weights = st.builds(
    Priority,
    st.just("site"),
    age=st.sampled_from([1000, 50_000]),
    fair_share=st.sampled_from([5000, 0, 100_000]),
    job_size=st.sampled_from([0, 700]),
    max_age=st.sampled_from([1200, 3600, WEEK]),
    half_life=st.sampled_from([900, 0, WEEK]),
    period=st.sampled_from([300, 60, 90]),
    favor_small=st.booleans(),
)


@pytest.mark.filterwarnings("ignore:.*steer")
@pytest.mark.parametrize("depth", [500, 6])
@pytest.mark.parametrize("reservations", [1, 3, "all"])
@pytest.mark.parametrize("head_start", ["none", "rule"])
@given(seed=st.integers(0, 10**6), weights=weights, shortest=st.booleans())
def test_against_the_plain_version(depth, reservations, head_start, seed, weights, shortest):
    rng = np.random.default_rng(seed)
    jobs = workload(seed, 40, rng.choice([20, 45]))
    jobs["submit"] += 13
    jobs["procs"] = rng.integers(1, 7, len(jobs))
    if seed % 2:
        jobs["account"] = rng.choice(["x", "y", "z"], len(jobs))
    settings = {"head_start": head_start, "reservations": reservations, "priority": weights}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dcoral.scheduler.replay.DEPTH", depth)
        ours = dcoral.replay(jobs, backfill="shortest" if shortest else "fcfs", **settings)
    hours = min(24, weights.max_age / 3600)
    theirs = plain.backfilling(
        jobs,
        8,
        math.inf if reservations == "all" else reservations,
        plain.HeadStarts(hours, "rule", RAMP, REVISED) if head_start == "rule" else None,
        shortest,
        plain.Multifactor(weights, jobs, 8, depth),
    )
    assert ours["start"].tolist() == theirs.tolist()


def test_age_alone_is_first_come_first_served(site):
    ours = dcoral.replay(site, priority=Priority("site", age=1000, max_age=3600))
    assert ours.equals(dcoral.replay(site))


def test_an_array_longer_than_the_depth_starts_at_once():
    jobs = plain.table(submit=[0] + [1] * 2000, procs=[2000] + [1] * 2000, runtime=1000)
    schedule = dcoral.replay(jobs.assign(requested=1000), procs=2000, priority="fair-share")
    assert set(schedule["start"][1:]) == {1000}


def test_widths_and_the_machine_in_gpus():
    jobs = plain.table(
        submit=[0, 1, 2, 3], start=[0, 1, 100, 3], gpus=[3, 0, 2, np.nan], runtime=100, procs=64
    ).assign(requested=100)
    jobs.attrs["machine_procs"] = 1000
    with (
        pytest.warns(dcoral.LogWarning, match="2 jobs hold no GPU"),
        pytest.warns(dcoral.LogWarning, match="peak use of 3 GPUs"),
    ):
        schedule = dcoral.replay(jobs, jobs["requested"].to_numpy(), resource="gpus")
    assert schedule[["start", "procs"]].T.to_dict("list") == {0: [0, 3], 2: [100, 2]}
    with pytest.raises(ValueError, match="no job in the log holds a GPU"):
        dcoral.replay(jobs.drop(columns="gpus"), resource="gpus")


def test_an_absurd_machine_is_refused(site):
    with pytest.raises(ValueError, match="no machine is so large"):
        dcoral.replay(site, procs=10**30)


@pytest.mark.filterwarnings("always")
def test_the_command(config, site, tmp_path, capsys):
    jobs = site[:30].assign(gpus=2, submit=site["submit"].iloc[0])
    jobs.to_csv(tmp_path / "jobs.csv", index=False)
    command = ["replay", str(tmp_path / "jobs.csv"), "--resource", "gpus", "--procs", "4"]
    command += ["--priority", str(config(SHOWN))]
    assert main([*command, "--head-start", "rule"]) == 0
    shown = capsys.readouterr()
    assert "30 jobs on 4 GPUs; priority slurm.conf" in shown.out
    assert shown.err.count("leaves out PriorityWeightQOS=2000") == 1
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["mean_wait_ci_low"] is None  # the jobs came on one day
