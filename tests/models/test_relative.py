import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import dcoral
from dcoral.labels import largest_class

LINEAR = make_pipeline(StandardScaler(), LogisticRegression())


@pytest.fixture(scope="module")
def X(site):
    return dcoral.paper_features(site)


def test_the_rows_of_one_job_by_hand(X):
    """It asks for two hours. Earlier jobs ran 110 min, 30 min and a day, and one has run 90 min."""
    job = 0 * X[:1]
    job[["requested", "last_runtime", "second_last_runtime"]] = 7200, 6600, 1800
    job[["third_last_runtime", "running_jobs", "running_longest"]] = 86_400, 1, 5400
    rows = dcoral.Relative(LINEAR).candidates(job).loc[0]
    assert rows.index.tolist() == [0, 1, 2, 3]
    assert rows["last_runtime implies"].tolist() == [0, 1, 0, 0]
    assert rows["second_last_runtime implies"].tolist() == [0, 0, 0, 1]
    assert not rows[["third_last_runtime implies", "mean_runtime implies"]].any(axis=None)
    assert rows["a running job has outlasted it"].tolist() == [0, 0, 0, 1]
    assert rows.loc[0, ["second_last_runtime", "third_last_runtime"]].tolist() == [0.25, 2]
    assert rows["classes above"].tolist() == [3, 2, 1, 0]


def test_it_carries_over_where_its_classifier_does_not(real_log):
    source, target = real_log("Ross")[:5000], real_log("CTC")[:5000]
    X, Xt, yt = dcoral.paper_features(source), dcoral.paper_features(target), dcoral.label(target)
    plain, relative = (
        model.fit(X, dcoral.label(source)).score(Xt, yt)
        for model in (dcoral.XGB(n_estimators=10), dcoral.Relative(dcoral.XGB(n_estimators=10)))
    )
    assert relative > plain + 0.1


@pytest.mark.parametrize("edges", [[3600], [60, 600, 7200, 10**6]])
def test_other_edges_give_other_classes_and_none_that_a_request_rules_out(site, X, edges):
    model = dcoral.Relative(LINEAR, edges).fit(X, dcoral.label(site, edges))
    chances = model.predict_proba(X)
    assert chances.shape == (len(X), len(edges) + 2) and np.allclose(chances.sum(1), 1)
    ruled_out = model.classes_ > largest_class(X["requested"], edges)[:, None]
    assert ((chances == 0) == ruled_out).all()
    assert np.allclose(model.predict_proba(X[::-7]), chances[::-7])


def test_its_classifier_gets_the_targets_rows(site, X):
    model = dcoral.Relative(dcoral.FF(alignment="coral", steps=5))
    model.fit(X, dcoral.label(site), X_target=X[:300])
    assert model.classifier_.history_["alignment"].min() > 0


def test_it_is_a_scikit_learn_estimator(site, X):
    model = dcoral.Relative(LINEAR).set_params(classifier__logisticregression__C=0.5)
    assert cross_val_score(model, X, dcoral.label(site), cv=2).min() > 0.6


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.to_numpy(), y), "paper_features' DataFrame"),
        (lambda X, y: (X.drop(columns="mean_runtime"), y), "with mean_runtime"),
        (lambda X, y: ((X - X.mean()) / X.std(), y), "not scaled"),
        (lambda X, y: (X, np.r_[-1, y[1:]]), "all finished"),
        (lambda X, y: (X, y + 1), "these edges"),
    ],
)
def test_bad_input_is_refused(site, X, spoil, message):
    with pytest.raises(ValueError, match=message):
        dcoral.Relative(LINEAR).fit(*spoil(X, dcoral.label(site)))


def test_score_gives_it_the_real_classes_and_the_edges(site):
    """Renumbered for want of the class "under", every answer would be one class off."""
    jobs = dcoral.read_log(
        site.assign(runtime=np.minimum(site["runtime"], site["requested"])).drop(columns="end")
    )
    scores = dcoral.score(
        jobs, {"mine": dcoral.Relative(LINEAR)}, built_in=["last-job rule"], edges=[600, 7200]
    )
    assert scores.loc["mine", "accuracy"] > scores.loc["last-job rule", "accuracy"]


@pytest.mark.parametrize("classifier", [dcoral.FF, LinearSVC()], ids=["a class", "no chances"])
def test_what_gives_no_probabilities_is_refused(site, X, classifier):
    with pytest.raises(ValueError, match="predict_proba"):
        dcoral.Relative(classifier).fit(X, dcoral.label(site))
