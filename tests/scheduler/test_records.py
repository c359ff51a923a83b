"""The committed studies agree with the code's defaults, and with the docs' conclusions."""

import pandas as pd
import pytest

import dcoral
from dcoral.scheduler.comparison import BY_NETWORK, BY_REQUEST, BY_RULE, BY_TRUTH, MODEL
from dcoral.scheduler.head_starts import MEAN_WAITS, RAMP
from dcoral.study import head_starts, scheduling
from dcoral.study.engine.records import COMMITTED


def committed(name):
    return pd.read_csv(COMMITTED / f"{name}.csv", dtype={"reservations": str})


def test_the_defaults_are_the_best_of_the_search_on_the_tuning_logs():
    search = committed("ramp")
    settings = list(head_starts.CANDIDATES)
    by_log = search.groupby([*settings, "log"]).agg(scheduling.geometric_mean).groupby(settings)
    allowed = by_log["max_wait_ratio"].max() <= 1.5
    slowdown = by_log["ratio"].agg(scheduling.geometric_mean)
    assert slowdown[allowed].idxmin() == (RAMP.trust, RAMP.long / 3600, MEAN_WAITS)
    assert set(search["log"]) == {"Curie", "CM5", "Ross", "LPC", "Intrepid"}


@pytest.mark.parametrize("reservations", [1, "all"])
def test_a_committed_row_is_recomputed(real_log, reservations):
    stored = (
        committed("head-starts")
        .set_index(["log", "reservations", "policy"])
        .loc["KTH", str(reservations), BY_RULE]
    )
    schedule = dcoral.replay(real_log("KTH"), head_start="rule", reservations=reservations)
    assert schedule["slowdown"].mean() == pytest.approx(stored["bounded_slowdown"], rel=0.02)


@pytest.mark.parametrize(("reservations", "most"), [("1", 0.47), ("all", 0.52)])
def test_what_the_docs_say_of_head_starts(reservations, most):
    table = committed("head-starts")
    overall = scheduling.across_logs(
        table[(table["reservations"] == reservations) & table["log"].isin(scheduling.PUBLISHED)]
    )
    rule, ratio = overall.loc[BY_RULE], overall["ratio"]
    assert rule["ratio"] <= most and rule["wait_ratio"] < 1 and rule["max_wait_ratio"] <= 2
    assert (rule["ratio"] < ratio[BY_NETWORK]) == (reservations == "1")
    assert (
        overall.loc[[BY_RULE, BY_NETWORK], "ratio_low"].max()
        < overall.loc[[BY_RULE, BY_NETWORK], "ratio_high"].min()
    )
    assert 1 - ratio[BY_REQUEST] > (1 - rule["ratio"]) / 2
    assert 0 < ratio[head_starts.UNREVISED] - rule["ratio"] < rule["ratio"] - ratio[BY_TRUTH]
    assert 0.015 < ratio[head_starts.UNREVISED] - ratio[head_starts.RECORDED] < 0.035


def test_what_the_docs_say_of_the_guard():
    overall = scheduling.across_logs(committed("replay"))
    assert (
        overall.loc[scheduling.guarded(scheduling.TENTH), "ratio"]
        < overall.loc[MODEL, "ratio_high"]
    )
    assert overall.loc[[scheduling.TENTH, scheduling.UNGUARDED], "max_wait_ratio"].min() > 2
