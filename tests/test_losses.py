import math

import pytest
import torch
from skada.deep.losses import deepcoral_loss
from skada.deep.modules import GradientReversalLayer

from dcoral import coral_loss, mmd_loss
from dcoral.losses import DANN, CoralWithCentres, class_coral_loss, entropy_loss


def batch(rows, width, seed, dtype=torch.float64):
    return torch.randn(rows, width, generator=torch.Generator().manual_seed(seed), dtype=dtype)


def test_coral_by_hand():
    assert coral_loss(torch.tensor([[0.0, 0], [2, 0], [4, 0]]), torch.ones(3, 2)) == 1


@pytest.mark.parametrize(
    ("ns", "nt", "width"), [(16, 16, 3), (9, 20, 28), (9, 20, 29), (128, 128, 1024), (2, 2, 2)]
)
def test_coral_agrees_with_skada_in_value_and_gradient(ns, nt, width):
    hs, ht = batch(ns, width, 0).requires_grad_(), (3 * batch(nt, width, 1) + 1).requires_grad_()
    ours, theirs = coral_loss(hs, ht), deepcoral_loss(hs, ht)
    torch.testing.assert_close(ours, theirs, rtol=1e-9, atol=0)
    for mine, reference in zip(
        torch.autograd.grad(ours, [hs, ht]), torch.autograd.grad(theirs, [hs, ht])
    ):
        torch.testing.assert_close(mine, reference, rtol=1e-7, atol=1e-14)


@pytest.mark.parametrize("width", [4, 512])
def test_coral_of_a_shifted_copy_is_zero_and_never_negative(width):
    for seed in range(30):
        rows = batch(16, width, seed, torch.float32)
        assert 0 <= coral_loss(rows, rows + 5) < 1e-7


def test_coral_takes_a_single_row_and_refuses_other_shapes():
    assert coral_loss(torch.tensor([[0.0, 0], [2, 0], [4, 0]]), torch.ones(1, 2)) == 1
    with pytest.raises(ValueError, match="one width"):
        coral_loss(torch.ones(3, 2), torch.ones(3, 4))


def test_mmd_by_hand():
    # Two points' squared distance is also the mean, so each kernel between them is exp(-1 / scale).
    expected = 2 - 2 * (math.exp(-1) + math.exp(-0.5)) / 2
    assert mmd_loss(
        torch.tensor([[0.0]]), torch.tensor([[3.0]]), scales=(1, 2)
    ).item() == pytest.approx(expected)


def test_mmd_equals_the_sum_over_pairs():
    hs, ht = batch(5, 3, 0), batch(7, 3, 1) + 1
    typical = torch.pdist(torch.cat([hs, ht])).square().mean()

    def mean_kernel(a, b):
        terms = [
            math.exp(-((x - y) ** 2).sum() / (s * typical))
            for x in a
            for y in b
            for s in (0.25, 0.5, 1, 2, 4)
        ]
        return sum(terms) / len(terms)

    assert mmd_loss(hs, ht).item() == pytest.approx(
        mean_kernel(hs, hs) + mean_kernel(ht, ht) - 2 * mean_kernel(hs, ht)
    )
    assert mmd_loss(hs, hs).item() == pytest.approx(0, abs=1e-12)


def test_centres_by_hand():
    loss = CoralWithCentres(share=1)
    hs = torch.tensor([[0.0], [2], [6], [8]])
    labels = torch.tensor([0, 0, 3, 3])
    assert loss(hs, hs, labels) == 1 + (100 - 36)  # centres 1 and 7
    # They move half way, to 2 and 8, which leaves distances of 0, 2, 0 and 2.
    assert loss(hs + 2, hs, labels) == 2 + (100 - 36)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_gives_the_same_losses(dtype):
    rows = torch.tensor([[1.0], [-1.0]]).repeat(1, 256)  # every covariance is 2
    assert coral_loss(rows.to(dtype), 0 * rows.to(dtype)) == 1
    assert coral_loss(rows.to(dtype), rows.to(dtype)) == 0
    expected = mmd_loss(128 * rows, 0 * rows)
    assert mmd_loss(128 * rows.to(dtype), 0 * rows.to(dtype)) == expected
    with torch.autocast("cpu", dtype):
        assert coral_loss(rows, 0 * rows) == 1 and mmd_loss(128 * rows, 0 * rows) == expected


def test_class_coral_by_hand():
    """Class 0 has variances 4 and 0, class 1 has none, and the target has no row of class 2."""
    hs = torch.tensor([[0.0], [2], [4], [7], [7], [1], [9]])
    ht = torch.tensor([[5.0], [5], [3], [3]])
    labels = torch.tensor([0, 0, 0, 1, 1, 2, 2])
    assert class_coral_loss(hs, ht, labels, torch.eye(3)[[0, 0, 1, 1]]) == (16 / 4 + 0) / 2


def test_entropy_is_torchs_in_value_and_gradient():
    logits = batch(5, 3, 0).requires_grad_()
    ours = entropy_loss(None, None, logits)
    theirs = torch.distributions.Categorical(logits=logits).entropy().mean()
    torch.testing.assert_close(
        *((loss, *torch.autograd.grad(loss, logits)) for loss in (ours, theirs))
    )


def test_dann_reverses_the_gradient_as_skada_does():
    loss = DANN().double()
    hs, ht = batch(4, 3, 0).requires_grad_(), batch(6, 3, 1)
    ours = loss(hs, ht, progress=0.2)
    reversed_rows = GradientReversalLayer.apply(torch.cat([hs, ht]), 2 / (1 + math.exp(-2)) - 1)
    chances = loss.critic(reversed_rows).sigmoid()
    theirs = -torch.cat([1 - chances[:4], chances[4:]]).log().mean()
    weights = [hs, *loss.parameters()]
    torch.testing.assert_close(
        *((one, *torch.autograd.grad(one, weights)) for one in (ours, theirs))
    )
