"""The command against prepared text, and against PBS logs. These need no Slurm."""

import calendar
import json
import os
import re
import shlex
import subprocess
import sys
import time
from types import SimpleNamespace

import canned_slurm
import numpy as np
import pandas as pd
import pytest
import writers

import dcoral
from dcoral.cli import main
from dcoral.scheduler.head_starts import default_hours, estimates, head_start_seconds
from dcoral.site.steer import send, slurm, state

pytestmark = pytest.mark.filterwarnings("always")
DAY = 86_400


@pytest.fixture
def canned(tmp_path, monkeypatch):
    def install(**jobs):
        monkeypatch.setenv("PATH", canned_slurm.install(tmp_path / "bin", **jobs))
        return tmp_path / "bin"

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return install


@pytest.fixture
def stored(tmp_path):
    (folder := tmp_path / "dcoral" / "steer-demo").mkdir(parents=True)
    return folder


def sent(folder):
    lines = (folder / "sent").read_text().splitlines()
    return dict(
        map(int, re.fullmatch(r"update JobId=(\d+) SiteFactor=(\d+)", line).groups())
        for line in lines
    )


def days_asked_for(folder):
    starts = re.findall(r"-S (\S+)", (folder / "sacct.asked").read_text())
    return [
        (time.time() - calendar.timegm(time.strptime(start, "%Y-%m-%dT%H:%M:%S"))) / DAY
        for start in starts
    ]


@pytest.mark.parametrize("predictor", ["request", "rule", "model"])
def test_head_starts_are_the_replays_own(canned, predictor):
    now = int(time.time())
    finished = [
        (n, ["quick", "slow"][n % 2], now - 90_000 + 60 * n, [20, 7000][n % 2], 120)
        for n in range(200)
    ]
    folder = canned(
        finished=finished,
        queued=[(201, "quick", now, 120), (202, "slow", now, 120), (203, "new", now, 30)],
    )
    assert main(["steer", "--apply", "--head-start", predictor]) == 0
    past = dcoral.read_log(folder / "sacct.txt")
    queued = {
        "user": ["quick", "slow", "new"],
        "requested": [7200.0, 7200, 1800],
        "status": "queued",
        "queue": "main",
    }
    jobs = pd.concat(
        [past.sort_values("submit"), pd.DataFrame(queued | {"submit": now, "procs": 1})],
        ignore_index=True,
    )
    jobs["utc_offset"] = time.localtime().tm_gmtoff
    seconds = head_start_seconds(estimates(jobs, predictor, now=now)[-3:], default_hours(past))
    points = np.array([sent(folder)[job] for job in (201, 202, 203)])
    assert ((seconds - 10 < points) & (points <= seconds)).all()
    assert (points[0] > points[1]) == (predictor != "request")


def test_with_no_history_it_goes_by_requests(canned, capsys):
    folder = canned(queued=[(1, "ann", time.time(), 600), (2, "ann", time.time(), 5)])
    assert main(["steer", "--apply", "--head-start", "model"]) == 0
    out, err = capsys.readouterr()
    assert sent(folder)[2] > sent(folder)[1] and "by the request" in out and not err


def test_age_cuts_a_head_start_and_cuts_go_first(canned):
    folder = canned(queued=[(1, "ann", time.time(), 5), (2, "ann", time.time() - 8 * DAY, 5)])
    (folder / "sprio.txt").write_text("1|1|0|0|0|0|0|0|0|0||\n2|604858|604800|58|0|0|0|0|0|0||\n")
    assert main(["steer", "--apply"]) == 0
    assert list(sent(folder)) == [2, 1] and sent(folder)[2] == 0 < sent(folder)[1]


def test_the_database_is_asked_only_for_what_is_new(canned, capsys):
    now = time.time()
    canned(finished=[(1, "ann", now - 9 * DAY, 50, 10), (2, "ann", now - DAY / 4, 50, 10)])
    main(["steer"])
    folder = canned(finished=[(2, "ann", now - DAY / 4, 50, 10), (3, "ann", now, 50, 10)])
    main(["steer"])
    canned()
    main(["steer"])
    assert days_asked_for(folder) == pytest.approx([60, 0.257, 0.007], abs=0.005)
    assert re.findall(r"from (\d+) finished", capsys.readouterr().out) == ["2", "3", "3"]


def test_a_failing_database_loses_nothing_and_a_slow_one_is_asked_for_less(canned, monkeypatch):
    folder = canned()
    monkeypatch.setattr(slurm, "TIMEOUT", 1)
    for behaviour in "exit 1", "exec sleep 9", "echo nonsense":
        (folder / "sacct").write_text(
            f'#!/bin/sh\necho "$@" >> {folder}/sacct.asked\n{behaviour}\n'
        )
        assert main(["steer"]) == 0
    assert days_asked_for(folder) == pytest.approx([60, 60, 30], abs=0.02)


def test_only_checked_ids_reach_scontrol_and_no_escape_the_terminal(canned, capsys):
    ids = ["7 TimeLimit=1", "8;x", "9_[1-3%2]", "٣", "-1", "1" * 30]
    folder = canned(
        queued=[(job, "ann", time.time(), 5) for job in ids] + [(5, "\x1b[2J\x9b", time.time(), 5)]
    )
    assert main(["steer", "--apply"]) == 0
    out, err = capsys.readouterr()
    assert list(sent(folder)) == [5]
    assert "6 unreadable lines of squeue" in err and r"user \x1b[2J\x9b:" in out


def waiting(*ids):
    return [(job, "ann", time.time(), 5) for job in ids]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def hold_all(folder):
    edit(folder / "squeue.txt", "|1|1|\n", "|1|0|\n")
    (folder / "sprio.txt").write_text("")


def refuse(folder, ids, reason):
    """From now on, scontrol refuses to update these jobs."""
    jobs = "|".join(f'*"={job} "*' for job in ids)
    edit(
        folder / "scontrol",
        "exec cat >> sent",
        f'{{ read -r line; case "$line" in {jobs}) echo "{reason} for job 1" >&2; exit 1;; esac; '
        'exec echo "$line" >> sent; }',
    )


def noted(stored):
    return sorted(map(int, json.loads((stored / "given.json").read_text())["jobs"]))


@pytest.mark.parametrize("action", ["--apply", "--undo"])
def test_a_reader_who_leaves_stops_no_update(canned, stored, action):
    """As in `dcoral steer --undo 2>&1 | head`, with a warning to print before the first update."""
    folder = canned(queued=waiting(1, 2, 3, "unreadable"))
    state.write_ledger(stored, dict.fromkeys([1, 2, 3], state.Given(58, "main")))
    (folder / "sprio.txt").write_text("".join(f"{n}|59|1|58|0|0|0|0|0|0||\n" for n in (1, 2, 3)))
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "dcoral", "steer", action]
    status = subprocess.run(command, stdout=writing, stderr=writing).returncode
    os.close(writing)
    assert status == 0 and list(sent(folder)) == [1, 2, 3]


def test_a_failing_controller_stops_the_run_and_the_next_one_carries_on(canned, capsys):
    folder = canned(queued=waiting(1, 2, 3))
    refuse(folder, [2], "Unable to contact slurm controller (connect failure)")
    assert main(["steer", "--apply"]) == 2 and list(sent(folder)) == [1]
    assert "failed to update job 2: Unable to contact" in capsys.readouterr().err
    hold_all(canned(queued=waiting(1, 2, 3)))
    assert main(["steer", "--undo"]) == 0
    assert sent(folder) == {1: 0, 2: 0}  # its update may have arrived


def test_a_scrontab_job_is_skipped_even_if_an_old_ledger_is_unsure_of_it(canned, stored, capsys):
    folder = canned(queued=waiting(1, 2))
    refuse(folder, [1], "Cannot modify scrontab jobs through scontrol")
    assert main(["steer", "--apply"]) == 0 and noted(stored) == [2]
    assert "1 updates sent; 1 skipped (Cannot modify scrontab" in capsys.readouterr().out
    hold_all(folder)
    (stored / "given.json").write_text('{"format": 1, "jobs": {"1": [-1, "main"]}}')
    assert main(["steer", "--undo"]) == 0 and noted(stored) == []


def test_a_run_is_capped_with_cuts_first_and_undo_finishes(canned, monkeypatch, capsys):
    monkeypatch.setattr(send, "MOST_UPDATES", 2)
    folder = canned(queued=[*waiting(1, 2, 3), (4, "ann", time.time() - 8 * DAY, 5)])
    edit(folder / "sprio.txt", "4|1|0|0|", "4|604858|604800|58|")
    assert main(["steer", "--apply"]) == 0 and list(sent(folder)) == [4, 1]
    assert "2 updates sent; 2 left for later runs" in capsys.readouterr().out
    edit(folder / "sprio.txt", "4|604858|604800|58|", "4|604800|604800|0|")
    edit(folder / "sprio.txt", "1|1|0|0|", f"1|{sent(folder)[1]}|0|{sent(folder)[1]}|")
    assert main(["steer", "--apply"]) == 0 and list(sent(folder)) == [4, 1, 2, 3]
    hold_all(folder)
    assert main(["steer", "--undo"]) == 0 and not any(sent(folder).values())


def test_a_slow_controller_still_lets_every_run_send_something(canned, monkeypatch):
    monkeypatch.setattr(send, "MOST_SECONDS", 0)
    folder = canned(queued=waiting(1, 2, 3))
    assert main(["steer", "--apply"]) == 0 and list(sent(folder)) == [1]


def test_refused_jobs_cannot_use_up_every_run(canned, monkeypatch):
    monkeypatch.setattr(send, "MOST_UPDATES", 2)
    folder = canned(queued=waiting(*range(1, 8)))
    refuse(folder, range(1, 7), "Required partition not available (inactive or drain)")
    assert [main(["steer", "--apply"]) for _ in range(4)] == [0] * 4
    assert list(sent(folder)) == [7]


@pytest.mark.parametrize("undo_sees_the_queue", [True, False])
def test_a_blank_answer_from_squeue_forgets_no_job(canned, undo_sees_the_queue):
    folder = canned(queued=waiting(1, 2))
    main(["steer", "--apply"])
    canned()
    assert main(["steer", "--apply"]) == 0 and all(sent(folder).values())
    if undo_sees_the_queue:
        hold_all(canned(queued=waiting(1, 2)))
    assert main(["steer", "--undo"]) == 0 and sent(folder) == {1: 0, 2: 0}


def test_a_job_is_forgotten_once_slurm_shows_it_finished_or_denies_it(canned, stored):
    folder = canned(queued=waiting(1, 2, 3))
    main(["steer", "--apply"])
    canned(queued=waiting(1))
    edit(folder / "squeue.txt", "PENDING", "CANCELLED")
    denial = f'[ "$5" = 2 ] && echo "error: {slurm.UNKNOWN_JOB}" >&2 && exit 1\nexec cat scontrol'
    edit(folder / "scontrol", "exec cat scontrol", denial)
    assert main(["steer", "--apply"]) == 0 and noted(stored) == [3]


@pytest.mark.parametrize("line", ["1|5001|1|5000|0|nan|0|0|0|0||", "?|5001|1|5000|", "1 5001", ""])
def test_a_job_that_sprio_does_not_show_readably_is_left_alone(canned, capsys, line):
    folder = canned(queued=waiting(1, 2))
    edit(folder / "sprio.txt", "1|1|0|0|0|0|0|0|0|0||\n2", f"{line}\n2")
    assert main(["steer", "--apply"]) == 0 and list(sent(folder)) == [2]
    assert "1 not readable in sprio" in capsys.readouterr().out


def test_undo_leaves_and_names_a_job_whose_line_is_unreadable(canned, capsys):
    folder = canned(queued=waiting(1, 2))
    main(["steer", "--apply"])
    (folder / "sprio.txt").write_text("1|5001|1|5000|0|nan|0|0|0|0||\n")
    assert main(["steer", "--undo"]) == 2 and sent(folder)[1] > 0 == sent(folder)[2]
    assert "1 not cleared: 1\n" in capsys.readouterr().out


def test_an_end_in_the_future_has_no_effect(canned, capsys):
    now = time.time()
    jobs = [(1, "ann", now - DAY / 4, 50, 10), (2, "ann", now + 30 * DAY, 50, 10)]
    folder = canned(finished=jobs)
    main(["steer"])
    main(["steer"])
    assert days_asked_for(folder) == pytest.approx([60, 0.257], abs=0.005)
    assert re.findall(r"from (\d+) finished", capsys.readouterr().out) == ["1", "1"]


@pytest.mark.parametrize("arguments", [[], ["--apply"], ["--undo"]])
def test_another_cluster_is_refused_before_any_command(canned, monkeypatch, capsys, arguments):
    folder = canned(queued=waiting(1))
    monkeypatch.setenv("SLURM_CLUSTERS", "elsewhere")
    assert main(["steer", *arguments]) == 2 and "SLURM_CLUSTERS" in capsys.readouterr().err
    assert not list(folder.glob("*.asked"))


def test_with_plugins_and_no_test_job_nothing_is_sent(canned, capsys):
    folder = canned(queued=waiting(1))
    edit(folder / "scontrol.txt", "SlurmUser", "JobSubmitPlugins = lua\nSlurmUser")
    (folder / "sbatch").write_text("#!/bin/sh\necho Invalid account >&2\nexit 1\n")
    (folder / "sbatch").chmod(0o755)
    assert main(["steer", "--apply", "--plugins-checked"]) == 2 and not (folder / "sent").exists()
    assert "Invalid account. Set SBATCH_ACCOUNT" in capsys.readouterr().err


def test_an_expedited_job_is_waiting(canned):
    folder = canned(queued=waiting(1))
    edit(folder / "squeue.txt", "PENDING", "EXPEDITING")
    assert main(["steer", "--apply"]) == 0 and list(sent(folder)) == [1]


def test_windows_is_told_where_to_steer_and_still_gets_commands_for_pbs(
    canned, site, tmp_path, monkeypatch, capsys
):
    canned()
    writers.write_pbs(site, tmp_path / "log")
    monkeypatch.setitem(sys.modules, "dcoral.site.steer.run", None)
    monkeypatch.setattr("dcoral.commands.steer.sys", SimpleNamespace(platform="win32"))
    assert main(["steer"]) == 2
    refusal = capsys.readouterr().err
    assert "from Windows" in refusal and "pip" not in refusal
    assert main(["steer", str(tmp_path / "log")]) == 0


def test_undo_does_not_take_another_scripts_values_for_its_own(canned):
    folder = canned(queued=[(n, "ann", time.time(), 5) for n in range(1, 21)])
    (folder / "sprio.txt").write_text(
        "".join(f"{n}|{n}|0|{n}|0|0|0|0|0|0||\n" for n in range(1, 21))
    )
    assert main(["steer", "--undo"]) == 0 and main(["steer", "--apply"]) == 2
    assert not (folder / "sent").exists()


def test_a_second_run_gives_way(canned, stored, monkeypatch, capsys):
    folder = canned(queued=[(5, "ann", time.time(), 5)])
    monkeypatch.setattr(state, "LOCK_WAIT", 0)
    with state.locked(stored):
        assert main(["steer", "--apply"]) == 2
    assert "another run" in capsys.readouterr().err and not (folder / "sent").exists()


def test_format_1_opens(canned, stored, capsys):
    hold_all(canned(queued=waiting(5)))
    (stored / "given.json").write_text(
        '{"format": 1, "jobs": {"5": [1238, "main"], "4": [-1, "main"]}}'
    )
    past = pd.DataFrame([{"job_id": "1", "user": "ann", "queue": "main", "status": "completed"}])
    past[["submit", "eligible", "start", "end"]] = time.time() - np.array([[90, 90, 80, 60]])
    past[["requested", "runtime", "procs"]] = 300.0, 20.0, 1.0
    past.attrs = {"format": 1, "complete_to": time.time()}
    past.to_parquet(stored / "history.parquet")
    assert main(["steer"]) == 0
    assert re.search(r"\(was 1238\).*from 1 finished", capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize("name", ["given.json", "history.parquet"])
@pytest.mark.parametrize("damage", ["", "[1]", '{"format": 1, "jobs": {"5 x": [8, "main"]}}'])
def test_a_damaged_file_is_begun_afresh(canned, stored, capsys, name, damage):
    folder = canned(queued=[(5, "ann", time.time(), 5)])
    (stored / name).write_text(damage)
    assert main(["steer", "--apply"]) == 0 and list(sent(folder)) == [5]
    assert f"{name} is damaged" in capsys.readouterr().err


def test_a_later_format_is_refused_and_kept(canned, stored, capsys):
    canned()
    (stored / "given.json").write_text('{"format": 2}')
    assert main(["steer", "--apply"]) == 2 and "has format 2" in capsys.readouterr().err
    assert json.loads((stored / "given.json").read_text()) == {"format": 2}


def test_no_slurm_on_the_path(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["steer"]) == 2 and "scontrol is not on PATH" in capsys.readouterr().err


def test_pbs(tmp_path, capsys):
    asks = (
        "queue={} ctime=1750000000 qtime=1750000000 Resource_List.ncpus=1 Resource_List.walltime={}"
    )
    jobs = [
        ("1.s", "a", "00:00:01"),
        ("2.s", "a", "9000:00:00"),
        ("3[4].s", "a", "00:00:01"),
        ("3[5].s", "a", "00:00:01"),
    ]
    jobs += [("4.s", "b", "00:00:01"), ("5.s$(x)", "a", "00:00:01"), ("-W", "a", "00:00:01")]
    lines = [f"06/15/2025 15:06:40;Q;{job};user=ann {asks.format(*rest)}\n" for job, *rest in jobs]
    (tmp_path / "log").write_text("".join(lines))
    assert main(["steer", str(tmp_path / "log"), "--queue", "a", "--head-start-hours", "2"]) == 0
    out, err = capsys.readouterr()
    above_the_settings = out[: out.index("qmgr")]
    assert re.search("NOT TRIED.*FAIR SHARE OFF.*strict_ordering", above_the_settings, re.DOTALL)
    assert "eligible_time + head_start" in out and "2 jobs whose ids" in err
    expected = (
        "qalter -l head_start=7200 1.s qalter -l head_start=0 2.s qalter -l head_start=7200 3[].s"
    )
    assert shlex.split(out, comments=True) == expected.split()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--state sacct", "with --state"),
        ("pbs --apply", "only a dry run"),
        ("sacct", "not a PBS log"),
        ("--head-start-hours nan", "must be from 0"),
    ],
)
def test_bad_arguments(canned, site, tmp_path, monkeypatch, capsys, arguments, cause):
    canned()
    monkeypatch.chdir(tmp_path)
    writers.write_sacct(site[:9], "sacct")
    assert main(["steer", *arguments.split()]) == 2 and cause in capsys.readouterr().err
