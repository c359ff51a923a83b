import numpy as np
import pytest
import torch
from skada import CORALAdapter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from torch import nn

import dcoral
from dcoral.models.backbones import Convolution
from dcoral.models.transforms import Scaler

SMALL = [dcoral.RF(n_estimators=10), dcoral.XGB(n_estimators=10)]
SMALL += [
    model(steps=80, width=0.125, batch_size=64, learning_rate=0.01)
    for model in (dcoral.FF, dcoral.BiLSTM, dcoral.CNN, dcoral.DCORAL)
]
every_method = pytest.mark.parametrize("model", SMALL, ids=lambda model: type(model).__name__)


@pytest.fixture
def shifted():
    """Classes 0, 2 and 5 only; a constant column; and a target whose noise is wider."""
    rng = np.random.default_rng(0)
    y = rng.choice([0, 2, 5], 300)
    X = np.c_[np.ones(300), rng.normal(size=(300, 3)), y + rng.normal(0, 0.2, 300)]
    return X, y, X * [7, 4, 4, 4, 1]


@every_method
def test_learns_with_missing_classes_and_a_constant_column(model, shifted):
    X, y, target = shifted
    with pytest.raises(NotFittedError):
        model.predict(X)
    fitted = clone(model).fit(X, y, X_target=target)
    assert fitted.classes_.tolist() == [0, 2, 5] and fitted.score(target, y) > 0.8
    np.testing.assert_allclose(fitted.predict_proba(target).sum(1), 1)
    with pytest.raises(ValueError, match="features"):
        fitted.predict(X[:, :2])


@every_method
def test_one_row_of_one_class(model):
    model = clone(model)
    if hasattr(model, "steps"):
        model.set_params(batch_size=2, steps=2)
    model.fit([[1.0, 2]], [4], X_target=[[3.0, 4]])
    assert model.predict([[0.0, 0], [9, 9]]).tolist() == [4, 4]


def test_at_weight_zero_dcoral_is_exactly_the_cnn(shifted):
    X, y, target = shifted
    cnn, unweighted, weighted = (
        model.fit(X, y, X_target=target)
        for model in (
            dcoral.CNN(steps=20),
            dcoral.DCORAL(steps=20, weight=0),
            dcoral.DCORAL(steps=20),
        )
    )
    np.testing.assert_array_equal(cnn.predict_proba(target), unweighted.predict_proba(target))
    assert not np.array_equal(cnn.predict_proba(target), weighted.predict_proba(target))
    assert list(unweighted.history_) == ["classification", "alignment"]
    assert (unweighted.history_ > 0).all(axis=None)
    assert weighted.get_params() == cnn.get_params() | {"alignment": "coral"}


def test_the_cnn_has_five_convolutions_and_three_dense_layers(shifted):
    layers = list(dcoral.CNN(steps=1, width=1).fit(*shifted[:2]).network_.modules())
    channels = [layer.linear.out_features for layer in layers if isinstance(layer, Convolution)]
    assert channels == [64, 192, 384, 256, 256]
    assert sum(isinstance(layer, nn.Linear) for layer in layers) == 5 + 3


def test_the_convolution_is_torchs():
    ours = Convolution(3, 4, 5, stride=2, pool=True)
    x = torch.linspace(0, 99, 66).sin().reshape(2, 11, 3)
    theirs = nn.functional.conv1d(
        x.mT, ours.linear.weight.reshape(4, 5, 3).mT, ours.linear.bias, stride=2, padding=2
    )
    torch.testing.assert_close(ours(x).mT, nn.functional.max_pool1d(theirs.relu(), 3, 2, 1))


@pytest.mark.parametrize(
    "alignment",
    ["coral", "mmd", "coral+centres", lambda hs, ht: (hs.mean(0) - ht.mean(0)).square().sum()],
)
def test_an_alignment_lowers_its_own_term(shifted, alignment):
    X, y, target = shifted
    free, held = (
        dcoral.FF(alignment=alignment, weight=w, steps=60, batch_size=32).fit(X, y, X_target=target)
        for w in (0, 100)
    )
    assert (
        held.history_["alignment"].tail(10).mean()
        < free.history_["alignment"].tail(10).mean() / 1.5
    )


def test_own_module_is_copied_and_torchs_seed_is_left_alone(shifted):
    module = nn.Sequential(nn.Linear(5, 7), nn.BatchNorm1d(7), nn.Dropout())
    weights, state = module[0].weight.clone(), torch.get_rng_state()
    plain, watched = (
        dcoral.NeuralClassifier(backbone=module, alignment=loss, weight=0, steps=5).fit(*shifted)
        for loss in (None, "coral")
    )
    np.testing.assert_array_equal(plain.embed(shifted[0]), watched.embed(shifted[0]))
    assert torch.equal(module[0].weight, weights) and torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    "setting",
    [{"backbone": "VGG"}, {"alignment": "dann"}, {"scaling": "unit"}, {"device": "abacus"}],
)
def test_a_bad_setting_lists_the_choices(shifted, setting):
    with pytest.raises(ValueError, match="choose"):
        dcoral.DCORAL(**setting).fit(*shifted)


def test_scaler_by_hand():
    scaler = Scaler().fit([[np.e - 1, 5], [1 - np.e, 5]])
    np.testing.assert_allclose(scaler.transform([[np.e**2 - 1, 9]]), [[2, 0]])


def test_linear_coral_agrees_with_skada():
    rng = np.random.default_rng(0)
    source, target = (
        rng.normal(size=(200, 3)) @ rng.normal(size=(3, 3)) + shift for shift in (0, 5)
    )
    ours = dcoral.LinearCORAL(ridge=0).fit_transform(source, X_target=target)
    np.testing.assert_allclose(np.cov(ours.T), np.cov(target.T))
    theirs = CORALAdapter(reg=None).fit_transform(
        np.vstack([source, target]), sample_domain=np.repeat([1, -1], 200)
    )
    np.testing.assert_allclose(ours - target.mean(0), theirs[:200], atol=1e-8)


def test_linear_coral_in_a_pipeline_undoes_a_change_of_units():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y, target = X[:, 0] > 0.5, X * [10, 1] + 30
    model = make_pipeline(dcoral.LinearCORAL(ridge=0), LogisticRegression()).fit(
        X, y, linearcoral__X_target=target
    )
    assert model.score(target, y) > 0.9 > 0.5 > LogisticRegression().fit(X, y).score(target, y)
