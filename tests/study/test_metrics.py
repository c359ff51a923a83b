import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference

from dcoral.common.resampling import time_blocks
from dcoral.scoring import metrics
from dcoral.study.engine import tables, verdicts
from dcoral.study.engine.experiment import PAPER_LOGS, both_ways
from dcoral.study.engine.records import published


def runs(method, right_per_block, target="T", seed=0):
    """A run on blocks of 100 jobs."""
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
    assert verdicts.gain(runs("a", weeks + 3), runs("b", weeks)) == pytest.approx(
        dict.fromkeys(["gain", "low", "high"], 0.03)
    )
    found = verdicts.gain(runs("a", weeks), runs("b", [50] * 100))
    assert (found["high"] - found["low"]) / 2 == pytest.approx(
        1.96 * weeks.std() / 100 / 10, rel=0.1
    )


def test_intervals_include_the_spread_over_seeds():
    lucky = pd.concat(
        [runs("a", [right] * 9, seed=seed) for seed, right in enumerate([40, 50, 66])]
    )
    found = verdicts.gain(lucky, runs("b", [50] * 9))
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
    found = verdicts.verdicts(table, 1)
    assert found["verdict"].tolist() == [expected[0], *expected[2:]]  # not the paper's logs
    on_its_logs = pd.concat(
        table[table["target"] == stand_in].assign(source=source, target=target)
        for stand_in, (source, target) in zip("TUTUTU", both_ways(PAPER_LOGS))
    )
    found = verdicts.verdicts(on_its_logs, 1)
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
    tables.export(pd.concat([runs("a", [40]), runs("a", [60], seed=1)]), tmp_path / "t", 1)
    assert r"S\_1 $\to$ T & 0.500 $\pm$ 0.141 \\" in (tmp_path / "t.tex").read_text()
    assert pd.read_csv(tmp_path / "t.csv")[["accuracy", "accuracy_sd"]].to_numpy().tolist() == [
        [0.5, 0.1414]
    ]


def test_unpaired_runs_and_pooled_months_are_refused():
    with pytest.raises(ValueError, match="not paired"):
        verdicts.gain(runs("a", [50] * 9, "T"), runs("a", [40] * 9, "U"))
    months = pd.concat([runs("a", [50] * 7).assign(dataset=month) for month in ("May", "June")])
    with pytest.raises(ValueError, match="data sets"):
        verdicts.gain(months, months)


def test_variants_are_not_averaged_into_one_cell():
    both = pd.concat([runs("a", [40]).assign(variant="x"), runs("a", [60]).assign(variant="y")])
    assert tables.table(both).loc["mean"].to_dict() == {"a (x)": "0.400", "a (y)": "0.600"}


@pytest.mark.parametrize(("n_days", "n_seeds", "by_day", "by_seed"), [(7, 1, 10, 0), (3, 5, 0, 10)])
def test_few_days_or_seeds_give_students_interval(n_days, n_seeds, by_day, by_seed):
    rng = np.random.default_rng(0)
    right = np.round(50 + rng.normal(0, by_day, n_days) + rng.normal(0, by_seed, (n_seeds, 1)))
    found = verdicts.gain(
        pd.concat(runs("a", row, seed=seed) for seed, row in enumerate(right)),
        runs("b", [50] * n_days),
    )
    low, high = stats.ttest_1samp(right.mean(0 if by_day else 1) / 100, 0).confidence_interval()
    assert found["high"] - found["low"] == pytest.approx(high - low, rel=0.1)
