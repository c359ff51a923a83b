"""`dcoral steer` against a real controller, node and database. The tests share one cluster of four processors."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import missing
from real_slurm import Slurm, obstacle, wait_for

import dcoral
from dcoral.cli import main
from dcoral.common.files import PROJECT
from dcoral.site.steer import slurm as commands

pytestmark = pytest.mark.filterwarnings("always")
DAY = ["--head-start-hours", "24"]


@pytest.fixture(scope="module")
def cluster():
    if reason := obstacle():
        missing(reason)
    with Slurm(cpus=4) as cluster:
        yield cluster


@pytest.fixture
def slurm(cluster, tmp_path, monkeypatch):
    """The cluster, with three processors taken by `blocker`, so that any job of two must wait."""
    monkeypatch.setenv("PATH", cluster.environment()["PATH"])
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    cluster.blocker = cluster.submit("-n3", "-t60", user="uucp", sleep=3000)
    until_running(cluster, cluster.blocker)
    yield cluster
    cluster.run("scancel", "--account=lab", "--quiet")
    wait_for(lambda: not cluster.run("squeue", "-h"), "the queue to empty")


@pytest.fixture
def steer(slurm, capsys):
    def run(*arguments, status=0):
        result, printed = main(["steer", *arguments]), capsys.readouterr()
        assert result == status, printed.err
        return printed.out + printed.err

    return run


def until_running(slurm, job):
    wait_for(lambda: slurm.run("squeue", "-h", "-t", "R", "-j", job), f"job {job} to start")


def factors(slurm):
    return {
        job: int(points)
        for job, points in map(str.split, slurm.run("sprio", "-h", "-o", "%i %S").splitlines())
    }


def priority(slurm, job):
    return int(slurm.run("squeue", "-h", "-t", "PD", "-j", job, "-o", "%Q"))


def records(slurm):
    """All that Slurm shows of its jobs, but what it changes by itself or with the priority."""
    moving = r"\b(Priority|Reason|(Run|Accrue|Start|End)Time|LastSchedEval|Scheduler|SchedNodeList|NumNodes)=\S*"
    return re.sub(moving, "", slurm.run("scontrol", "show", "job", "--details")).split()


def finished_in_database(slurm, *jobs):
    """A quick job's end reaches the database some seconds before its limit does."""
    command = "sacct", "-nXP", "-o", "State,TimelimitRaw", "-j", ",".join(jobs)
    wait_for(
        lambda: len(re.findall(r"COMPLETED\|\d", slurm.run(*command))) == len(jobs),
        "the jobs to be recorded",
    )


def start_order(slurm, jobs):
    """Each needs the whole machine for over a second, so no two start together."""
    slurm.run("scancel", slurm.blocker)
    finished_in_database(slurm, *jobs)
    started = [
        line.split("|")
        for line in slurm.run("sacct", "-nXP", "-o", "Start,JobID", "-j", ",".join(jobs)).split()
    ]
    return [job for _, job in sorted(started)]


def test_a_dry_run_changes_nothing(slurm, steer, monkeypatch):
    monkeypatch.setenv(
        "SQUEUE_USERS", "mail"
    )  # a habit of the caller's, which would hide every job
    long, short = (
        slurm.submit("-n4", f"-t{minutes}", user="games", sleep=1) for minutes in (600, 5)
    )
    before = records(slurm)
    printed = steer()
    planned = dict(re.findall(r"would set JobId=(\d+) SiteFactor=(\d+)", printed))
    assert int(planned[short]) > int(planned[long]) > 0
    assert records(slurm) == before and set(factors(slurm).values()) == {0}
    assert start_order(slurm, [long, short]) == [long, short]


def test_apply_reorders_by_history_and_the_docs_export_reads(slurm, steer, tmp_path):
    finished_in_database(slurm, earlier := slurm.submit("-t600", user="daemon", sleep=2))
    name = "--job-name=a|b\nupdate JobId=1 TimeLimit=1"
    asks = [("bin", 600), ("sys", 200), ("daemon", 600)]
    unknown, modest, known_quick = (
        slurm.submit("-n4", f"-t{limit}", name, user=user, sleep=1) for user, limit in asks
    )
    before = records(slurm)
    assert re.findall(r"setting JobId=(\d+)", steer("--apply", *DAY)) == [
        unknown,
        modest,
        known_quick,
    ]
    assert records(slurm) == before
    assert " 0 updates sent" in steer("--apply", *DAY)
    assert start_order(slurm, [unknown, modest, known_quick]) == [known_quick, modest, unknown]

    [export] = re.findall(
        r"^SLURM_TIME_FORMAT.*", (PROJECT / "docs" / "your-site.md").read_text(), re.MULTILINE
    )
    slurm.run("sh", "-c", f"cd {tmp_path} && {export}")
    jobs = (
        dcoral.read_log(tmp_path / "jobs.txt")
        .set_index("job_id")
        .loc[[earlier, unknown, modest, known_quick]]
    )
    assert jobs["requested"].tolist() == [36_000, 36_000, 12_000, 36_000]
    assert jobs["user"].tolist() == ["daemon", "bin", "sys", "daemon"] and jobs[
        "allocated"
    ].tolist() == [1, 4, 4, 4]


def test_undo_restores_the_order(slurm, steer):
    long, short = (slurm.submit("-n4", f"-t{minutes}", user="man", sleep=1) for minutes in (600, 5))
    steer("--apply", *DAY)
    assert priority(slurm, short) > priority(slurm, long)
    assert "2 head starts taken back" in steer("--undo")
    assert factors(slurm) == {long: 0, short: 0} and " 0 head starts" in steer("--undo")
    assert start_order(slurm, [long, short]) == [long, short]


def test_every_kind_of_job(slurm, steer):
    throttled = slurm.submit("-t5", "--array=1-6%1", sleep=3000)
    until_running(slurm, throttled)
    array = slurm.submit("-n2", "-t5", "--array=1-9:2")
    mixed = slurm.submit("-n2", "-t5", ":", "-n1", "-t600")
    both, short, long = (
        slurm.submit("-n2", *more) for more in (["-t5", "-pmain,other"], ["-t5"], ["-t600"])
    )
    endless, fixed, held = (
        slurm.submit("-n2"),
        slurm.submit("-n2", "-t5"),
        slurm.submit("-n2", "-t5", "--hold"),
    )
    dependent = slurm.submit("-n2", "-t5", f"--dependency=afterok:{slurm.blocker}")
    deferred = slurm.submit("-t5", "--begin=now+1hour")
    slurm.run("scontrol", "update", f"JobId={fixed}", "Priority=777")
    slurm.run("scontrol", "update", f"JobId={array}_5", "Comment=split from the rest")

    wait_for(lambda: array in factors(slurm), "Slurm to look at the array")
    printed, points = steer("--apply", "--head-start", "request", *DAY), factors(slurm)
    assert "2 dependent or deferred; 1 held; 1 with a fixed priority; 1 with no limit" in printed
    assert (
        points[array]
        == points[both]
        == points[short]
        == points[str(int(deferred) + 1)]
        > points[long]
        > 0
    )
    assert points[mixed] == points[str(int(mixed) + 1)] == points[long]  # its parts start together
    assert points[short] <= priority(slurm, throttled) < points[short] + 600
    assert (points[endless], priority(slurm, fixed), priority(slurm, held)) == (0, 777, 0)
    assert priority(slurm, dependent) < 600 and priority(slurm, deferred) < 600
    assert " 0 updates sent" in steer("--apply", "--head-start", "request", *DAY)

    slurm.run("scontrol", "release", held)
    slurm.run("scontrol", "update", f"JobId={dependent}", "Dependency=")
    wait_for(lambda: {held, dependent} <= set(factors(slurm)), "the jobs to become eligible")
    steer("--apply", "--head-start", "request", *DAY)
    assert factors(slurm)[held] == factors(slurm)[dependent] == points[short]

    slurm.run("scontrol", "hold", short)  # which hides its site factor
    steer("--undo")
    assert priority(slurm, short) == 0
    slurm.run("scontrol", "release", short)
    wait_for(lambda: short in factors(slurm), "the job to become eligible")
    assert set(factors(slurm).values()) == {0} and priority(slurm, throttled) < 600


def test_undo_reaches_a_job_that_is_requeued_later(slurm, steer):
    job = slurm.submit("-n4", "-t5", "--requeue", sleep=3000)
    steer("--apply", *DAY)
    slurm.run("scancel", slurm.blocker)
    until_running(slurm, job)
    steer("--undo")
    slurm.run("scontrol", "requeue", job)
    wait_for(lambda: slurm.run("squeue", "-h", "-t", "PD", "-j", job), "the job to be requeued")
    assert priority(slurm, job) < 600


def test_a_trial_stays_in_its_partition(slurm, steer):
    main_, other, both, moving = (
        slurm.submit("-n2", "-t5", f"-p{p}") for p in ("main", "other", "main,other", "main")
    )
    assert "2 in other partitions" in steer("--apply", "--queue", "main", *DAY)
    assert {job for job, points in factors(slurm).items() if points} == {main_, moving}
    slurm.run("scontrol", "update", f"JobId={moving}", "Partition=other")
    steer("--apply", "--queue", "main", *DAY)
    assert {job for job, points in factors(slurm).items() if points} == {main_}
    steer(
        "--apply", "--queue", "other", *DAY
    )  # a second cron line leaves the first one's jobs alone
    assert {job for job, points in factors(slurm).items() if points} == {main_, other, moving}
    steer("--undo", "--queue", "other")
    assert {job for job, points in factors(slurm).items() if points} == {main_} and both in factors(
        slurm
    )
    assert "choose from main, other" in steer("--queue", "mian", status=2)


def test_the_stored_files_are_private_and_can_be_deleted(slurm, steer, tmp_path):
    waiting, held = (slurm.submit("-n2", "-t5") for _ in range(2))
    steer("--apply", *DAY)
    stored = list((tmp_path / "dcoral").rglob("*"))
    assert len(stored) == 4 and not any(path.stat().st_mode & 0o077 for path in stored)
    shutil.rmtree(tmp_path / "dcoral")
    assert " 0 updates sent" in steer("--apply", *DAY)
    slurm.run("scontrol", "hold", held)
    shutil.rmtree(tmp_path / "dcoral")
    steer("--undo")
    slurm.run("scontrol", "release", held)
    wait_for(lambda: held in factors(slurm), "the job to become eligible")
    assert factors(slurm) == {waiting: 0, held: 0}


def test_another_owner_is_left_alone(slurm, steer):
    ours, theirs = (slurm.submit("-n2", "-t5") for _ in range(2))
    steer("--apply", *DAY)
    slurm.run("scontrol", "update", f"JobId={theirs}", "SiteFactor=5000")
    assert f"something else owns the site factor: job {theirs} has 5000" in steer(
        "--apply", *DAY, status=2
    )
    before = factors(slurm)[ours]
    slurm.run("scontrol", "update", f"JobId={ours}", "TimeLimit=600")
    steer("--apply", *DAY, status=2)
    assert 0 < factors(slurm)[ours] < before  # a head start that is no longer earned is still cut
    steer("--undo")
    assert factors(slurm) == {ours: 0, theirs: 5000}


def test_only_an_operator_may_steer(slurm, steer, monkeypatch):
    job = slurm.submit("-n2", "-t5", user="lp")
    monkeypatch.setenv("SLURM_TEST_USER", "lp")
    assert "AdminLevel=Operator" in steer("--apply", *DAY, status=2)  # Slurm itself refuses
    monkeypatch.setattr(os, "getuid", lambda: pwd.getpwnam("lp").pw_uid)
    assert "setting" not in steer("--apply", *DAY, status=2)
    assert "--apply would be refused" in steer(*DAY) and factors(slurm) == {job: 0}
    slurm.run("sacctmgr", "-i", "modify", "user", "lp", "set", "AdminLevel=Operator")
    wait_for(lambda: commands.is_operator({}), "the controller to hear of it")
    steer("--apply", *DAY)
    assert factors(slurm)[job] > 0


def test_other_settings(slurm, steer):
    short, long = (slurm.submit("-n2", f"-t{minutes}") for minutes in (1, 600))
    try:
        slurm.configure(PriorityWeightAge=10)
        assert "PriorityWeightAge is 10, too small" in steer("--apply", *DAY, status=2)
        slurm.configure(PriorityWeightAge=1000, PriorityWeightFairShare=100_000)
        assert re.search(
            "FairShare=100000 can outweigh .* 143 points.* 100% of the pairs",
            steer("--apply", *DAY),
        )
        assert 143 >= factors(slurm)[short] > factors(slurm)[long]
        slurm.configure(PriorityWeightAge=6000, PriorityMaxAge="10:00")
        assert "more than PriorityMaxAge" in steer("--apply", *DAY)
        assert 0 < factors(slurm)[short] <= priority(slurm, short) < 6000
    finally:
        slurm.configure()


def test_a_job_that_vanishes_stops_no_other(slurm, steer, monkeypatch):
    gone, stays = (slurm.submit("-n2", "-t5") for _ in range(2))
    send = commands.set_site_factors

    def too_late(points):
        slurm.run("scancel", gone)
        return send({999_999: 8} | points)

    monkeypatch.setattr(commands, "set_site_factors", too_late)
    steer("--apply", *DAY)
    assert factors(slurm)[stays] > 0


def test_a_hung_database_or_controller(slurm, steer, monkeypatch):
    job = slurm.submit("-n2", "-t5")
    # Slurm takes no update for a job that it is still recording.
    wait_for(
        lambda: job in slurm.run("sacct", "-anX", "-o", "JobID").split(), "the job to be recorded"
    )
    monkeypatch.setattr(commands, "TIMEOUT", 4)
    with slurm.hung("slurmctld"):
        assert steer("--apply", *DAY, status=2) == "dcoral: scontrol gave no answer in 4 s\n"
    with slurm.hung("slurmdbd"):
        printed = steer("--apply", *DAY)
    assert (
        "sacct gave no answer" in printed
        and "by the request" in printed
        and factors(slurm)[job] > 0
    )


def test_a_kill_halfway_and_then_two_runs_at_once(slurm, steer, tmp_path):
    jobs = [slurm.submit("-n2", "-t5") for _ in range(4)]
    (dying := tmp_path / "scontrol").write_text(
        f'#!/bin/sh\n[ $# -gt 0 ] && exec {slurm.path}/scontrol "$@"\nhead -2 | {slurm.path}/scontrol\nkill -9 $PPID\n'
    )
    dying.chmod(0o755)
    command = [sys.executable, "-m", "dcoral", "steer", "--apply", *DAY]
    killed = subprocess.run(command, env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert killed.returncode == -signal.SIGKILL
    assert [factors(slurm)[job] > 0 for job in jobs] == [True, True, False, False]

    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    printed = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0] and re.findall(
        r"JobId=(\d+)", printed
    ) == jobs[2:]
    assert "4 head starts taken back" in steer("--undo")
