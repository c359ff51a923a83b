"""`score`, `replay` and `grid` match a Series or array to the jobs in the same way."""

import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import dcoral
from dcoral.study.engine.domains import Domain


def by_score(jobs, seconds):
    _, predicted = dcoral.score(jobs, {"mine": seconds}, built_in=[], return_predictions=True)
    return predicted["mine", "predicted_runtime"].tolist()


def by_replay(jobs, seconds):
    return dcoral.replay(jobs, seconds, "shortest", head_start=seconds)["start"].tolist()


def by_grid(jobs, seconds):
    return Domain.of("log", jobs, seconds, check=False).X.to_numpy().tolist()


every_user = pytest.mark.parametrize("use", [by_score, by_replay, by_grid])
FORMS = {
    "list": lambda jobs, log: jobs["runtime"].tolist(),
    "plain Series": lambda jobs, log: pd.Series(jobs["runtime"].to_numpy()),
    "shuffled": lambda jobs, log: jobs["runtime"].sample(frac=1, random_state=0),
    "the whole log's": lambda jobs, log: log["runtime"],
    "by id": lambda jobs, log: log.set_index("job_id")["runtime"][::-1],
    "by unnamed id": lambda jobs, log: jobs["runtime"].set_axis(jobs["job_id"].tolist()),
    "by id as a number": lambda jobs, log: jobs["runtime"].set_axis([*jobs["job_id"].astype(int)]),
}


@pytest.fixture(scope="module")
def log(site):
    return site[:600].assign(job_id=[str(row + 1) for row in range(600)])


@every_user
@pytest.mark.parametrize("form", FORMS)
def test_every_form_means_the_same_on_a_filtered_table(log, use, form):
    jobs = log[log.index % 3 > 0]
    if use is by_grid and len(FORMS[form](jobs, log)) > len(jobs):
        with pytest.raises(ValueError, match="one row for each"):  # they may be another log's
            use(jobs, FORMS[form](jobs, log))
        return
    assert use(jobs, FORMS[form](jobs, log)) == use(jobs, jobs["runtime"].to_numpy())
    assert use(jobs, FORMS[form](jobs, log)) != use(jobs, jobs["runtime"].to_numpy()[::-1])


@every_user
def test_what_has_two_readings_is_refused(log, use):
    reordered = log.set_axis(log.index[::-1])
    with pytest.raises(ValueError, match="by position or by index"):
        use(reordered, pd.Series(log["runtime"].to_numpy()))
    with pytest.raises(
        ValueError, match="one row for each" if use is by_grid else "could hold ids"
    ):
        use(log[100:200], log["runtime"][150:300])


def test_a_returned_column_of_classes_is_scored_as_classes(site):
    jobs = site[:1000]
    scores, predictions = dcoral.score(jobs, built_in=["vote rule"], return_predictions=True)
    again = {"again": predictions["vote rule", "predicted_class"]}
    found = dcoral.score(jobs, again, built_in=["request rule"])
    assert found.loc["again", "accuracy"] == scores.loc["vote rule", "accuracy"]
    with pytest.raises(ValueError, match="other edges"):
        dcoral.score(jobs, again, built_in=["request rule"], edges=[600, 3600, 10800, 25200])


def test_a_frozen_models_edges_are_found_inside_it(site):
    jobs = site[:1000]
    X = dcoral.paper_features(jobs)
    model = make_pipeline(dcoral.Relative(dcoral.RF(n_estimators=2), edges=[3600]))
    frozen = FrozenEstimator(model.fit(X, dcoral.label(jobs, [3600])))
    with pytest.raises(ValueError, match="trained with other edges"):
        dcoral.score(jobs, {"mine": frozen}, built_in=["request rule"])
