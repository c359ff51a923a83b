"""The command `dcoral predict`, and the file that it writes."""

import pandas as pd
import pytest
import writers

import dcoral
from dcoral.cli import main
from dcoral.history.network import held_out_path
from dcoral.history.predict import write_predictions


@pytest.fixture
def predict(site, tmp_path):
    """Runs the command on the site's log, with these further arguments."""
    writers.write_swf(site, tmp_path / "log")
    return lambda *more: main(
        ["predict", str(tmp_path / "log"), "-o", str(tmp_path / "out"), *more]
    )


@pytest.mark.parametrize("from_the_model", [False, True])
def test_other_edges_are_predicted_and_scored(predict, site, tmp_path, capsys, from_the_model):
    if from_the_model:
        dcoral.HistoryNetwork.pretrained().set_params(edges=[600]).save(tmp_path / "model")
        assert predict("--model", str(tmp_path / "model")) == 0
    else:
        assert predict("--edges", "600") == 0
    written = pd.read_csv(tmp_path / "out")
    assert list(written.filter(regex=r"^p\d")) == ["p0", "p1", "p2"]
    unused = site["requested"] - site["runtime"]
    right = written["predicted_class"] == (unused >= 0).astype(int) + (unused > 600)
    assert f"accuracy {right.mean():.3f};" in capsys.readouterr().err


@pytest.mark.parametrize("edges", ["900,soon", "9,8", ",".join(map(str, range(1, 1001)))], ids=len)
def test_bad_edges_get_one_line(predict, tmp_path, capsys, edges):
    assert predict("--edges", edges) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "edges" in line and len(line) < 140 and not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("error:in-sample")
def test_a_training_log_gets_the_network_that_left_its_site_out(real_log, tmp_path):
    real_log("KTH")[:2000].to_csv(log := tmp_path / "log.csv", index=False)
    jobs = dcoral.read_log(log)
    assert dcoral.HistoryNetwork.pretrained().has_seen(jobs) == ["KTH"]
    fair = dcoral.HistoryNetwork.load(held_out_path("KTH")).set_params(mask_digits=True)
    expected = fair.forecast(jobs)["p_limit"]

    assert dcoral.predict(jobs)["p_limit"].equals(expected)
    explained = dcoral.explain(jobs, jobs["job_id"][1500]).forecast["p_limit"]
    assert explained == pytest.approx(expected[1500], rel=1e-3)
    assert main(["predict", str(log), "-o", str(tmp_path / "mine.csv")]) == 0
    scores = dcoral.score(jobs, {"mine": tmp_path / "mine.csv"}, built_in="history network")
    assert scores.loc["mine", ["accuracy_lead", "macro_f1_lead"]].tolist() == [0, 0]


def test_no_escape_character_reaches_the_file(site, tmp_path):
    jobs = site[:3].assign(user="\x1b[2J", job_id=["1\x07", "2\x9b", "3"])
    write_predictions(dcoral.predict(jobs), tmp_path / "out")
    assert all(map(str.isprintable, (tmp_path / "out").read_text("utf-8").split("\n")))
    assert pd.read_csv(tmp_path / "out")["user"].tolist() == [r"\x1b[2J"] * 3


def test_further_columns_stay_text_in_a_spreadsheet(site, tmp_path):
    more = {"=head, or not": ["=1+1", 'a "b",\nc', None], "nice": [-5, 0, 1]}
    write_predictions(dcoral.predict(site[:3]).assign(**more), tmp_path / "out", list(more))
    written = pd.read_csv(tmp_path / "out", keep_default_na=False).iloc[:, -2:]
    expected = {"'=head, or not": ["'=1+1", 'a "b",\nc', ""], "nice": [-5, 0, 1]}
    assert written.to_dict("list") == expected
