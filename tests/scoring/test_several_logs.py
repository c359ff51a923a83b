"""Several logs in one call, the files for a paper, and the replay's ratios."""

import numpy as np
import pandas as pd
import plain
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from typeset import typeset

import dcoral
from dcoral.logs.sources import synthetic

RULES = ["last-job rule", "vote rule"]


@pytest.fixture(scope="module")
def logs(site):
    return {"A_1": site[:900], "B": synthetic.generate("synthetic-B", 600)}


@pytest.fixture(scope="module")
def halves(logs):
    return {name: jobs["requested"] / 2 for name, jobs in logs.items()}


@pytest.fixture(scope="module")
def scores(logs, halves):
    mine = {"50% & more": halves, "dummy": DummyRegressor()}
    return dcoral.score(logs, mine, built_in=RULES, baseline="vote rule")


def test_each_log_is_scored_as_it_is_alone_and_their_mean_comes_last(logs, halves, scores):
    assert scores.index.names == ["log", "method"]
    assert scores.index.unique("log").tolist() == ["A_1", "B", "mean"]
    for name, jobs in logs.items():
        mine = {"50% & more": halves[name], "dummy": DummyRegressor()}
        alone = dcoral.score(jobs, mine, built_in=RULES, baseline="vote rule")
        pd.testing.assert_frame_equal(scores.loc[name], alone)
        assert scores.attrs[name] == alone.attrs
    columns = ["accuracy", "macro_f1", "rmse", "pinball", "mae_lead", "accuracy_lead"]
    both = scores.loc["A_1"][columns] + scores.loc["B"][columns]
    pd.testing.assert_frame_equal(scores.loc["mean"][columns], both / 2)


def test_the_means_interval_takes_the_logs_as_independent_and_the_methods_as_paired():
    errors = np.random.default_rng(0).integers(0, 500, 50)
    jobs = plain.table(submit=86_400 * np.arange(50), requested=[1000] * 50, runtime=[100] * 50)
    logs = dict.fromkeys("abcd", jobs)
    mine = {name: dict.fromkeys(logs, errors + more) for name, more in [("x", 100), ("y", 107)]}
    found = dcoral.score(logs, mine, built_in=[], baseline="y").xs("x", level="method")
    widths = found["mae_ci_high"] - found["mae_ci_low"]
    low, high = stats.ttest_1samp(errors, 0).confidence_interval()
    assert widths[["a", "mean"]].tolist() == pytest.approx([high - low, (high - low) / 2], rel=0.08)
    assert found.loc["mean", ["mae_low", "mae_high"]].tolist() == pytest.approx([7, 7])


def test_rows_and_features_go_by_log_and_progress_is_shown(logs, capsys):
    rows = {name: jobs["procs"] > 1 for name, jobs in logs.items()}
    features = {name: jobs[["requested"]] for name, jobs in logs.items()}
    options = {"rows": rows, "features": features, "check": False, "return_predictions": True}
    scores, predicted = dcoral.score(logs, {"mine": DummyRegressor()}, built_in=[], **options)
    for name, jobs in logs.items():
        assert scores.attrs[name]["jobs"] == rows[name].sum()
        assert predicted[name].index.equals(jobs.index)
    assert "B: log 2 of 2" in capsys.readouterr().err


def test_one_logs_predictions_are_never_taken_for_anothers(logs, halves):
    for mine in halves["B"], halves["B"].to_numpy(), "mine.csv", {"B": halves["B"]}:
        with pytest.raises(ValueError, match="mine has nothing for the log 'A_1'"):
            dcoral.score(logs, {"mine": mine})
    for bad in {}, {"mean": logs["B"]}, list(logs.values()):
        with pytest.raises(ValueError, match="give a job table, or several"):
            dcoral.score(bad)


def test_the_files_for_a_paper(scores, tmp_path):
    figure = dcoral.write_scores(scores, tmp_path / "new" / "v1.2")
    files = {path.name: path for path in (tmp_path / "new").iterdir()}
    assert set(files) == {"v1.2.csv", "v1.2.tex", "v1.2.pdf", "v1.2.png"}
    again = pd.read_csv(files["v1.2.csv"], index_col=["log", "method"])
    pd.testing.assert_frame_equal(again, scores, check_dtype=False)

    lines = files["v1.2.tex"].read_text().splitlines()
    row = next(line for line in lines if r"50\% \& more" in line).split(" & ")
    ends = scores.loc["A_1", "50% & more"].filter(regex="^accuracy(_ci_low|_ci_high)?$")
    assert row[2:4] == ["--", "${:.3f}_{{{:.3f}}}^{{{:.3f}}}$".format(*ends)]
    assert any(line.startswith(r"A\_1 & ") for line in lines)

    assert [text.get_text() for text in figure.legends[0].texts] == ["A_1", "B", "mean"]
    mean = scores.loc["mean"]
    own_class = mean["accuracy_lead"].where(mean["own_class"])
    leads = own_class, mean["accuracy_from_seconds_lead"], mean["min_max_accuracy_lead"]
    for panel, lead in zip(figure.axes, leads, strict=True):
        drawn = panel.containers[-1].lines[0].get_xdata().tolist()
        assert drawn == pytest.approx(list(100 * lead), nan_ok=True)


def test_the_files_count_the_jobs_that_were_left_out(logs, halves, tmp_path):
    mine = halves | {"B": halves["B"].where(logs["B"].index < 450)}
    dcoral.write_scores(dcoral.score(logs, {"mine": mine}, built_in=RULES), tmp_path / "t")
    counts = pd.read_csv(tmp_path / "t.csv").query("method == 'mine'")[["jobs", "left_out"]]
    assert counts.to_numpy().tolist() == [[900, 0], [450, 150], [1350, 150]]
    tabular = (tmp_path / "t.tex").read_text()
    assert r"& jobs & left out \\" in tabular and tabular.count(r"& 1,350 & 150 \\") == 3


def test_any_name_stays_text_and_two_days_get_no_interval(tmp_path):
    jobs = plain.table(submit=[0, 9, 86_400], requested=[1000] * 3, runtime=[50, 400, 900])
    names = ["=1+1", r"$\frac{a$", "[a] <b> |c|", "*\x1b[2J"]
    logs = dict.fromkeys(names, jobs)
    mine = dict.fromkeys(names, dict.fromkeys(logs, [100, 400, 900]))
    figure = dcoral.write_scores(dcoral.score(logs, mine, built_in=RULES), tmp_path / "t")

    written = pd.read_csv(tmp_path / "t.csv", keep_default_na=False)
    assert written["method"][2:6].tolist() == ["'=1+1", *names[1:3], r"*\x1b[2J"]
    assert (written["mae_ci_low"] == "").all()
    tabular = (tmp_path / "t.tex").read_text()
    assert "nan" not in tabular and "$17_{}^{}$" in tabular and "no interval" in tabular
    typeset(tabular, tmp_path)

    dots, _, (bars,) = figure.axes[-1].containers[0]
    assert np.isfinite(dots.get_xdata().astype(float)).all()
    assert not any(len(bar) for bar in bars.get_segments())


def test_ratios_on_one_log_over_any_baseline(logs, halves):
    mine = {"half": halves["B"]}
    usual = dcoral.replay_ratios(logs["B"], mine)["wait_ratio"]
    found = dcoral.replay_ratios(logs["B"], mine, baseline="half")
    assert found.loc["half"].tolist() == pytest.approx([1] * 6)
    assert found["wait_ratio"].tolist() == pytest.approx((usual / usual["half"]).tolist())
    with pytest.raises(ValueError, match="name of a built-in"):
        dcoral.replay_ratios(logs["B"], {"rule": halves["B"]})
