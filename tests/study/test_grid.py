"""Readers' own models in the grid: each gets the right answer or a clear error."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import dcoral
from dcoral.models.backbones import BACKBONES
from dcoral.study.engine import keys, records
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return Experiment("smoke", tmp_path_factory.mktemp("out"), "synthetic-A", "synthetic-B")


def run(experiment, models, domains=None, **options):
    tasks = grid(experiment, "test", models, domains or experiment.domains(), **options)
    return experiment.run(tasks).set_index("method")


def test_a_regressor_is_scored_in_seconds_and_hands_back_its_predictions(experiment):
    found = run(
        experiment, {"tree": DecisionTreeRegressor(max_depth=4)}, predictions=True, sample=False
    ).loc["tree"]
    seconds = records.predictions(found)["predicted_runtime"]
    again = dcoral.score(experiment.log("synthetic-B"), {"tree": seconds}, built_in=[]).loc["tree"]
    assert found[["accuracy", "mae"]].tolist() == pytest.approx(again[["accuracy", "mae"]].tolist())


def test_other_edges_reach_the_rules_the_trees_and_the_network(experiment):
    logs = {name: experiment.log(name) for name in experiment.sites}
    domains = {
        name: Domain.of(name, jobs, dcoral.paper_features(jobs), edges=[60, 600])
        for name, jobs in logs.items()
    }
    models = {"RF": dcoral.RF(n_estimators=3), "new": dcoral.HistoryNetwork(steps=2)}
    runs = run(experiment, models | {"trained": dcoral.HistoryNetwork.pretrained()}, domains)
    assert {len(counts[0]) for counts in runs["confusion"]} == {4 * 4}
    assert runs["accuracy"]["trained"] > runs["accuracy"]["last-job rule"]


class CountsTheTarget(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, X_target=None):
        self.history_ = pd.DataFrame({"target_rows": [len(X_target)]})
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def test_whatever_adapts_gets_the_target(experiment):
    model = dcoral.DCORAL(steps=10, weight=1000)
    models = {
        "bare": model,
        "piped": make_pipeline(FunctionTransformer(), model),
        "own": CountsTheTarget(),
    }
    runs = run(experiment, models | {"CNN": dcoral.CNN(steps=10)})
    assert runs["confusion"]["piped"] == runs["confusion"]["bare"] != runs["confusion"]["CNN"]
    assert runs["target_rows_loss"]["own"] == experiment.profile.target_jobs
    with pytest.raises(ValueError, match="takes no X_target"):
        run(experiment, {"bagged": BaggingClassifier(model)})


def test_a_loss_with_weights_trains_them_or_is_refused(experiment):
    class Critic(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.level = torch.nn.Parameter(torch.ones(()))

        def forward(self, hs, ht):
            return self.level**2 + 0 * hs.sum()

    source, critic = experiment.domains()["synthetic-A"], Critic()
    curve = (
        dcoral.FF(steps=20, alignment=critic)
        .fit(source.X, source.y, source.X)
        .history_["alignment"]
    )
    assert curve.iloc[-1] < 0.9 * curve.iloc[0] and critic.level == 1
    with pytest.raises(ValueError, match="never train"):
        dcoral.FF(steps=2, alignment=lambda hs, ht: critic(hs, ht)).fit(
            source.X, source.y, source.X
        )


def test_a_redefined_backbone_is_run_again(experiment, monkeypatch):
    losses = []
    for units in 2, 3:
        monkeypatch.setitem(
            BACKBONES, "mine", lambda n_features, width, n=units: torch.nn.Linear(n_features, n)
        )
        losses.append(
            run(experiment, {"mine": dcoral.FF(steps=2, backbone="mine")})["classification_loss"][
                "mine"
            ]
        )
    assert losses[0] != losses[1]


def test_a_key_follows_the_code_that_a_model_reaches_but_not_its_comments(monkeypatch):
    def code(edit=lambda source: source):
        keys._read.cache_clear()
        with monkeypatch.context() as patch:
            patch.setattr(
                "inspect.getsource", lambda value, real=keys.inspect.getsource: edit(real(value))
            )
            keys.describe(dcoral.CNN(), found := {})
        keys._read.cache_clear()
        return found

    assert code() == code(lambda source: source.replace("# Separate streams", "# Two streams"))
    assert code() != code(lambda source: source.replace("0.9 * steps", "0.8 * steps"))


def test_a_domains_features_are_matched_by_label(site):
    X = dcoral.paper_features(site)
    assert Domain.of("site", site, X.sample(frac=1, random_state=0)).X.equals(
        Domain.of("site", site, X).X
    )


@pytest.mark.parametrize("column", ["utc_offset", "runtime", "start", "requested"])
def test_a_hole_in_the_job_table_is_refused(site, column):
    with pytest.raises(
        ValueError, match=f"{column} is missing or impossible for 1 jobs, first at index 7"
    ):
        dcoral.paper_features(site.assign(**{column: site[column].drop(7)}))
