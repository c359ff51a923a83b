"""Ratios of repeated replays: for a reader's estimates, the command and the studies."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
import writers

import dcoral
from dcoral import study
from dcoral.cli import main
from dcoral.logs.sources import synthetic
from dcoral.scheduler import compare_head_starts
from dcoral.scheduler.comparison import BY_RULE, NO_HEAD_START, compare, repeated, with_interval
from dcoral.scheduler.fitting import JUDGED


@pytest.fixture
def few_repeats(monkeypatch):
    monkeypatch.setattr("dcoral.scheduler.comparison.MOST_REPEATS", 3)


@pytest.fixture(scope="module")
def logs(site):
    return {"A": site, "B": synthetic.generate("synthetic-B", 900)}


def by_request(jobs):
    """A stand-in for the network's forecast."""
    return jobs["requested"]


def test_two_processors_do_not_flip_a_ratio(real_log):
    """Single replays gave 0.90 (0.48 to 1.37) on 100, and a clear 0.82 (0.69 to 0.94) on 102."""
    jobs = real_log("KTH")[:10_000]
    ratios = [
        compare(repeated(jobs, JUDGED, procs=procs, priority="fair-share")).loc[BY_RULE]
        for procs in (100, 102)
    ]
    assert all(rule["ratio_ci_low"] < 1 < rule["ratio_ci_high"] for rule in ratios)
    assert ratios[0]["ratio"] == pytest.approx(ratios[1]["ratio"], abs=0.03)


def test_repeats_are_seeded_small_changes_of_the_plain_replay(site):
    first, again = (repeated(site, JUDGED, repeats=4, procs=100) for _ in range(2))
    pd.testing.assert_frame_equal(compare(first), compare(again))
    as_it_is, *changed = first[BY_RULE]
    assert as_it_is.equals(dcoral.replay(site, procs=100, head_start="rule"))
    assert [one.attrs["machine_procs"] for one in changed] == [102, 100, 98]
    for ours, theirs in zip(changed, first[NO_HEAD_START][1:]):
        assert ours["runtime"].equals(theirs["runtime"])
        assert not ours["runtime"].equals(as_it_is["runtime"])
        assert ours["runtime"].to_numpy() == pytest.approx(as_it_is["runtime"], rel=0.03, abs=1)


def test_an_interval_covers_repeats_that_disagree():
    """Every week tells the same, but one repeat halves the waits and another doubles them."""
    base = pd.DataFrame({"submit": 86_400 * np.arange(70), "wait": 100.0, "slowdown": 10.0})
    base.attrs = {"estimate": "request", "head_start": "none", "backfill": "fcfs"}
    ours = [base.assign(slowdown=5.0), base.assign(slowdown=20.0)]
    row = compare({"base": [base, base], "ours": ours}).loc["ours"]
    assert with_interval(row) == "1.25 (0.50 to 2.00)"


def test_a_guessed_size_is_warned_of_once_and_kept_for_every_repeat(site):
    jobs = site.copy()
    jobs.attrs = {}
    with warnings.catch_warnings(record=True, action="default") as caught:
        replayed = repeated(jobs, JUDGED, repeats=4)
    assert len(caught) == 1 and "as procs" in str(caught[0].message)
    assert len({schedule.attrs["procs"] for schedule in replayed[BY_RULE]}) == 1


@pytest.mark.parametrize(
    ("use", "settings"),
    [("head_start", {"head_start_hours": 6}), ("estimate", {"backfill": "shortest"})],
)
def test_a_readers_ratios_are_those_of_the_repeats(logs, few_repeats, use, settings):
    halves = {name: jobs["runtime"] / 2 for name, jobs in logs.items()}
    truth = {name: jobs["runtime"].clip(upper=jobs["requested"]) for name, jobs in logs.items()}
    found = dcoral.replay_ratios(logs, {"half": halves, "true": truth}, use=use, **settings)
    expected = []
    for name, jobs in logs.items():
        policies = {"base": {"head_start_hours": None}, "mine": {use: halves[name]}}
        base, mine = map(pd.concat, repeated(jobs, policies, **settings).values())
        expected.append([mine[one].mean() / base[one].mean() for one in ("slowdown", "wait")])
        assert found.loc[name, "true"].tolist() == found.loc[name, "true runtime"].tolist()
    half = found.xs("half", level="method")
    expected.append(np.sqrt(np.prod(expected, axis=0)))
    assert half[["slowdown_ratio", "wait_ratio"]].to_numpy() == pytest.approx(np.array(expected))
    assert (half["wait_ratio_ci_low"] < half["wait_ratio"]).all()
    assert (half["wait_ratio"] < half["wait_ratio_ci_high"]).all()


def test_the_table_the_readers_ratios_and_the_command_agree(site, few_repeats, tmp_path, capsys):
    writers.write_swf(site, tmp_path / "log")
    jobs = dcoral.read_log(tmp_path / "log")
    table = compare_head_starts(jobs, by_request(jobs)).loc[BY_RULE]
    ratios = dcoral.replay_ratios(jobs, {}, predictions=by_request(jobs)).loc["rule"]
    assert main(["replay", str(tmp_path / "log"), "--head-start", "rule", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    for end in "", "_ci_low", "_ci_high":
        assert table[f"ratio{end}"] == ratios[f"slowdown_ratio{end}"] == printed[f"ratio{end}"]
    assert [name for name in table.index if name.endswith("_low") and "_ci_" not in name] == []


def test_two_days_have_no_interval(site, few_repeats, tmp_path, capsys):
    jobs = site[site["submit"] // 86_400 < site["submit"].min() // 86_400 + 2]
    table = compare_head_starts(jobs, by_request(jobs)).reset_index()
    assert (
        study.head_start_table(table.assign(log="A", reservations=1))["slowdown"]
        .str.endswith("(no interval)")
        .all()
    )
    writers.write_swf(jobs, tmp_path / "log")
    for more in [], ["--head-start", "rule"]:
        assert main(["replay", str(tmp_path / "log"), *more]) == 0
        printed = capsys.readouterr().out
        assert "no interval" in printed and "nan" not in printed


def test_a_mean_over_logs_by_hand_from_an_earlier_releases_table():
    table = """policy,needs,ratio,ratio_low,ratio_high,log_ratio_se,wait_ratio,max_wait_ratio,log
rule,available today,0.25,0.14,0.45,0.3,0.5,1.5,A
rule,available today,1.0,0.46,2.19,0.4,2.0,1.2,B"""
    rule = study.across_logs(pd.read_csv(io.StringIO(table))).loc["rule"]
    assert rule[["ratio", "wait_ratio", "max_wait_ratio"]].tolist() == pytest.approx([0.5, 1, 1.5])
    margin = np.exp(1.96 * np.hypot(0.3, 0.4) / 2)
    ends = rule[["ratio_ci_low", "ratio_ci_high"]].tolist()
    assert ends == pytest.approx([0.5 / margin, 0.5 * margin], rel=0.04)
