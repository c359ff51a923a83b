"""`dcoral steer` against a real controller, node and database: one cluster of four processors."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import missing
from real_slurm import Slurm, obstacle, version, wait_for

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
        result = main(["steer", *arguments])
        printed = capsys.readouterr()
        assert result == status, printed.out + printed.err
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
    moving = (
        r"\b(Priority|Reason|(Run|Accrue|Start|End)Time|LastSchedEval|Scheduler|SchedNodeList"
        r"|NumNodes)=\S*"
    )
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
    # A habit of the caller's, which would hide every job.
    monkeypatch.setenv("SQUEUE_USERS", "mail")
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
    assert jobs["user"].tolist() == ["daemon", "bin", "sys", "daemon"]
    assert jobs["allocated"].tolist() == [1, 4, 4, 4]


def test_undo_restores_the_order(slurm, steer):
    long = slurm.submit("-n4", "-t600", user="man", sleep=1)
    # Without the nice value, a second's difference in when Slurm counts their ages would decide.
    short = slurm.submit("-n4", "-t5", "--nice=100", user="man", sleep=1)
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
    # A second cron line leaves the first one's jobs alone.
    steer("--apply", "--queue", "other", *DAY)
    assert {job for job, points in factors(slurm).items() if points} == {main_, other, moving}
    steer("--undo", "--queue", "other")
    assert {job for job, points in factors(slurm).items() if points} == {main_}
    assert both in factors(slurm)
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
    with slurm.configured(PriorityWeightAge=10):
        assert "PriorityWeightAge is 10, too small" in steer("--apply", *DAY, status=2)
    with slurm.configured(PriorityWeightAge=6000, PriorityMaxAge="10:00"):
        assert "more than PriorityMaxAge" in steer("--apply", *DAY)
        assert 0 < factors(slurm)[short] <= priority(slurm, short) < 6000


def order(slurm):
    return slurm.run("squeue", "-h", "-t", "PD", "--sort=-p,i", "-o", "%i").split()


def test_under_fair_share_the_dry_run_counts_the_jobs_that_then_move(slurm, steer):
    """Head starts reorder one user's jobs, and cannot lift those of the user who is running."""
    with slurm.configured(PriorityWeightAge=1000, PriorityWeightFairShare=100_000):
        for user, minutes in [("news", 600), ("news", 5), ("news", 900), ("uucp", 1)]:
            slurm.submit("-n2", f"-t{minutes}", user=user)
        before = order(slurm)
        dry_run = steer("--head-start=request", *DAY)
        applied = steer("--apply", "--head-start=request", *DAY)
        moved = sum(old != new for old, new in zip(before, order(slurm)))
        assert moved >= 2 and f"; {moved} jobs would change places" in dry_run
        assert "no gain is expected" in dry_run and "no gain is expected" in applied
        assert "gain" not in steer("--apply", "--head-start=request", *DAY)


def test_a_factor_that_is_not_normalised_can_rule_the_order(slurm, steer):
    weights = {"PriorityWeightAge": 1000, "PriorityWeightTRES": "CPU=100"}
    for cpus in 2, 2, 4, 4:
        slurm.submit(f"-n{cpus}", "-t5")
    with slurm.configured(**weights):
        slurm.submit("-n2", "-t5")
        assert "gain" not in steer(*DAY)
    with slurm.configured(**weights, PriorityFlags="NO_NORMAL_TRES"):
        for cpus in 2, 2, 4, 4:
            slurm.submit(f"-n{cpus}", "-t5")
        assert "no gain is expected" in steer(*DAY)


def test_a_job_that_vanishes_stops_no_other(slurm, steer, monkeypatch):
    gone, stays = (slurm.submit("-n2", "-t5") for _ in range(2))
    send = commands.set_site_factor

    def too_late(job, points):
        slurm.run("scancel", "--quiet", gone)
        send(job, points)

    monkeypatch.setattr(commands, "set_site_factor", too_late)
    steer("--apply", *DAY)
    assert factors(slurm)[stays] > 0
    with pytest.raises(commands.Refused, match=commands.UNKNOWN_JOB):
        send(999_999, 8)
    with pytest.raises(commands.Refused):
        commands.show_job(999_999)


CHECKED = "--plugins-checked"
FILL_IN_LIMIT = "if request.time_limit == slurm.NO_VAL then request.time_limit = 60 end"


def test_a_plugin_that_fills_in_a_limit_changes_no_job(slurm, steer):
    steered = slurm.submit("-n2", "-t600")
    steer("--apply", *DAY)
    new = slurm.submit("-n2", "-t600")
    with slurm.lua(FILL_IN_LIMIT):
        for action in "--apply", "--undo":
            printed = steer(action, CHECKED, *DAY, status=2)
            assert "[TimeLimit=00:07:00] became [TimeLimit=01:00:00]" in printed
        assert f"1 not cleared: {steered}" in printed
    assert slurm.run("squeue", "-h", "-t", "PD", "-o", "%l").split() == ["10:00:00"] * 2
    assert factors(slurm)[new] == 0


@pytest.mark.parametrize(
    ("on_modify", "field"),
    [
        # As if the test job had been given the default at its submission, unless it asked.
        ("if job.min_mem_per_node == 1 then request.min_mem_per_node = 2 end", "MinMemoryNode"),
        ("if request.begin_time == 0 then request.begin_time = os.time() + 3600 end", "Eligible"),
    ],
)
def test_a_plugin_that_fills_in_another_field_changes_no_job(slurm, steer, on_modify, field):
    job = slurm.submit("-n2", "-t600")
    with slurm.lua(on_modify):
        printed = steer("--apply", CHECKED, *DAY, status=2)
    assert "on a test job" in printed and field in printed
    assert factors(slurm)[job] == 0


def test_a_plugin_that_spares_the_test_job_changes_none_until_vouched_for_and_then_one(
    slurm, steer, tmp_path
):
    first, *_ = (slurm.submit("-n2", "-t600") for _ in range(3))
    with slurm.lua(f"if job.user_id ~= 0 then {FILL_IN_LIMIT} end"):
        assert f"add {CHECKED}" in steer("--apply", *DAY, status=2)
        assert "--apply would be refused: JobSubmitPlugins" in steer(*DAY)
        assert slurm.run("squeue", "-h", "-t", "PD", "-o", "%l").split() == ["10:00:00"] * 3
        assert not any(factors(slurm).values())
        for action in "--apply", "--apply", "--undo":
            printed = steer(action, CHECKED, *DAY, status=2)
            assert f"changed job {first} beyond its site factor: [TimeLimit=10:00:00]" in printed
        assert "Nothing more is sent" in steer(*DAY)
    limits = slurm.run("squeue", "-h", "-t", "PD", "-o", "%l").split()
    assert sorted(limits) == ["10:00:00", "10:00:00", "1:00:00"]
    (tmp_path / "dcoral" / "steer-demo" / "halted").unlink()
    with slurm.lua(""):
        steer("--apply", CHECKED, *DAY)
    assert all(factors(slurm).values())


def test_a_harmless_plugin_lets_every_kind_of_job_be_steered(slurm, steer):
    throttled = slurm.submit("-t5", "--array=1-6%1", sleep=3000)
    until_running(slurm, throttled)
    slurm.submit("-n2", "-t5", "-pother", "--job-name=a\nJobState=b c")
    slurm.submit("-n2", "-t5", "-pother,main", "--comment=two words")
    slurm.submit("-n2", "-t5", ":", "-n1", "-t600")
    array = slurm.submit("-n2", "-t5", "--array=1-3")
    wait_for(lambda: array in factors(slurm), "Slurm to look at the array")
    with slurm.lua(""):
        assert " 5 updates sent." in steer("--apply", CHECKED, *DAY)
        assert " 5 head starts taken back" in steer("--undo")
    assert "dcoral-test" not in slurm.run("squeue", "-o", "%j")


def test_a_job_that_slurm_refuses_is_skipped_and_undo_names_it(slurm, steer):
    stuck = slurm.submit("-n2", "-t5", "-pother")
    steer("--apply", *DAY)
    late = slurm.submit("-n2", "-t5", "-pother")
    free = slurm.submit("-n2", "-t5")
    slurm.run("scontrol", "update", "PartitionName=other", "State=INACTIVE")
    try:
        # `stuck` is skipped too, if an earlier test's job has reached the history since.
        assert re.search(r" 1 updates sent; [12] skipped \(", steer("--apply", *DAY))
        assert factors(slurm)[free] > 0
        assert f"1 not cleared: {stuck}\n" in steer("--undo", status=2)
    finally:
        slurm.run("scontrol", "update", "PartitionName=other", "State=UP")
    steer("--undo")
    assert factors(slurm) == {stuck: 0, late: 0, free: 0}


@pytest.mark.skipif(not shutil.which("scrontab"), reason="this Slurm has no scrontab")
def test_a_scrontab_job_stops_nothing(slurm, steer, tmp_path):
    job = slurm.submit("-n2", "-t5")
    table = slurm.folder / "table"
    table.write_text("#SCRON -t 5 -n 2 -D / -o /dev/null\n* * * * * true\n")
    with slurm.configured(ScronParameters="enable"):
        slurm.run("scrontab", table, user="mail")
        try:
            wait_for(lambda: len(factors(slurm)) == 2, "the scrontab job to become eligible")
            assert " 1 updates sent; 1 skipped (Cannot modify scrontab" in steer("--apply", *DAY)
            assert factors(slurm)[job] > 0
            assert " 1 head starts taken back" in steer("--undo")
        finally:
            slurm.run("scrontab", "-r", user="mail")


def test_under_accrue_always_only_eligible_jobs_get_one(slurm, steer):
    with slurm.configured(PriorityFlags="ACCRUE_ALWAYS"):
        eligible = slurm.submit("-n2", "-t5")
        slurm.submit("-n2", "-t5", f"--dependency=afterok:{slurm.blocker}")
        slurm.submit("-n2", "-t5", "--begin=now+1hour")
        printed = steer("--apply", *DAY)
        assert re.findall(r"JobId=(\d+)", printed) == [eligible]
        assert "2 dependent or deferred" in printed


def test_under_a_rate_limit_every_run_makes_progress(slurm, steer, monkeypatch):
    if version() < (23, 2):
        pytest.skip("this Slurm has no rl_enable")
    jobs = [slurm.submit("-n2", "-t5") for _ in range(30)]
    slurm.run("sacctmgr", "-i", "modify", "user", "man", "set", "AdminLevel=Operator")
    monkeypatch.setattr("dcoral.site.steer.send.MOST_SECONDS", 2)
    with slurm.configured(SlurmctldParameters="rl_enable,rl_bucket_size=10,rl_refill_rate=3"):
        monkeypatch.setenv("SLURM_TEST_USER", "man")
        given = 0
        while given < len(jobs):
            sent = int(re.search(r"(\d+) updates sent", steer("--apply", *DAY))[1])
            given += sent
            assert 0 < sent < len(jobs) and sum(map(bool, factors(slurm).values())) == given
        slurm.run("scontrol", "hold", ",".join(jobs))
        assert " 30 head starts taken back" in steer("--undo")
    slurm.run("scontrol", "release", ",".join(jobs))
    wait_for(lambda: len(factors(slurm)) == len(jobs), "the jobs to become eligible")
    assert not any(factors(slurm).values())


def test_a_federation_is_refused(slurm, steer):
    def in_federation():
        return "Federation:" in slurm.run("scontrol", "show", "federation")

    slurm.run("sacctmgr", "-i", "add", "federation", "pair", "clusters=demo")
    try:
        wait_for(in_federation, "the controller to hear of it")
        assert "in a federation" in steer("--apply", *DAY, status=2)
    finally:
        slurm.run("sacctmgr", "-i", "delete", "federation", "pair")
    wait_for(lambda: not in_federation(), "the controller to hear of it")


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
        f'#!/bin/sh\n[ $# -gt 0 ] && exec {slurm.path}/scontrol "$@"\n'
        f"tee -a {tmp_path}/sent | {slurm.path}/scontrol\n"
        f"[ $(wc -l < {tmp_path}/sent) = 1 ] || kill -9 $PPID\n"
    )
    dying.chmod(0o755)
    command = [sys.executable, "-m", "dcoral", "steer", "--apply", *DAY]
    killed = subprocess.run(command, env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert killed.returncode == -signal.SIGKILL
    assert [factors(slurm)[job] > 0 for job in jobs] == [True, True, False, False]

    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    printed = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert set(re.findall(r"JobId=(\d+)", printed)) == set(jobs[2:])
    assert printed.count("JobId=") == 2
    assert "4 head starts taken back" in steer("--undo")


@pytest.fixture
def limited(tmp_path, monkeypatch):
    """A cluster of its own, since a running controller does not take up the enforcing of limits."""
    if reason := obstacle():
        missing(reason)
    with Slurm(cpus=4, AccountingStorageEnforce="associations,limits") as cluster:
        monkeypatch.setenv("PATH", cluster.environment()["PATH"])
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
        yield cluster


def test_jobs_beyond_the_accrual_limit_get_none(limited, capsys):
    limited.run("sacctmgr", "-i", "modify", "user", "sys", "set", "MaxJobsAccrue=2")
    until_running(limited, limited.submit("-n3", "-t60", user="uucp", sleep=3000))
    jobs = [limited.submit("-n2", "-t5", user="sys") for _ in range(4)]
    accrued = "squeue", "-h", "-u", "sys", "-O", "AccrueTime"
    wait_for(lambda: limited.run(*accrued).count("N/A") == 2, "two jobs to begin ageing")
    assert main(["steer", "--apply", *DAY]) == 0
    assert "2 not accruing age" in capsys.readouterr().out
    assert [factors(limited)[job] > 0 for job in jobs] == [True, True, False, False]
