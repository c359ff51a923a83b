"""Nothing of a user's is lost or mislabelled."""

import subprocess

import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier

import dcoral
from dcoral import study
from dcoral.cli import main
from dcoral.common.files import PROJECT
from dcoral.study.engine import runner


@pytest.fixture
def no_logs(tmp_path, monkeypatch):
    monkeypatch.setenv("DCORAL_DATA", str(tmp_path / "empty"))
    monkeypatch.setenv("DCORAL_OFFLINE", "1")


def texts(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_stand_in_never_replaces_or_joins_real_results(tmp_path, no_logs, capsys):
    out = tmp_path / "out"
    stand_in = study.Experiment("smoke", out)
    runs = stand_in.keep(study.table1(stand_in, []))
    assert set(texts(out / "results")) == {"runs.csv", "table1.json.gz"}

    study.Experiment("quick", out).keep(study.load_results("gap"))
    real = texts(out / "results")
    assert set(real) == {"runs.csv", "gap.json.gz"} and b"synthetic" not in real["runs.csv"]
    assert len(study.load_results("table1", out / "synthetic" / "results")) == len(runs)

    offline = study.Experiment("quick", out)
    assert offline.sites[0] == "synthetic-A" and offline.out == out / "synthetic"
    offline.keep(runs.assign(study="gap"))
    asked_for = study.Experiment("quick", out, "synthetic-A", "synthetic-B")
    asked_for.keep(runs.assign(study="gap"))
    assert main(["study", "votes", "--profile", "smoke", "--out", str(out)]) == 0
    assert main(["study", "gap", "--out", str(out)]) == 2
    assert "CTC" in capsys.readouterr().err.rpartition("dcoral: ")[2]
    assert texts(out / "results") == real


def test_a_stand_in_never_replaces_a_real_figure_that_has_no_records(tmp_path, no_logs, site):
    def draw(experiment, log):
        figure = Figure()
        figure.subplots().set_title(f"{len(experiment.log(log))} jobs")
        study.show(figure, "01_jobs", experiment)

    draw(study.Experiment("smoke", tmp_path, targets=site[:50]), "table")
    real = texts(tmp_path / "figures")
    stand_in = study.Experiment("smoke", tmp_path)
    draw(stand_in, stand_in.sites[0])
    assert texts(tmp_path / "figures") == real
    assert set(texts(tmp_path / "synthetic" / "figures")) == set(real)


def test_a_figure_of_no_real_log_leaves_the_folder_to_the_stand_ins(tmp_path, no_logs):
    experiment = study.Experiment("smoke", tmp_path)
    study.show(Figure(), "07_toy", experiment)
    experiment.log("synthetic-A")
    study.show(Figure(), "06_invented", experiment)
    assert experiment.sites[0] == "synthetic-A" and experiment.out == tmp_path


def test_a_readers_own_files_stay_where_they_are(tmp_path, no_logs):
    stand_in = study.Experiment("smoke", tmp_path)
    stand_in.keep(study.table1(stand_in, []))
    (tmp_path / "results" / "thesis.png").write_text("mine")
    (tmp_path / "results" / "notes.csv").write_text("mine")
    study.Experiment("quick", tmp_path).keep(study.load_results("gap"))
    assert set(texts(tmp_path / "results")) == {
        "runs.csv",
        "gap.json.gz",
        "thesis.png",
        "notes.csv",
    }


def test_a_script_writes_into_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert study.Experiment("smoke").out == tmp_path / "output" / "smoke"
    monkeypatch.chdir(PROJECT / "notebooks")
    assert study.Experiment("smoke").out == PROJECT / "output" / "smoke"


def test_papermills_lists_and_numbers_are_read_as_meant(tmp_path, monkeypatch, site):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2024").mkdir()
    site[:8].to_csv("2024/jobs.csv", index=False)
    experiment = study.Experiment("smoke", 2025, "['synthetic-A', 'synthetic-B']", 2024, "[0, 1]")
    assert experiment.seeds == [0, 1] and experiment.sources == ["synthetic-A", "synthetic-B"]
    assert len(experiment.log("2024")) == 8 and experiment.out == tmp_path / "2025"


def test_job_tables_can_be_the_logs(site):
    experiment = study.Experiment("smoke", sources=site[:900], targets=site[900:])
    assert experiment.pairs == [("table", "table-2")] and len(experiment.log("table-2")) == 600


def test_table_2_is_of_every_log_that_was_given(tmp_path):
    logs = ["synthetic-B", "synthetic-C"]
    runs = study.table2(study.Experiment("smoke", tmp_path, logs, logs), [])
    assert [name.split()[0] for name in runs["dataset"].unique()] == logs
    with pytest.raises(ValueError, match="month: synthetic-B .* of 2001-01. Its fullest month is"):
        study.table2(study.Experiment("smoke", tmp_path, logs, logs, month="2001-01"))


def test_an_export_keeps_its_name_and_says_what_it_is_of(tmp_path):
    experiment = study.Experiment("smoke", tmp_path, "synthetic-A", "synthetic-B", seeds=[3, 4])
    models = {"=RF": DummyClassifier()}
    runs = experiment.run(study.grid(experiment, "mine", models, experiment.domains(), rules=False))
    names = [study.export_table(runs, tmp_path / name) for name in ("lr0.1", "lr0.2", "t.csv")]
    assert names == [["lr0.1.csv", "lr0.1.tex"], ["lr0.2.csv", "lr0.2.tex"], ["t.csv", "t.tex"]]
    (row,) = pd.read_csv(tmp_path / "lr0.1.csv").to_dict("records")
    expected = {
        "source": "synthetic-A",
        "method": "'=RF",
        "profile": "smoke",
        "seeds": "3, 4",
        "jobs": 400,
    }
    assert expected.items() <= row.items()
    comment = (tmp_path / "lr0.1.tex").read_text().partition("\\begin")[0]
    assert all(
        fact in comment for fact in ("synthetic-A", "synthetic-B 400", "smoke", "seeds: 3, 4")
    )


def test_a_readers_own_rf_gets_no_published_accuracy(tmp_path):
    runs = study.load_results("table1").query("method in ['RF', 'XGB']")
    own = [{"model": {"class": "DummyClassifier"}}] * len(runs)
    runs["settings"] = runs["settings"].mask(runs["method"] == "RF", pd.Series(own, runs.index))
    study.export_table(runs, tmp_path / "table")
    counts = pd.read_csv(tmp_path / "table.csv").groupby("method")["published_accuracy"].count()
    assert counts.to_dict() == {"RF": 0, "XGB": 6}
    assert study.beside_published(runs).loc["RF", ("mean", "paper")] == ""


def test_a_name_keeps_its_case():
    assert study.describe_gain("cCORAL", "FF", 0.02, 0.01, 0.03).startswith("cCORAL is ahead")


def test_publishing_refuses_a_dirty_checkout(tmp_path, monkeypatch):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], cwd=tmp_path, check=True
        )

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "First")
    monkeypatch.setattr(runner, "PROJECT", tmp_path)
    (tmp_path / "data" / "results").mkdir(parents=True)
    (tmp_path / "data" / "results" / "runs.csv").touch()
    assert not runner.current_commit().endswith("-dirty")
    (tmp_path / "new.py").touch()
    with pytest.raises(ValueError, match=r"clean commit of a checkout, and not \w+-dirty"):
        study.run_studies(study.Experiment("paper"), ["width"], publish=True)


def test_no_committed_record_is_from_a_dirty_commit():
    for name in study.load_summary("runs")["study"].unique():
        assert not study.load_results(name)["commit"].str.contains("dirty|unknown").any(), name


def test_a_bad_parameter_touches_no_variable_of_the_readers():
    notebook = {"profile": "smoke"}
    notebook["experiment"] = study.start(notebook)
    notebook |= {"model": dcoral.RF(), "targets": "absent.log"}
    with pytest.raises(ValueError, match="absent.log"):
        study.start(notebook)
    assert list(notebook) == ["profile", "model", "targets"]
