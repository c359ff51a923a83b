"""What each release stored opens whole. The files in its folder are as it wrote them."""

import shutil
import warnings
from pathlib import Path

import canned_slurm
import numpy as np
import pandas as pd
import pytest

import dcoral
from dcoral import study
from dcoral.cli import main

HERE = Path(__file__).parent


@pytest.mark.parametrize("release", ["d9ed02b", "3c58998", "6c98b4f"], ids=[1, 2, 3])
def test_a_model_file_of_each_format_gives_the_numbers_that_it_gave(release, tmp_path):
    """The later logs' job names have digits in them, so a change in how names match would show."""
    expected = pd.read_csv(HERE / release / "predictions.csv").select_dtypes("number")
    jobs = dcoral.read_log(next(HERE.glob(f"{release}/log.*")))
    model = dcoral.HistoryNetwork.load(HERE / release / "model.safetensors")
    model.save(tmp_path / "again")
    for network in model, dcoral.HistoryNetwork.load(tmp_path / "again"):
        predicted = dcoral.predict(jobs, network)
        for name, values in expected.drop(columns=["job_id", "user"], errors="ignore").items():
            tolerance = 1 if values.max() > 5 else 1e-4  # a processor may tip a rounded second
            np.testing.assert_allclose(predicted[name], values, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("release", ["d9ed02b", "3c58998"])
def test_records_give_the_table_that_they_gave(release, tmp_path):
    runs = study.load_results("table1", HERE / release / "records")
    assert study.table(runs).to_csv() == (HERE / release / "table1.csv").read_text()
    means = runs.groupby("method")["accuracy"].mean()
    claim = study.paper_claims(runs, 1).loc["Bi-LSTM is the best backbone"]
    assert claim["ours"] == f"{100 * (means['Bi-LSTM'] - means[['FF', 'CNN']].max()):+.1f}"
    assert claim["verdict"] == "needs 3 seeds"
    study.export_table(runs, tmp_path / "table")
    assert set(pd.read_csv(tmp_path / "table.csv")["profile"]) == {"unrecorded"}
    transfer = study.load_results("transfer", HERE / release / "records").query(
        "variant != 'coral'"
    )
    assert set(study.lead_over_rules(transfer)["method"]) >= {"history", "history-pretrained"}


@pytest.fixture
def steered(tmp_path, monkeypatch):
    """Its two files, on the day that they were written. Returns the stand-in Slurm's folder."""
    shutil.copytree(HERE / "3c58998" / "steer", tmp_path / "dcoral" / "steer-demo")
    now = pd.read_parquet(HERE / "3c58998" / "steer" / "history.parquet")["end"].max() + 3600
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
