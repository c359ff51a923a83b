import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import canned_slurm
import numpy as np
import pandas as pd
import pytest
import writers

import dcoral
from dcoral.cli import main
from dcoral.scheduler.choices import ESTIMATES


@pytest.fixture
def log(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writers.write_sacct(site, "log", at=site["submit"][1200])
    return dcoral.read_log("log", unfinished=True)


def test_inspect(log, capsys):
    assert main(["inspect", "log", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    y = dcoral.label(log)
    assert (facts["usable"], facts["classes"]) == ((y >= 0).sum(), np.bincount(y[y >= 0]).tolist())
    assert facts["dropped"] == {"still queued or running": (y < 0).sum()}


def test_predict(log):
    assert main(["predict", "log", "-o", "finished.csv"]) == 0
    assert main(["predict", "log", "-o", "late.csv", "--unfinished", "--since", "2019-04-20"]) == 0
    done, late = (pd.read_csv(name, index_col="job_id") for name in ("finished.csv", "late.csv"))
    released = (
        "user requested predicted_class p0 p1 p2 p3 p4 p5 p_limit predicted_runtime soft_walltime"
    )
    assert " ".join(done).startswith(released)
    assert len(done) == log["runtime"].count() and late.index[-1] == int(log["job_id"].iloc[-1])
    both = done.index.intersection(late.index)
    assert 0 < len(both) < len(late)
    assert done.loc[both].equals(late.loc[both])  # --since keeps the history


@pytest.mark.filterwarnings("always::dcoral.LogWarning")
def test_learn_save_and_load(log, capsys):
    assert main(["predict", "log", "-o", "a.csv", "--online", "--save-model", "model"]) == 0
    assert "in-sample" not in capsys.readouterr().err
    assert main(["predict", "log", "-o", "b.csv", "--model", "model"]) == 0
    assert "in-sample" in capsys.readouterr().err


def test_formulas_stay_text(log, site):
    site[:5].assign(user=["=1+1", "+a", "-a", "@a", 'a,"b']).to_csv("jobs.csv")
    assert main(["predict", "jobs.csv", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["user"].tolist() == ["'=1+1", "'+a", "'-a", "'@a", 'a,"b']


@pytest.mark.parametrize("command", ["predict", "report"])
@pytest.mark.parametrize("output", ["logs/jobs.csv", "logs/../logs/jobs.csv", "link.csv"])
def test_no_file_of_a_log_folder_is_overwritten(log, site, capsys, command, output):
    Path("logs").mkdir()
    site[:50].to_csv("logs/jobs.csv")
    Path("link.csv").symlink_to("logs/jobs.csv")
    assert main([command, "logs", "-o", output]) == 2
    assert "choose another name" in capsys.readouterr().err
    assert Path("logs/jobs.csv").read_text() == site[:50].to_csv()


@pytest.mark.parametrize("estimate", ESTIMATES)
def test_replay(log, capsys, estimate):
    command = f"replay log --estimate {estimate} --backfill shortest --procs 150 --json"
    assert main(command.split()) == 0
    result = json.loads(capsys.readouterr().out)
    schedule = dcoral.replay(log, estimate, "shortest", procs=150)
    assert result["bounded_slowdown"] == schedule["slowdown"].mean()
    assert result["max_wait"] == schedule["wait"].max()
    assert result["correction"] == ("slurm" if estimate == "soft-walltime" else "request")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("inspect absent", "no such file"),
        ("inspect log --columns user", "ours=theirs"),
        ("predict log -o log", "also uses"),
        ("predict log -o out.csv --model log", "not a dcoral model"),
        ("predict log -o out.csv --coverage 90", "between 0 and 1"),
        ("replay log --procs 0", "1 or more"),
        ("report log -o log/page.html --procs 999 --until 2019-04-02", "File exists"),
        ("study tabel1 --profile smoke", "choose from"),
    ],
)
def test_bad_input_gets_one_message(log, capsys, arguments, cause):
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert not out and cause in err and err.count("\n") == 1


LIGHT_INSTALL = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "xgboost", "papermill", "nbformat", "safetensors"):
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent())
from dcoral.cli import main

for command in sys.argv[1:]:
    print("status", main(command.split()))
"""


def test_without_the_heavy_libraries_steer_works_and_the_rest_say_what_to_install(log, tmp_path):
    now = time.time()
    path = canned_slurm.install(tmp_path / "bin", [(1, "ann", now, 9, 5)], [(2, "ann", now, 5)])
    working = [f"steer --apply --state . --head-start {name}" for name in ("rule", "request")]
    lacking = ["steer --state . --head-start model", "predict log -o out.csv", "reproduce --out ."]
    done = subprocess.run(
        [sys.executable, "-c", LIGHT_INSTALL, *working, *lacking],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert re.findall(r"status (\d)", done.stdout) == list("00222"), done.stderr
    advice = r"^dcoral: this needs \w+, which is not installed; run `pip install \.` in a clone"
    assert len(re.findall(advice, done.stderr, re.MULTILINE)) == len(lacking)
