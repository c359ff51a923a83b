import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import dcoral
from dcoral import study
from dcoral.common.units import DAY, MONTH
from dcoral.study.studies.drift import _windows

START = 1_700_000_000


def log(n_months, runtime=100.0, per_month=120, **columns):
    """One-hour requests, evenly spaced. A runtime of 100 s is class 2, and 3,500 s class 1."""
    number = np.arange(n_months * per_month)
    usual = {"job_id": number, "user": "u", "submit": START + number * MONTH // per_month}
    return pd.DataFrame(
        usual | {"wait": 0, "requested": 3600, "runtime": runtime, "procs": 1} | columns
    )


class Remembers(ClassifierMixin, BaseEstimator):
    """Answers with the commonest class that it learnt of each width."""

    def fit(self, X, y):
        self.answers_ = pd.Series(y).groupby(X["procs"].to_numpy()).agg(lambda y: y.mode()[0])
        return self

    def predict(self, X):
        return X["procs"].map(self.answers_).fillna(0).astype(int)


class Tells(ClassifierMixin, BaseEstimator):
    """Puts sums of all that it was given into its record."""

    def fit(self, X, y, X_target=None):
        sums = {"X": X.sum(axis=None), "y": y.sum(), "n": len(y), "target": X_target.sum(axis=None)}
        self.history_ = pd.DataFrame([sums])
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def run(tmp_path, jobs, models, seeds=0):
    return study.drift(study.Experiment("smoke", tmp_path, targets=jobs, seeds=seeds), models)


def test_a_model_learns_nothing_of_what_came_after_its_date(tmp_path):
    rng = np.random.default_rng(0)
    waits = rng.uniform(0, 5 * DAY, 360).round()
    jobs = log(3, rng.integers(1, 3600, 360), wait=waits)
    ends = jobs["submit"] + jobs["wait"] + jobs["runtime"]
    date = START + 2 * MONTH
    assert ((jobs["submit"] < date) & (ends > date)).any()
    other = jobs.assign(runtime=jobs["runtime"].mask(ends > date, jobs["runtime"] + 5000))
    models = {"tells": Tells(), "history": dcoral.HistoryNetwork(steps=1)}
    ours, theirs = (run(tmp_path, one, models).query("method == 'tells'") for one in (jobs, other))
    given = ["X_loss", "y_loss", "n_loss", "target_loss"]
    assert ours[given].equals(theirs[given]) and not ours["confusion"].equals(theirs["confusion"])
    ended = [(ends <= START + MONTH).sum(), (ends[120:240] <= date).sum()]
    assert ours.sort_values("source")["n_loss"].tolist() == ended


def test_a_hard_month_is_not_decay_and_a_changed_habit_is(tmp_path):
    month = np.arange(1, 9).repeat(120)
    hard = log(8, np.where((month == 8) & (np.arange(960) % 2 == 0), 3500, 100))
    runs = run(tmp_path, hard, {"mine": Remembers()}).query("variant == 'frozen'")
    assert set(runs["accuracy"]) == {0.5, 1} and set(runs["loss"]) == {0}

    changed = log(8, np.where(month > 4, 3500, 100))
    runs = run(tmp_path, changed, {"mine": Remembers()}, seeds=[0, 1, 2])
    last = runs.query("target == 'month 8' and seed == 0").set_index("age")
    assert last.loc[[0, 1, 3], "loss"].tolist() == [0, 0, 1]
    assert last.loc[3, ["loss_on_new", "new_share"]].tolist() == [0, 0]
    # Of months 5, 7 and 8, the first has no model that knows the change, and the others lose all.
    table = study.drift_table(runs)["mine"]
    assert table["lost at age 3"].startswith("+66.7 (") and table["lost at age 1"].startswith(
        "+0.0"
    )
    assert table["lost by refitting every 3 months"].startswith("+11.1")  # (0 + 0 + 33.3) / 3
    assert table["lost per month"].startswith("+23.8")  # the line through 0, 0 and 66.7


def test_the_loss_on_new_users_is_told_apart(tmp_path):
    is_new = (np.arange(360) >= 120) & (np.arange(360) % 4 == 0)
    jobs = log(3, np.where(is_new, 3500, 100), user=np.where(is_new, "new", "u"), procs=1 + is_new)
    runs = run(tmp_path, jobs, {"mine": Remembers()})
    assert runs.set_index("age").loc[1, ["loss", "loss_on_new", "new_share"]].tolist() == [0.25] * 3
    assert "need 3 seeds and 3 scored months" in study.describe_drift(runs, "mine")
    with pytest.raises(ValueError, match="mine"):
        study.describe_drift(runs)


def test_a_short_log_gets_one_sentence(tmp_path, capsys):
    assert run(tmp_path, log(2), {"mine": Remembers()}).empty
    assert capsys.readouterr().err.startswith("table is too short to age a model: that takes three")


@pytest.mark.parametrize(
    ("months", "expected"),
    [
        ([1, 2, 3], ([0, 1], [3])),
        ([1, 2, 4], ([], [])),
        (range(1, 12), ([0, 1, 3, 6], [8, 10, 11])),
        (range(1, 25), ([0, 1, 3, 6, 12], [14, 19, 24])),
        ([1, 2, 3, 4, 8, 9, 10, 11, 12, 13], ([0, 1], [3, 10, 13])),
        ([1, 2, 3, 10, 11, 12], ([0, 1], [3, 12])),
    ],
)
def test_the_windows_fit_the_log(months, expected):
    assert _windows(list(months), most=3) == expected


def test_a_domain_gives_the_jobs_between_two_times():
    jobs = dcoral.read_log(log(1, runtime=36_000, requested=40_000), timezone="Asia/Tokyo")
    domain = study.Domain.of("site", jobs)
    # Jobs come every six hours from 07:13 on 15 November, by Tokyo's clock, and take ten.
    assert domain.between("2023-11-15", "2023-11-16").X.index.tolist() == [0, 1, 2]
    assert len(domain.between("2023-11-15", "2023-11-16", finished_by="2023-11-16").X) == 2
    assert domain.between(START, START + DAY).X.index.tolist() == [0, 1, 2, 3]
    assert len(domain.between("2023-11-14T00:00Z", "2023-11-15T00:00Z").X) == 1
