import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference

from dcoral import study
from dcoral.common.resampling import time_blocks
from dcoral.labels import EDGES, error_class
from dcoral.scoring import metrics
from dcoral.scoring.run_scores import score_run
from dcoral.study.display import tables
from dcoral.study.engine.experiment import PAPER_LOGS, both_ways
from dcoral.study.engine.records import published


def runs(method, right_per_block, target="T", seed=0):
    """A run on blocks of 100 jobs, of something that no seed moves."""
    right = np.concatenate([np.arange(100) < count for count in right_per_block])
    scores = metrics.score_classes(
        np.ones(len(right), int), right.astype(int), np.arange(len(right)) // 100
    )
    return pd.DataFrame(
        [
            {
                "dataset": "d",
                "source": "S_1",
                "target": target,
                "method": method,
                "seed": seed,
                "settings": {"rule": method},
                **scores,
            }
        ]
    )


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, probabilities = rng.integers(0, 4, 500), rng.dirichlet([1, 1, 1, 1, 1, 1e-3], 500)
    guess = probabilities.argmax(1)
    scores = metrics.score_classes(
        truth, guess, rng.integers(0, 9, 500)
    ) | metrics.score_probabilities(truth, probabilities)
    assert scores["accuracy"] == reference.accuracy_score(truth, guess)
    assert scores["macro_f1"] == pytest.approx(reference.f1_score(truth, guess, average="macro"))
    assert scores["balanced_accuracy"] == pytest.approx(
        reference.recall_score(truth, guess, labels=range(4), average="macro")
    )
    assert scores["log_loss"] == pytest.approx(
        reference.log_loss(truth, probabilities, labels=range(6))
    )


def test_calibration_and_warnings_by_hand():
    probabilities = np.array([[0.9, 0.1]] * 2 + [[0.4, 0.6]] * 2)
    assert metrics.score_probabilities(np.array([0, 1, 1, 1]), probabilities)[
        "calibration_error"
    ] == pytest.approx(0.4)
    found = metrics.score_warnings(np.array([1, 1, 1, 1, 0], bool), np.array([1, 0, 0, 0, 1], bool))
    assert (found["limit_precision"], found["limit_recall"]) == (0.5, 0.25)


def test_blocks_are_days_under_eight_weeks():
    assert (
        time_blocks(86_400 * np.arange(56)).max() == 55
        and time_blocks(86_400 * np.arange(57)).max() == 8
    )


def test_intervals_are_paired_by_block():
    weeks = np.random.default_rng(0).integers(20, 80, 100)
    assert study.gain(runs("a", weeks + 3), runs("b", weeks)) == pytest.approx(
        dict.fromkeys(["gain", "low", "high"], 0.03)
    )
    found = study.gain(runs("a", weeks), runs("b", [50] * 100))
    assert (found["high"] - found["low"]) / 2 == pytest.approx(
        1.96 * weeks.std() / 100 / 10, rel=0.1
    )


def test_a_method_from_two_sources_is_compared_with_one_from_a_pool():
    cells = {("A", "T"): 60, ("B", "T"): 70, ("A", "U"): 40, ("B", "U"): 50}
    ours = pd.concat(
        runs("a", [right] * 3, target).assign(source=source)
        for (source, target), right in cells.items()
    )
    pooled = pd.concat([runs("b", [50] * 3, "T"), runs("b", [30] * 3, "U")])
    assert list(study.gain(ours, pooled).values()) == pytest.approx([0.55 - 0.40] * 3)


def test_intervals_include_the_spread_over_seeds():
    lucky = pd.concat(
        [runs("a", [right] * 9, seed=seed) for seed, right in enumerate([40, 50, 66])]
    )
    found = study.gain(lucky, runs("b", [50] * 9))
    assert found["low"] < 0 < found["gain"] < found["high"]


def test_the_second_half():
    assert metrics.on_second_half(runs("a", [10, 20, 70, 90]))["accuracy"].tolist() == [0.8]


@pytest.mark.parametrize(
    ("dcoral", "expected"),
    [((70, 70), ["holds"] * 4), ((40, 10), ["does not hold"] * 3 + ["holds"])],
)
def test_verdicts_follow_the_records(dcoral, expected):
    cells = {"DCORAL": dcoral, "CNN": (50, 52), "FF": (50, 55), "Bi-LSTM": (60, 65)}
    table = pd.concat(
        runs(name, [right] * 3, target)
        for name in cells
        for target, right in zip("TU", cells[name])
    )
    found = study.paper_claims(table, 1)
    # These are two pairs, and not the paper's.
    assert found["verdict"].tolist() == [expected[0], "needs 3 pairs", expected[3]]
    on_its_logs = pd.concat(
        table[table["target"] == stand_in].assign(source=source, target=target)
        for stand_in, (source, target) in zip("TUTUTU", both_ways(PAPER_LOGS))
    )
    found = study.paper_claims(on_its_logs, 1)
    assert found["verdict"].tolist() == expected and found["published"].iloc[1] == "+15.8"


def test_the_published_table_has_the_papers_means():
    assert tables.table(published(2)).loc["mean"].tolist() == [
        "0.515",
        "0.228",
        "0.532",
        "0.551",
        "0.317",
        "0.576",
    ]


def test_export(tmp_path):
    tables.export_table(pd.concat([runs("a", [40]), runs("a", [60], seed=1)]), tmp_path / "t", 1)
    assert r"S\_1 $\to$ T & 0.500 $\pm$ 0.141 \\" in (tmp_path / "t.tex").read_text()
    assert pd.read_csv(tmp_path / "t.csv")[["accuracy", "accuracy_sd"]].to_numpy().tolist() == [
        [0.5, 0.1414]
    ]


def test_unpaired_runs_and_pooled_months_are_refused():
    with pytest.raises(ValueError, match="not paired"):
        study.gain(runs("a", [50] * 9, "T"), runs("a", [40] * 9, "U"))
    months = pd.concat([runs("a", [50] * 7).assign(dataset=month) for month in ("May", "June")])
    with pytest.raises(ValueError, match="data sets"):
        study.gain(months, months)


def test_variants_are_not_averaged_into_one_cell():
    both = pd.concat([runs("a", [40]).assign(variant="x"), runs("a", [60]).assign(variant="y")])
    assert tables.table(both).loc["mean"].to_dict() == {"a (x)": "0.400", "a (y)": "0.600"}


@pytest.mark.parametrize(("n_days", "n_seeds", "by_day", "by_seed"), [(7, 1, 10, 0), (3, 5, 0, 10)])
def test_few_days_or_seeds_give_students_interval(n_days, n_seeds, by_day, by_seed):
    rng = np.random.default_rng(0)
    right = np.round(50 + rng.normal(0, by_day, n_days) + rng.normal(0, by_seed, (n_seeds, 1)))
    found = study.gain(
        pd.concat(runs("a", row, seed=seed) for seed, row in enumerate(right)),
        runs("b", [50] * n_days),
    )
    low, high = stats.ttest_1samp(right.mean(0 if by_day else 1) / 100, 0).confidence_interval()
    assert found["high"] - found["low"] == pytest.approx(high - low, rel=0.1)


def trained(method, right_per_block, n_seeds, **labels):
    seeds = pd.concat(runs(method, right_per_block, seed=seed, **labels) for seed in range(n_seeds))
    return seeds.assign(settings=[{"model": {"class": method}}] * n_seeds)


@pytest.mark.parametrize(
    ("n_days", "n_seeds", "needs"),
    [(9, 1, "3 seeds"), (9, 2, "3 seeds"), (1, 5, "jobs on 3 days"), (2, 3, "jobs on 3 days")],
)
def test_too_few_seeds_or_days_give_no_interval_and_no_verdict(n_days, n_seeds, needs):
    cells = {"DCORAL": 70, "CNN": 50, "FF": 50, "Bi-LSTM": 60}
    table = pd.concat(trained(name, [right] * n_days, n_seeds) for name, right in cells.items())
    sentence = study.describe_difference(table, "DCORAL", "CNN")
    assert sentence.startswith(
        f"DCORAL minus CNN is +20.0 points; an interval and a verdict need {needs}"
    )
    claims = study.paper_claims(table, 1)
    assert claims["ours"].tolist() == ["+20.0", "", "+10.0"]
    assert claims["verdict"].iloc[1] == "needs 3 pairs"
    assert claims["verdict"].iloc[[0, 2]].str.startswith(f"needs {needs}").all()


def test_an_exact_tie_is_called_one():
    table = pd.concat(trained(name, [40, 50, 60], 3) for name in "ab")
    assert study.describe_difference(table, "a", "b") == "a ties exactly with b."


@pytest.mark.parametrize(("by_seed", "by_day"), [(5, 0), (3, 3), (0, 5)])
def test_a_method_is_seldom_told_from_itself(by_seed, by_day):
    """Seeds move the whole run, or each day alone, or both."""
    rng = np.random.default_rng(0)
    template = trained("a", [50] * 7, 3)

    def other_seeds():
        right = np.round(50 + rng.normal(0, by_seed, (3, 1)) + rng.normal(0, by_day, (3, 7)))
        counts = [[[0, 0, 100 - day, day] for day in seed] for seed in right]
        return template.assign(confusion=counts, accuracy=right.mean(1) / 100)

    found = [study.gain(other_seeds(), other_seeds()) for _ in range(100)]
    assert sum(one["low"] > 0 or one["high"] < 0 for one in found) <= 8


@pytest.mark.parametrize("metric", ["macro_f1", "balanced_accuracy", "mae", "min_max_accuracy"])
def test_each_metric_has_the_interval_of_a_plain_bootstrap(metric):
    rng = np.random.default_rng(0)
    n_jobs, n_blocks = 3000, 60
    runtime = rng.uniform(1, 8000, n_jobs)
    blocks = np.arange(n_jobs) % n_blocks
    facts = pd.DataFrame({"requested": 7200.0, "runtime": runtime, "block": blocks})
    facts["y"] = error_class(7200, runtime)
    guesses = [(runtime + rng.normal(0, noise, n_jobs)).clip(1) for noise in (300, 900)]

    def record(name, seconds):
        predicted = {"predicted_class": error_class(7200, seconds), "predicted_runtime": seconds}
        labels = {
            "source": "S",
            "target": "T",
            "method": name,
            "seed": 0,
            "settings": {"rule": name},
        }
        return pd.DataFrame([labels | score_run(facts, predicted, EDGES)])

    def plain(seconds, rows):
        truth, said = facts["y"].to_numpy()[rows], error_class(7200, seconds[rows])
        true, guess = runtime[rows].clip(max=7200), seconds[rows].clip(max=7200)
        return {
            "macro_f1": lambda: reference.f1_score(truth, said, average="macro"),
            "balanced_accuracy": lambda: reference.balanced_accuracy_score(truth, said),
            "mae": lambda: -np.abs(true - guess).mean(),
            "min_max_accuracy": lambda: np.mean(np.minimum(true / guess, guess / true)),
        }[metric]()

    by_block = np.arange(n_jobs).reshape(-1, n_blocks).T
    draws = [by_block[rng.integers(n_blocks, size=n_blocks)].ravel() for _ in range(200)]
    leads = [plain(guesses[0], rows) - plain(guesses[1], rows) for rows in [slice(None), *draws]]
    found = study.gain(*map(record, "ab", guesses), metric)
    assert found["gain"] == pytest.approx(leads[0])
    assert (found["low"] + found["high"]) / 2 == pytest.approx(leads[0], abs=np.std(leads) / 2)
    assert found["high"] - found["low"] == pytest.approx(4 * np.std(leads), rel=0.2)
