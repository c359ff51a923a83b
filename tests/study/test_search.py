import pandas as pd
import pytest
from pages import functions_in

from dcoral.logs.sources.known import TUNING_LOGS
from dcoral.study import load_results
from dcoral.study.engine.profiles import PROFILES
from dcoral.study.studies import methods, search

PAGE = functions_in("paper")


def test_the_winners_are_the_candidates_that_an_equal_search_ranked_first():
    runs = load_results("search")
    rankings = {name: search.ranking(runs, name) for name in search.SPACES}
    for name, scores in rankings.items():
        winner = methods.METHODS[name](**search.draw(name, scores.index[0]))
        assert winner.get_params() == methods.tuned(name, PROFILES["paper"]).get_params()
    assert all(len(scores) == 4 and search.DEFAULTS in scores for scores in rankings.values())
    draws, shortlist, finalists, defaults = 20, 5 * 3, 3 * 4 * 2, 4 * 3
    assert set(runs.groupby("method").size()) == {draws + shortlist + finalists + defaults}
    assert {*runs["source"], *runs["target"]} <= set(TUNING_LOGS)
    for run in runs.itertuples():
        assert search.draw(run.method, run.variant).items() <= run.settings["model"].items()


def test_a_candidate_with_one_bad_seed_loses_to_a_steady_one_with_a_lower_mean():
    seeds = {"unstable": (0.9, 0.9, 0.5), "steady": (0.7, 0.6, 0.7), "not a finalist": (1.0,)}
    runs = pd.DataFrame(
        {
            "method": "CNN",
            "source": "S",
            "target": "T",
            "variant": name,
            "seed": seed,
            "accuracy": x,
        }
        for name, accuracies in seeds.items()
        for seed, x in enumerate(accuracies)
    )
    assert list(search.ranking(runs, "CNN").items()) == [("steady", 0.6), ("unstable", 0.5)]


def test_the_committed_table_1_has_the_winners_settings():
    runs = load_results("table1").drop_duplicates("method").set_index("method")
    for name in methods.METHODS:
        wanted = methods.tuned(name, PROFILES["paper"]).get_params()
        numbers = {key: value for key, value in wanted.items() if isinstance(value, int | float)}
        assert numbers.items() <= runs.loc[name, "settings"]["model"].items()


def test_the_upper_bound_and_its_rivals_have_the_same_seeds():
    runs = PAGE["beside_bound"](load_results("table1"), load_results("bound"))
    seeds = runs.groupby("method")["seed"].agg(set)
    assert seeds[PAGE["BOUND"]] == seeds["CNN"] == seeds["DCORAL"] == {0, 1, 2}


@pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)
def test_table_1s_cnn_and_dcoral_differ_in_the_coral_term_alone(profile):
    cnn, adapted = (methods.tuned(name, profile).get_params() for name in ("CNN", "DCORAL"))
    assert {name for name in cnn if cnn[name] != adapted[name]} == {"alignment"}
    assert adapted["weight"] == 1


def test_the_upper_bound_takes_each_pairs_best_weight_over_the_mean_of_its_seeds():
    cells = {
        ("A", "1"): (0.9, 0.1),
        ("A", "10"): (0.6, 0.7),
        ("B", "1"): (0.5, 0.4),
        ("B", "10"): (0.2, 0.3),
    }
    runs = pd.DataFrame(
        {
            "source": "S",
            "target": target,
            "method": "DCORAL",
            "variant": weight,
            "seed": seed,
            "accuracy": accuracy,
        }
        for (target, weight), seeds in cells.items()
        for seed, accuracy in enumerate(seeds)
    )
    assert PAGE["upper_bound"](runs)["accuracy"].tolist() == [0.6, 0.7, 0.5, 0.4]
