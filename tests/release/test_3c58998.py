"""What release 3c58998 showed or stored still works. The files in 3c58998/ are as it wrote them."""

import inspect
import json
import shutil
import warnings
from pathlib import Path

import canned_slurm
import numpy as np
import pandas as pd
import pytest
from reader import run_released_notebook, run_snippet, snippets

import dcoral
from dcoral.cli import main
from dcoral.study.engine import tables, verdicts
from dcoral.study.engine.records import load_results

RELEASE = Path(__file__).parent / "3c58998"
INTERFACE = json.loads((RELEASE / "interface.json").read_text())


def test_its_names_take_the_arguments_that_they_took():
    assert set(INTERFACE["names"]) <= set(dcoral.__all__)
    for name, released in INTERFACE["parameters"].items():
        today = inspect.signature(getattr(dcoral, name)).parameters
        by_position = [key for key, one in today.items() if one.kind == one.POSITIONAL_OR_KEYWORD]
        shared = min(len(by_position), len(released))
        assert set(released) <= set(today), name
        assert by_position[:shared] == released[:shared], name


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_its_commands_take_the_flags_that_they_took(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    offered = capsys.readouterr().out.replace(",", " ").split()
    assert set(INTERFACE["flags"][command]) <= set(offered)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared, so that a notebook reuses the fits of those before it."""
    return tmp_path_factory.mktemp("released")


@pytest.mark.parametrize("path", sorted(RELEASE.glob("notebooks/*")), ids=lambda path: path.stem)
def test_its_notebooks_run(path, folder):
    run_released_notebook(path, folder)
    assert list(folder.glob(f"out/figures/{path.name[:2]}_*.png"))


def test_its_docs_run(desk):
    namespace = {}
    for language, code in snippets((RELEASE / "snippets.md").read_text()):
        run_snippet(language, code, namespace)
    written = {path.name for path in desk.iterdir()}
    assert {"report.html", "mine.csv", "site.safetensors", "recent.csv"} <= written


def test_its_model_file_gives_the_numbers_that_it_gave(tmp_path):
    """The log's job names have digits in them, so a change in how names match would show."""
    expected = pd.read_csv(RELEASE / "predictions.csv").drop(columns=["job_id", "user"])
    model = dcoral.HistoryNetwork.load(RELEASE / "model.safetensors")
    model.save(tmp_path / "again")
    for network in model, dcoral.HistoryNetwork.load(tmp_path / "again"):
        predicted = dcoral.predict(dcoral.read_log(RELEASE / "log.csv"), network)
        for name, values in expected.items():  # seconds are rounded, which a processor may tip
            tolerance = 1 if values.max() > 5 else 1e-4
            np.testing.assert_allclose(predicted[name], values, atol=tolerance, err_msg=name)


def test_its_records_give_the_table_that_they_gave():
    runs = load_results("table1", RELEASE / "records")
    assert tables.table(runs).to_csv() == (RELEASE / "table1.csv").read_text()
    # These are not the paper's logs, so the claim about the published lead no longer applies.
    assert verdicts.verdicts(runs, 1)["verdict"].to_dict() == {
        "DCORAL beats CNN on every pair": "undecided",
        "DCORAL varies least across pairs": "undecided",
        "Bi-LSTM is the best backbone": "does not hold",
    }
    transfer = load_results("transfer", RELEASE / "records").query("variant != 'coral'")
    assert set(verdicts.lead_over_rules(transfer)["method"]) >= {"history", "history-pretrained"}


@pytest.fixture
def steered(tmp_path, monkeypatch):
    """Its two stored files, on the day that it wrote them. Returns the stand-in Slurm's folder."""
    shutil.copytree(RELEASE / "steer", tmp_path / "dcoral" / "steer-demo")
    now = pd.read_parquet(RELEASE / "steer" / "history.parquet")["end"].max() + 3600
    queued = [(201, "quick", now, 120), (202, "slow", now, 120), (203, "new", now, 30)]
    monkeypatch.setattr("time.time", lambda: now)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", canned_slurm.install(tmp_path / "bin", queued=queued))
    with warnings.catch_warnings(action="always"):
        yield tmp_path / "bin"


def test_steer_learns_from_its_stored_history(steered, capsys):
    assert main(["steer"]) == 0
    printed = "".join(capsys.readouterr())
    assert "40 finished jobs" in printed and "damaged" not in printed


def test_steer_undoes_the_head_starts_in_its_ledger(steered):
    (steered / "sprio.txt").write_text("")  # as for held jobs: the ledger alone knows of them
    assert main(["steer", "--undo"]) == 0
    sent = (steered / "sent").read_text().splitlines()
    assert sorted(sent) == [f"update JobId={job} SiteFactor=0" for job in (201, 202, 203)]
