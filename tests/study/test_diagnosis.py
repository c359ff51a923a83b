"""On made shifts, whose causes are known, the diagnosis names them."""

from dataclasses import replace

import numpy as np
import pytest

import dcoral
from dcoral import study
from dcoral.logs.sources import synthetic
from dcoral.study.studies.controls import CLOCK


@pytest.fixture(scope="module")
def log():
    jobs = synthetic.generate("synthetic-A", 8000)
    return study.Domain.of("A", jobs, dcoral.paper_features(jobs))


def diagnose(source, target):
    found = study.diagnose(source, target, dcoral.FF(steps=150))
    source, target, features, rest = found.drop.iloc[:4]
    assert source - target == pytest.approx(features + rest)
    return found


def test_halves_that_are_alike_have_no_drop(log):
    found = diagnose(*study.shifted_halves(log, "none"))
    assert found.fields.empty and found.harm.max() < 0.02 and found.drop["shared"] > 0.8
    assert found.drop[["features' shift", "the rest"]].abs().max() < 0.05


@pytest.mark.parametrize(
    ("shift", "culprits", "part"),
    [
        ("noisy features", CLOCK, "features' shift"),
        ("failing shortcut", ["shortcut"], "features' shift"),
        ("other units", ["requested"], "the rest"),  # the same number now means another time
    ],
)
def test_the_feature_that_was_spoilt_does_the_most_harm(log, shift, culprits, part):
    found = diagnose(*study.shifted_halves(log, shift))
    assert found.harm.index[0] in culprits and found.drop[part] > 0.05


def test_other_classes_for_the_same_inputs_are_the_rest(log):
    source, target = study.shifted_halves(log, "none")
    shuffled = target.facts.assign(y=np.random.default_rng(0).permutation(target.y))
    drop = diagnose(source, replace(target, facts=shuffled)).drop
    assert drop["the rest"] > 0.3 and abs(drop["features' shift"]) < 0.05


def test_a_field_that_one_log_lacks_is_named_and_ranked(real_log):
    cm5, theta = (
        study.Domain.of(name, real_log(name), dcoral.paper_features(real_log(name)))
        for name in ("CM5", "Theta")
    )
    found = diagnose(cm5, theta)
    assert found.fields["memory"] == "CM5" and "memory" in found.harm.index[:3]
