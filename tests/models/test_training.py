"""Training gives the right model or an error, and a loss gets what it asks for."""

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from torch import nn

import dcoral
from dcoral.models import Scaler, protocol
from dcoral.models.reweighting import CorrectedShares, ImportanceWeighted

A = np.r_[np.linspace(1, 2, 20), np.linspace(8, 9, 20)]
X = np.c_[A, 2 * A[::-1]]
Y = np.repeat([1, 4], 20)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_loss_that_is_not_finite_is_an_error(value):
    def loss(hs, ht, progress):
        return hs.sum() * (value if progress > 0.5 else 0)

    with pytest.raises(ValueError, match="the loss at step 4 is not finite"):
        dcoral.FF(alignment=loss, steps=5).fit(X, Y, X)


def test_weights_that_the_last_step_spoils_predict_nothing():
    model = dcoral.FF(alignment=lambda hs, ht: (0 * hs).sum().sqrt(), steps=1).fit(X, Y, X)
    with pytest.raises(ValueError, match="output is not finite"):
        model.predict(X)


def test_the_history_network_does_not_diverge_in_silence(site):
    with pytest.raises(ValueError, match="not finite"):
        dcoral.HistoryNetwork(steps=20, width=16, learning_rate=1e20).fit(site)


@pytest.mark.parametrize("scaling", ["log", "zscore"])
@pytest.mark.parametrize(
    "column",
    [
        np.full(40, 0.7).cumsum() / np.arange(1, 41),
        np.full(40, 0.7).cumsum() / np.arange(1, 41) - 0.7,
        np.resize([np.float32(0.7), np.nextafter(np.float32(0.7), 1)], 40),
    ],
    ids=["near 0.7", "near 0", "single precision"],
)
def test_a_feature_that_is_constant_but_for_rounding_is_constant(column, scaling):
    assert np.ptp(column) > 0
    assert Scaler(scaling).fit(column[:, None]).transform([[0.9]]) == 0


def test_a_small_real_spread_is_kept():
    scaler = Scaler("zscore").fit([[1e-9, 1.7e9], [3e-9, 1.7e9 + 2]])
    np.testing.assert_allclose(scaler.transform([[3e-9, 1.7e9]]), [[1, -1]])


def test_a_batch_of_one_cannot_align():
    with pytest.raises(ValueError, match="batch_size is 1; it must be a whole number, 2 or more"):
        dcoral.DCORAL(batch_size=1).fit(X, Y, X)


@pytest.mark.parametrize("routing", [False, True], ids=["without skada", "with skada"])
@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()], ids=str)
def test_a_pipeline_aligns_like_with_like_or_is_refused(routing, scaler):
    S = 1000 * X
    for name, steps in {
        "dcoral": [dcoral.DCORAL(scaling="none", steps=3)],
        "linearcoral": [dcoral.LinearCORAL(), KNeighborsClassifier()],
    }.items():
        wrong_way = {"X_target" if routing else f"{name}__X_target": S}
        with sklearn.config_context(enable_metadata_routing=routing):
            with pytest.raises(ValueError, match="transforms X but not X_target.*transform_input"):
                make_pipeline(scaler, *steps).fit(S, Y, **wrong_way)
            with sklearn.config_context(enable_metadata_routing=True):
                advised = make_pipeline(scaler, *steps, transform_input=["X_target"])
                advised.fit(S, Y, X_target=S)
        if name == "dcoral":
            scaled = scaler.fit_transform(S)
            by_hand = dcoral.DCORAL(scaling="none", steps=3).fit(scaled, Y, scaled)
            assert advised[-1].history_.equals(by_hand.history_)
        else:
            assert advised.score(S, Y) == 1


def test_the_transformers_give_tables_when_asked():
    table = pd.DataFrame(X, range(40, 80), ["a", "b"])
    with sklearn.config_context(transform_output="pandas"):
        for made in (
            Scaler().fit_transform(table),
            dcoral.LinearCORAL().fit_transform(table, X_target=table),
        ):
            assert list(made) == ["a", "b"] and made.index.equals(table.index)
        assert dcoral.FF(steps=40).fit(table, Y).score(table, Y) == 1


def test_a_loss_gets_what_it_asks_for_by_name():
    seen = []

    def loss(source, target, *, progress, target_logits, labels, source_logits, own=3):
        assert source_logits.shape == target_logits.shape == (8, 2) and set(labels.tolist()) <= {
            0,
            1,
        }
        assert target_logits.requires_grad and not torch.equal(source_logits, target_logits)
        seen.append(progress)
        return nn.functional.cross_entropy(source_logits, labels)

    history = dcoral.FF(alignment=loss, steps=5, batch_size=8).fit(X, Y, 2 * X).history_
    assert seen == [0, 0.25, 0.5, 0.75, 1]
    assert history["alignment"].equals(history["classification"])


def test_any_other_parameter_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="'epoch'.*labels, source_logits, target_logits, progress"):
        dcoral.FF(alignment=lambda hs, ht, epoch: 0).fit(X, Y, X)


def test_the_trained_loss_is_on_the_model():
    """The backbone cannot hide so large a shift at this weight, so the critic learns to see it."""
    model = dcoral.FF(alignment="adversarial", weight=1e-3, steps=60).fit(X, Y, 100 * X)
    source, target = (
        model.alignment_.critic(torch.tensor(model.embed(rows))) for rows in (X, 100 * X)
    )
    assert source.max() < 0 < target.min()


def test_class_shares_are_corrected_from_unlabelled_rows():
    rng = np.random.default_rng(0)
    y, target_y = rng.random(4000) < 0.5, rng.random(4000) < 0.9
    rows, target = (rng.normal(labels)[:, None] for labels in (y, target_y))
    best = np.mean((target[:, 0] > 0.5 - np.log(9)) == target_y)  # Bayes' rule at the target
    corrected = CorrectedShares(LogisticRegression()).fit(rows, y).score(target, target_y)
    assert corrected == pytest.approx(best, abs=0.01)
    assert LogisticRegression().fit(rows, y).score(target, target_y) < best - 0.15


def test_importance_weights_move_the_source_to_the_target():
    rng = np.random.default_rng(0)
    rows, target = rng.normal(0, 1, (4000, 1)), rng.normal(0.5, 1, (4000, 1))
    model = ImportanceWeighted(LogisticRegression()).fit(rows, rows[:, 0] > 0, target)
    assert np.average(rows[:, 0], weights=model.weights_) == pytest.approx(0.5, abs=0.1)


def test_a_model_without_its_adaptation():
    import skada

    assert (
        protocol.unadapted(dcoral.DCORAL(steps=7)).get_params() == dcoral.CNN(steps=7).get_params()
    )
    assert (
        protocol.unadapted(dcoral.Relative(dcoral.FF(alignment="mmd"))).classifier.alignment is None
    )
    for model in (
        make_pipeline(Scaler(), dcoral.LinearCORAL(), dcoral.XGB()),
        skada.make_da_pipeline(Scaler(), skada.CORALAdapter(), dcoral.XGB()),
    ):
        assert list(protocol.unadapted(model).named_steps) == ["scaler", "xgb"]
    assert protocol.unadapted(skada.JDOTClassifier()) is None


def test_a_scaler_that_works_in_place_does_not_hide_the_wrong_way():
    pipeline = make_pipeline(StandardScaler(copy=False), dcoral.DCORAL(scaling="none", steps=3))
    source = 1000 * np.asarray(X, float)
    with pytest.raises(ValueError, match="transforms X but not X_target"):
        pipeline.fit(source, Y, dcoral__X_target=source.copy())


@pytest.mark.parametrize("loss", [lambda hs, ht: 0.0, lambda hs, ht: (hs - ht).mean(0)])
def test_a_loss_must_give_one_number(loss):
    with pytest.raises(ValueError, match="one number"):
        dcoral.FF(alignment=loss, steps=1).fit(X, Y, X)


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (lambda hs, ht, progres=0.0: progres * hs.sum(), "progres; did you mean progress"),
        (lambda hs, ht, label=None: hs.sum(), "label; did you mean labels"),
        (lambda hs, ht, lables=None: hs.sum(), "lables; did you mean labels"),
        (lambda hs, ht, lable=None: hs.sum(), "lable; did you mean labels"),
        (lambda hs, ht, Labels=None: hs.sum(), "Labels; did you mean labels"),
        (lambda hs, ht, src_logits=None: hs.sum(), "src_logits; did you mean source_logits"),
        (lambda hs, ht, progress: 0 if progress else hs.sum(), "must return a tensor"),
    ],
)
def test_a_slip_in_a_loss_is_named(loss, cause):
    X = np.eye(4)
    with pytest.raises(ValueError, match=cause):
        dcoral.FF(alignment=loss, steps=3).fit(X, [0, 1, 0, 1], X)


@pytest.mark.parametrize(
    "loss",
    [
        lambda hs, ht, labels, n_labels=6: hs.new_tensor(n_labels),
        lambda hs, ht, n_labels=6, scale=1, levels=2, target_weights=None: hs.new_tensor(n_labels),
    ],
)
def test_a_loss_may_have_settings_of_its_own(loss):
    X = np.eye(4)
    model = dcoral.FF(alignment=loss, steps=2).fit(X, [0, 1, 0, 1], X)
    assert model.history_["alignment"].tolist() == [6, 6]
