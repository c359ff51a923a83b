import gzip

import numpy as np
import pandas as pd
import pytest
import writers
from pages import functions_in

import dcoral
from dcoral.features.rules import RULES
from dcoral.history import boosted
from dcoral.labels import largest_class
from dcoral.study.catalogue import STUDIES, run_studies
from dcoral.study.engine import records
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.fits import fit_and_score
from dcoral.study.engine.weeks import busiest_month, week_starts
from dcoral.study.studies import adaptation, paper


def test_every_study_runs_and_is_saved(tmp_path, few_repeats):
    experiment = Experiment("smoke", tmp_path, "synthetic-A", "synthetic-B")
    run_studies(experiment, [name for name in STUDIES if name != "drift"])
    folder = run_studies(Experiment("smoke", tmp_path), ["drift"])  # which needs a longer log
    runs = pd.read_csv(folder / "runs.csv")
    assert set(runs["study"]) == set(STUDIES) - {path.stem for path in folder.glob("*.csv")}
    assert not runs.duplicated(records.LABELS).any() and runs["accuracy"].between(0, 1).all()
    assert (
        (pd.read_csv(folder / "replay.csv").set_index("policy").loc["EASY: requests", "ratio"]) == 1
    )


@pytest.mark.parametrize(
    ("month", "day"), [("2019-04", 7), ("2016-06", 5), ("2019-06", 2), ("2019-09", 8)]
)
def test_weeks_follow_the_first_saturday(month, day):
    assert [start.day for start in week_starts(month).values()] == [day, day + 7, day + 14]


def test_a_weeks_history_reaches_back(tmp_path, site):
    writers.write_pbs(site, tmp_path / "pbs")
    experiment = Experiment("smoke", tmp_path, weeks_log=tmp_path / "pbs")
    assert experiment.months() == [("pbs", "2019-04")] == [("pbs", busiest_month(site))]
    assert experiment.weeks("pbs", "2019-04")["M2"].X["user_permille"].iloc[:10].max() > 0
    with pytest.raises(ValueError, match="too few finished jobs .* of 2019-01"):
        experiment.weeks("pbs", "2019-01")


def test_without_the_real_logs_synthetic_sites_stand_in_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DCORAL_DATA", str(tmp_path))
    monkeypatch.setenv("DCORAL_OFFLINE", "1")
    assert Experiment("quick", tmp_path).sites == ["synthetic-A", "synthetic-B", "synthetic-C"]
    assert f"Put it in {tmp_path}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ({"profile": "fast"}, "smoke, quick, paper"),
        ({"sources": "CTX"}, "CTC, KTH"),
        ({"seeds": [0, "one"]}, "whole number"),
        ({"month": "April"}, "2019-04"),
        ({"sources": "synthetic-A", "targets": "synthetic-A"}, "no pair"),
    ],
)
def test_bad_parameters(parameter, message):
    with pytest.raises(ValueError, match=message):
        Experiment(**{"profile": "smoke"} | parameter)


def test_a_redrawn_target_has_its_sources_class_shares():
    source, target, _ = Experiment("smoke").domains().values()
    shares = [
        np.bincount(domain.y) / len(domain.y)
        for domain in (source, target, adaptation.with_shares_of(source, target))
    ]
    assert np.abs(shares[2] - shares[0]).max() < 0.04 < np.abs(shares[1] - shares[0]).max()


def test_xgb_is_masked_and_learns_online_from_the_past_alone(site):
    model = boosted.BoostedHistory(n_rows=500, trees=3).fit(
        {"site": site}, site, [np.arange(len(site))]
    )
    before, learnt = (
        how(site).filter(regex=r"p\d").to_numpy() for how in (model.forecast, model.forecast_online)
    )
    assert learnt[np.arange(6) > largest_class(site["requested"])[:, None]].max() < 1e-9
    np.testing.assert_array_equal(before[:200], learnt[:200])
    rows, y = np.arange(len(site)), dcoral.label(site)
    assert np.log(learnt[rows, y]).mean() > np.log(before[rows, y]).mean()


def test_an_in_sample_score_is_refused(site):
    with pytest.raises(ValueError, match="in-sample"):
        fit_and_score(dcoral.HistoryNetwork(steps=1).fit(site), [], [Domain.of("site", site)])


def test_committed_rules_and_a_cheap_fit_are_what_the_code_gives(real_log, tmp_path):
    real_log("KTH"), real_log("CTC")
    experiment = Experiment("paper", tmp_path, "KTH", "CTC", seeds=0, n_jobs=1)
    ours = paper.table1(experiment, ["XGB"])
    both = ours.merge(records.load_results("table1"), on=records.LABELS).set_index("method")
    assert (
        both.loc[list(RULES), "confusion_x"].tolist()
        == both.loc[list(RULES), "confusion_y"].tolist()
    )
    assert both.loc["XGB", "accuracy_x"] == pytest.approx(both.loc["XGB", "accuracy_y"], abs=0.015)


def test_the_committed_network_score_is_what_the_code_gives(real_log):
    log = Domain.of("KTH", real_log("KTH"))
    (ours,) = fit_and_score(dcoral.HistoryNetwork.pretrained(unseen=log.jobs), [], [log])
    stored = records.load_results("transfer").query(
        "target == 'KTH' and method == 'history-pretrained' and seed == 0"
    )
    for name in "accuracy", "log_loss", "coverage", "min_max_accuracy":
        assert ours[name] == pytest.approx(stored[name].item(), abs=1e-3)


def test_runs_csv_is_the_summary_of_the_committed_records(tmp_path):
    for path in records.COMMITTED.glob("*.json.gz"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    records.save_results(pd.DataFrame({"study": []}), tmp_path)
    assert (tmp_path / "runs.csv").read_text() == (records.COMMITTED / "runs.csv").read_text()


def test_newer_records_are_refused(tmp_path):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b'{"format": 2, "runs": []}'))
    with pytest.raises(ValueError, match="upgrade"):
        records.load_results("a", tmp_path)


def test_the_vote_is_tuned_on_the_tuning_logs_alone():
    rows = [
        ("Ross", 0.7, 1, 0.5),
        ("Ross", 0.9, 1, 0.6),
        ("KTH", 0.7, 1, 0.99),
        ("KTH", 0.9, 1, 0.1),
    ]
    table = pd.DataFrame(rows, columns=["log", "fading", "request_vote", "accuracy"])
    assert functions_in("history")["tuned_vote"](table)["accuracy"].to_dict() == {
        "Ross": 0.6,
        "KTH": 0.1,
    }


def test_the_votes_study_has_the_rule_that_the_tables_show():
    usual = pd.read_csv(records.COMMITTED / "votes.csv").query(
        "fading == 0.7 and request_vote == 0.3"
    )
    shown = (
        records.load_results("transfer")
        .query("method == 'vote rule'")
        .groupby("target")["accuracy"]
        .first()
    )
    assert dict(zip(usual["log"], usual["accuracy"])) == pytest.approx(shown.to_dict(), abs=1e-4)
