"""The committed studies agree with the code's defaults, and with the docs' conclusions."""

import pytest
from scipy.stats import gmean

from dcoral import study
from dcoral.scheduler.comparison import (
    BY_NETWORK,
    BY_REQUEST,
    BY_RULE,
    BY_TRUTH,
    compare,
    repeated,
)
from dcoral.scheduler.estimates import ModelPolicy
from dcoral.scheduler.fitting import JUDGED
from dcoral.scheduler.head_starts import MEAN_WAITS, RAMP
from dcoral.study.studies import head_starts, scheduling


def test_the_defaults_are_the_best_of_the_search_on_the_tuning_logs():
    search = study.load_summary("ramp")
    settings = list(head_starts.CANDIDATES.names)
    by_log = search.groupby([*settings, "log"])[["ratio", "max_wait_ratio"]].agg(gmean)
    allowed = by_log["max_wait_ratio"].groupby(settings).max() <= 1.5
    slowdown = by_log["ratio"].groupby(settings).agg(gmean)
    assert slowdown[allowed].idxmin() == (RAMP.trust, RAMP.long / 3600, MEAN_WAITS)
    assert set(search["log"]) == {"Curie", "CM5", "Ross", "LPC", "Intrepid"}


def test_the_networks_policy_is_near_the_best_of_those_that_keep_the_longest_wait_within_twice():
    search = study.load_summary("policy")
    settings = list(scheduling.CANDIDATES.names)
    slowdown = search.groupby(settings)["ratio"].agg(gmean)
    recorded = search[search["pace"] == "recorded"]
    allowed = slowdown[recorded.groupby(settings)["max_wait_ratio"].max() <= 2]
    default = ModelPolicy()
    # It is 12% behind, mostly by one sped-up log on which its neighbours do well.
    assert allowed[default.quantile, default.patience / 3600, default.plan] < 1.15 * allowed.min()


@pytest.mark.parametrize("reservations", [1, "all"])
def test_a_committed_row_is_recomputed(real_log, reservations):
    stored = study.load_summary("head-starts").set_index(["log", "reservations", "policy"])
    ours = compare(repeated(real_log("KTH"), JUDGED, reservations=reservations)).loc[BY_RULE]
    for column in "bounded_slowdown", "ratio", "ratio_ci_high":
        expected = stored.at[("KTH", str(reservations), BY_RULE), column]
        assert ours[column] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("reservations", "most"), [("1", 0.47), ("all", 0.52)])
def test_what_the_docs_say_of_head_starts(reservations, most):
    table = study.load_summary("head-starts")
    usual = table["log"].isin(scheduling.REPLAYED_LOGS)
    overall = study.across_logs(table[usual & (table["reservations"] == reservations)])
    rule, ratio = overall.loc[BY_RULE], overall["ratio"]
    assert rule["ratio"] <= most and rule["wait_ratio"] < 1 and rule["max_wait_ratio"] <= 2
    both = overall.loc[[BY_RULE, BY_NETWORK]]
    assert both["ratio_ci_low"].max() < both["ratio_ci_high"].min()
    assert (rule["ratio"] < ratio[BY_NETWORK]) == (reservations == "1")
    assert 1 - ratio[BY_REQUEST] > (1 - rule["ratio"]) / 2
    unrevised = ratio[f"{BY_RULE}, unrevised"]
    assert 0 < unrevised - rule["ratio"] < rule["ratio"] - ratio[BY_TRUTH]
    assert 0.015 < unrevised - ratio[f"{BY_RULE}, recorded history"] < 0.05


def test_what_the_docs_say_of_the_guard():
    overall = study.across_logs(study.load_summary("replay"))
    tenth, network = "a tenth of the request, shortest first", "history network, shortest first"
    assert overall.at[f"{tenth}, guarded", "ratio"] < overall.at[network, "ratio_ci_high"]
    assert overall.loc[[tenth, f"{network}, unguarded"], "max_wait_ratio"].min() > 2


def test_the_four_usual_logs_are_worth_a_trial_by_age():
    verdicts = study.load_summary("verdicts").set_index(["priority", "log"])["verdict"]
    assert set(verdicts["age"][scheduling.REPLAYED_LOGS]) == {"try"}
