"""Losses that pull a network's source and target features together."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor, nn

from dcoral.common.checks import named


def coral_loss(hs: Tensor, ht: Tensor) -> Tensor:
    """The paper's equation 3: ||Cov(hs) - Cov(ht)||_F^2 / (4 L^2), for batches with L columns.

    A batch of one row has no spread, and counts as a covariance of zero.

    References
    ----------
    Sun and Saenko, "Deep CORAL", ECCV workshops, 2016.
    """
    if (
        hs.ndim != 2
        or ht.ndim != 2
        or hs.shape[1] != ht.shape[1]
        or not (hs.numel() and ht.numel())
    ):
        raise ValueError(
            f"need two non-empty matrices of one width, got {tuple(hs.shape)} and {tuple(ht.shape)}"
        )
    width = hs.shape[1]
    a, b = hs - hs.mean(0), ht - ht.mean(0)
    per_a, per_b = 1 / max(len(a) - 1, 1), 1 / max(len(b) - 1, 1)
    if width < len(a) + len(b):
        gap = _square_sum(torch.addmm(a.T @ a, b.T, b, beta=per_a, alpha=-per_b))
    else:
        # The same norm from rows x rows matrices. Rounding in the difference can dip below zero.
        own = per_a**2 * _square_sum(a @ a.T) + per_b**2 * _square_sum(b @ b.T)
        gap = (own - 2 * per_a * per_b * _square_sum(a @ b.T)).clamp(min=0)
    return gap / (4 * width**2)


def _square_sum(matrix: Tensor) -> Tensor:
    return matrix.square().sum()


def mmd_loss(hs: Tensor, ht: Tensor, scales: tuple[float, ...] = (0.25, 0.5, 1, 2, 4)) -> Tensor:
    """Squared maximum mean discrepancy (the biased estimate), averaged over Gaussian kernels.

    Each kernel is exp(-d^2 / (scale * m)), where m is the mean squared distance between two
    different rows of the joint batch.

    References
    ----------
    Long et al., "Transferable representation learning with deep adaptation networks", TPAMI, 2018.
    """
    both = torch.cat([hs, ht])
    both = both - both.mean(0)
    norms = both.square().sum(1)
    distances = (norms[:, None] + norms - 2 * both @ both.T).clamp(min=0)
    typical = (distances.detach().sum() / (len(both) * (len(both) - 1))).clamp(min=1e-12)
    # The floor on the exponent keeps far pairs out of the slow denormal range.
    kernel = torch.stack(
        [(distances / (-scale * typical)).clamp(min=-30).exp() for scale in scales]
    ).mean(0)
    signs = torch.cat([hs.new_full([len(hs)], 1 / len(hs)), ht.new_full([len(ht)], -1 / len(ht))])
    return (signs @ kernel @ signs).clamp(min=0)


class CoralWithCentres(nn.Module):
    """CORAL, plus a term that draws source features to their class's centre and keeps centres apart.

    Centres are moving averages over batches. The term is the mean squared distance of a row from
    its centre, plus the mean shortfall from `margin` of the squared distance between batch centres.

    References
    ----------
    Chen et al., "Joint domain alignment and discriminative feature learning", AAAI, 2019.
    """

    def __init__(self, share: float = 0.01, margin: float = 100.0, rate: float = 0.5) -> None:
        super().__init__()
        self.share, self.margin, self.rate = share, margin, rate
        self.centres: dict[int, Tensor] = {}

    def forward(self, hs: Tensor, ht: Tensor, labels: Tensor) -> Tensor:
        present, position, counts = labels.unique(return_inverse=True, return_counts=True)
        means = nn.functional.one_hot(position).to(hs).T @ hs / counts[:, None]
        for known, mean in zip(present.tolist(), means.detach()):
            self.centres[known] = self.centres.get(known, mean).lerp(mean, self.rate)
        centres = torch.stack([self.centres[known] for known in present.tolist()])
        within = (hs - centres[position]).square().sum(1).mean()
        i, j = torch.triu_indices(len(means), len(means), 1)
        between = (self.margin - (means[i] - means[j]).square().sum(1)).relu().sum() / max(
            len(i), 1
        )
        return coral_loss(hs, ht) + self.share * (within + between)


# To add a loss, name it here: a function of (hs, ht) or (hs, ht, labels), or a module class that keeps state.
ALIGNMENTS = {"coral": coral_loss, "mmd": mmd_loss, "coral+centres": CoralWithCentres}


class Alignment(nn.Module):
    """Any of those, by name or not, as a module of its own that takes (hs, ht, labels)."""

    def __init__(self, choice: Any) -> None:
        super().__init__()
        loss = named("alignment", choice, ALIGNMENTS)
        self.loss = loss() if isinstance(loss, type) else copy.deepcopy(loss)
        self.takes_labels = (
            "labels" in inspect.signature(getattr(self.loss, "forward", self.loss)).parameters
        )
        self.checked = False

    def forward(self, hs: Tensor, ht: Tensor, labels: Tensor) -> Tensor:
        gap = self.loss(hs, ht, labels) if self.takes_labels else self.loss(hs, ht)
        if not self.checked and _weights_behind(gap.grad_fn, {hs.grad_fn, ht.grad_fn}) - set(
            self.parameters()
        ):
            raise ValueError(
                "the alignment loss has weights that would never train; make it an nn.Module of them"
            )
        self.checked = True
        return gap


def _weights_behind(step: Any, visited: set[Any]) -> set[Tensor]:
    if step is None or step in visited:
        return set()
    visited.add(step)
    earlier = (_weights_behind(before, visited) for before, _ in step.next_functions)
    return {step.variable} if hasattr(step, "variable") else set().union(*earlier)
