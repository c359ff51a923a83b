from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dcoral
from dcoral.logs.sources import synthetic
from dcoral.study import gains, load_results, shift_sizes, shifted_halves
from dcoral.study.engine.domains import Domain
from dcoral.study.studies import controls


@pytest.fixture(scope="module")
def log():
    jobs = synthetic.generate("synthetic-A", 4000)
    return Domain.of("synthetic-A", jobs, dcoral.paper_features(jobs))


def test_coral_at_the_papers_weight_repairs_noisy_features(log):
    """With the loss switched off, DCORAL is exactly the CNN, and the gain is 0."""
    source, target = shifted_halves(log, "noisy features")

    def accuracy(method, seed):
        model = method(steps=150, learning_rate=3e-3, random_state=seed)
        return model.fit(source.X, source.y, X_target=target.X).score(target.X, target.y)

    leads = [accuracy(dcoral.DCORAL, seed) - accuracy(dcoral.CNN, seed) for seed in range(3)]
    assert np.mean(leads) >= 0.03


def test_the_committed_controls_have_a_shift_where_coral_clearly_gains():
    runs = load_results("controls").query("method in ['CNN', 'DCORAL']")
    assert runs.groupby("variant").size().to_dict() == dict.fromkeys(controls.SHIFTS, 2 * 2 * 5)
    found = gains(runs, "method", "CNN", within="variant")
    assert ((found["gain"] >= 0.03) & (found["low"] > 0)).any()


@pytest.mark.parametrize("shift", controls.SHIFTS)
def test_no_job_is_in_both_halves_and_the_log_is_left_alone(log, shift):
    before = log.X.copy()
    source, target = shifted_halves(log, shift)
    assert not set(source.facts["position"]) & set(target.facts["position"])
    assert list(source.X) == list(target.X) and log.X.equals(before)


def test_a_shift_changes_only_what_it_names(log):
    _, alike = shifted_halves(log, "none")
    _, noisy = shifted_halves(log, "noisy features")
    assert list(alike.X.columns[(noisy.X != alike.X).any()]) == controls.CLOCK
    _, scaled = shifted_halves(log, "other units")
    assert scaled.X["requested"].equals(10 * alike.X["requested"])
    assert scaled.X["procs"].equals(alike.X["procs"]) and (scaled.y == alike.y).all()


def test_an_unknown_shift_is_refused(log):
    with pytest.raises(ValueError, match="choose from none, noisy features"):
        shifted_halves(log, "noise")


def test_shift_sizes_by_hand(log):
    def domain(logarithms, y):
        X = pd.DataFrame({"x": np.expm1(logarithms), "constant": 1.0})
        return replace(log, X=X, facts=pd.DataFrame({"y": y}))

    # The source has mean 2 and deviation 1; the target has mean 5 and deviation 3.
    source = domain([1, 1, 3, 3], [0, 0, 1, 1])
    target = domain([8, 8, 2, 2], [0, 0, 2, 2])
    expected = {"spread": 3, "mean": 3, "correlation": 2, "class shares": 0.5}
    assert shift_sizes(source, target) == pytest.approx(expected)
