from functools import partial

import numpy as np
import pandas as pd
import pytest
import writers
from sklearn.tree import DecisionTreeClassifier

import dcoral
from dcoral import study
from dcoral.features.rules import RULES
from dcoral.models.last_three import LastThreeVote
from dcoral.models.relative import LAST_THREE
from dcoral.scoring.runs import over_sites
from dcoral.study.studies import pairs


@pytest.fixture(scope="module")
def committed():
    return study.load_results("pairs")


def test_every_method_has_every_pair_and_seed(committed):
    sizes = committed.groupby(["variant", "method"]).size()
    trained = sizes["headline"].drop(list(RULES))
    assert list(trained) == [132 * 3] * 18
    assert set(sizes["pooled"]) == set(sizes["target labels"]) == {12 * 3}
    assert set(committed["n_target"]) == {5000}


def test_relative_reaches_its_floors():
    relative = study.leaderboard().loc["Relative"]
    assert relative["mean"] >= 0.76 and relative["worst_pair"] >= 0.45


def test_the_last_three_vote_by_hand():
    # Of an hour's request, 100 s implies class 2, 3,500 s class 1 and 4,000 s "under".
    pasts = [[3500, 3500, 100], [3500, 100, 0], [100, 4000, 4000], [3500, 0, 0], [3500, 4000, 3500]]
    X = pd.DataFrame(pasts, columns=LAST_THREE).assign(requested=3600)
    assert LastThreeVote().predict(X).tolist() == [2, 2, 2, 2, 1]


def test_few_sites_give_no_impossible_interval(committed):
    three = committed[committed[["source", "target"]].isin(["KTH", "LPC", "Theta"]).all(axis=1)]
    board = study.leaderboard(three[three["method"] == "DCORAL"]).filter(regex="mean|spread")
    assert board.min(axis=None) == 0 and board.max(axis=None) == 1


def test_the_leaderboard_is_plain_arithmetic_on_the_records():
    runs = study.load_summary("runs").query("study == 'pairs'")
    cells = runs.groupby(["method", "source", "target"])["accuracy"].mean()
    board = study.leaderboard()
    ours = cells["DCORAL"]
    expected = [ours.mean(), ours.min(), ours.std(ddof=0), (ours - cells["CNN"]).mean()]
    found = board.loc["DCORAL", ["mean", "worst_pair", "spread", "gain"]].tolist()
    assert found == pytest.approx(expected, abs=1e-4)
    pooled = cells["FF, from other sites"].mean()
    assert board.loc["FF, from other sites", "mean"] == pytest.approx(pooled, abs=1e-4)


def test_an_interval_over_sites_holds_the_mean_of_all_sites():
    """A pair's score has a part from its source, one from its target, and one of its own."""
    rng = np.random.default_rng(0)
    source, target = np.nonzero(~np.eye(12, dtype=bool))
    index = pd.MultiIndex.from_arrays([source, target], names=["source", "target"])
    covered = []
    for _ in range(200):
        scores = rng.normal(size=12)[source] + rng.normal(size=12)[target] + rng.normal(size=132)
        _, low, high = over_sites(pd.Series(scores, index)).with_interval()
        covered.append(low < 0 < high)
    assert 0.92 <= np.mean(covered) < 1


def test_a_readers_method_stands_beside_the_committed_ones(committed, real_log, site, tmp_path):
    sites = ["KTH", "Theta", "Leuven"]
    for name in sites:
        real_log(name)
    writers.write_swf(site, tmp_path / "mine.swf")

    def mean_gap(hs, ht):
        return (hs.mean(0) - ht.mean(0)).square().mean()

    def run():
        models = {
            "mine": dcoral.FF(alignment=mean_gap, steps=5),
            "RF": DecisionTreeClassifier(max_depth=2),
        }
        return study.benchmark(models, [*sites, tmp_path / "mine.swf"], [0], out=tmp_path, n_jobs=1)

    runs = run()
    rules = runs.merge(committed, on=["source", "target", "method"]).query("method in @RULES")
    assert len(rules) == 6 * 4 and rules["confusion_x"].equals(rules["confusion_y"])
    board = study.leaderboard(runs)
    assert {"RF", "RF (yours)", "Relative", "mine, with further logs"} <= set(board.index)
    assert set(board["pairs"]) == {6}
    gain = board.loc["mine", "mean"] - board.loc["mine, unadapted", "mean"]
    assert board.loc["mine", "gain"] == pytest.approx(gain, abs=2e-4)

    saved = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*")}
    lost, _ = saved.popitem()
    lost.unlink()
    assert run()["confusion"].equals(runs["confusion"]) and lost.exists()
    assert {path: path.stat().st_mtime_ns for path in saved} == saved


def test_further_logs_join_the_twelve_unless_some_of_those_are_named():
    assert pairs._sites(["mine"]) == [*pairs.SITES, "mine"]
    assert pairs._sites(["KTH", "mine"]) == ["KTH", "mine"]


def test_two_models_never_share_a_row(committed):
    three = committed[committed[["source", "target"]].isin(["KTH", "LPC", "Theta"]).all(axis=1)]
    both = three[three["method"].isin(["RF", "CNN"])]
    means = both.groupby("method")["accuracy"].mean()
    board = study.leaderboard(both.assign(variant=both["method"], method="m"))
    assert board.loc[["m (CNN)", "m (RF)"], "mean"].tolist() == pytest.approx(means.tolist())
    with pytest.raises(ValueError, match="two models are named 'm'"):
        study.leaderboard(both.assign(method="m"))
    with pytest.raises(ValueError, match="two models are named 'm'"):
        study.leaderboard(both[(both["method"] == "RF") == (both["seed"] == 0)].assign(method="m"))
    forest = both[both["method"] == "RF"].assign(method="m")  # with no key, as from `grid`
    with pytest.raises(ValueError, match="two models are named 'm'"):
        study.leaderboard(pd.concat([forest, forest.assign(accuracy=forest["accuracy"] / 2)]))
    with pytest.raises(ValueError, match="must be one text"):
        study.benchmark({("m", "deep"): DecisionTreeClassifier()})
    named = study.leaderboard(both.replace({"method": {"RF": "CNN, unadapted"}}))
    assert {"CNN (yours)", "CNN (yours), unadapted"} <= set(named.index)


def scaled_gap(hs, ht, scale):
    return scale * (hs.mean(0) - ht.mean(0)).square().mean()


def test_seeds_run_apart_join_only_if_the_loss_is_the_same(real_log, tmp_path):
    sites = ["KTH", "Theta"]
    for name in sites:
        real_log(name)

    def run(scale, seed):
        model = dcoral.FF(alignment=partial(scaled_gap, scale=scale), steps=2, random_state=seed)
        return study.benchmark({"mine": model}, sites, [seed], out=tmp_path, n_jobs=1)

    first = run(scale=1, seed=0)
    joined = pd.concat([first, run(scale=1, seed=1)])
    mean = joined.query("method == 'mine'")["accuracy"].mean()
    assert study.leaderboard(joined).loc["mine", "mean"] == pytest.approx(mean)
    with pytest.raises(ValueError, match="two models are named 'mine'"):
        study.leaderboard(pd.concat([first, run(scale=100, seed=1)]))

    joined.to_csv(tmp_path / "mine.csv")
    with pytest.raises(ValueError, match="a CSV loses.*call benchmark again"):
        study.leaderboard(pd.read_csv(tmp_path / "mine.csv"))
