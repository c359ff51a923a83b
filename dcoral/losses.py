"""Losses that pull a network's source and target features together."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor, nn

from dcoral.common.checks import named


def coral_loss(hs: Tensor, ht: Tensor) -> Tensor:
    """The CORAL loss: how far apart the covariances of two batches are.

    This is the paper's equation 3: the sum of the squares of ``Cov(hs) - Cov(ht)``, divided by
    ``4 L**2``. A batch of one row has no spread, and counts as a covariance of zero.

    Parameters
    ----------
    hs, ht : torch.Tensor
        The source's and the target's features: a row per job, and the same L columns.

    Returns
    -------
    torch.Tensor
        A scalar, 0 or more.

    References
    ----------
    Sun and Saenko, "Deep CORAL", ECCV workshops, 2016.
    """
    if not (hs.ndim == ht.ndim == 2 and hs.shape[1] == ht.shape[1] and hs.numel() and ht.numel()):
        raise ValueError(
            f"need two non-empty matrices of one width, got {tuple(hs.shape)} and {tuple(ht.shape)}"
        )
    width = hs.shape[1]
    s = hs - hs.mean(0)
    t = ht - ht.mean(0)
    per_s = 1 / max(len(s) - 1, 1)
    per_t = 1 / max(len(t) - 1, 1)
    if width < len(s) + len(t):
        # Cov(hs) - Cov(ht) = per_s * s.T @ s - per_t * t.T @ t
        gap = _square_sum(torch.addmm(s.T @ s, t.T, t, beta=per_s, alpha=-per_t))
    else:
        # The same sum, from the smaller rows x rows matrices. Rounding can take it below zero.
        within = per_s**2 * _square_sum(s @ s.T) + per_t**2 * _square_sum(t @ t.T)
        between = 2 * per_s * per_t * _square_sum(s @ t.T)
        gap = (within - between).clamp(min=0)
    return gap / (4 * width**2)


def _square_sum(matrix: Tensor) -> Tensor:
    return matrix.square().sum()


def mmd_loss(hs: Tensor, ht: Tensor, scales: tuple[float, ...] = (0.25, 0.5, 1, 2, 4)) -> Tensor:
    """The squared maximum mean discrepancy (MMD): how far apart two batches' distributions are.

    This is the biased estimate, averaged over Gaussian kernels. For two rows at a distance d, a
    kernel is ``exp(-d**2 / (scale * m))``, where m is the mean squared distance between two
    different rows of both batches together.

    Parameters
    ----------
    hs, ht : torch.Tensor
        The source's and the target's features: a row per job, and the same columns.
    scales : tuple of float
        One for each kernel.

    Returns
    -------
    torch.Tensor
        A scalar, 0 or more.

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
    kernels = [(distances / (-scale * typical)).clamp(min=-30).exp() for scale in scales]
    signs = torch.cat([hs.new_full([len(hs)], 1 / len(hs)), ht.new_full([len(ht)], -1 / len(ht))])
    return (signs @ torch.stack(kernels).mean(0) @ signs).clamp(min=0)


class CoralWithCentres(nn.Module):
    """CORAL, plus `share` of a term that draws each source class together and keeps classes apart.

    The term is the mean squared distance of a row from its class's centre, plus the mean shortfall
    from `margin` of the squared distance between two classes' means. Each batch moves a centre
    `rate` of the way to its class's mean.

    References
    ----------
    Chen et al., "Joint domain alignment and discriminative feature learning", AAAI, 2019.
    """

    def __init__(self, share: float = 0.01, margin: float = 100.0, rate: float = 0.5) -> None:
        super().__init__()
        self.share = share
        self.margin = margin
        self.rate = rate
        self.centres: dict[int, Tensor] = {}

    def forward(self, hs: Tensor, ht: Tensor, labels: Tensor) -> Tensor:
        present, position, counts = labels.unique(return_inverse=True, return_counts=True)
        means = nn.functional.one_hot(position).to(hs).T @ hs / counts[:, None]
        for label, mean in zip(present.tolist(), means.detach()):
            self.centres[label] = self.centres.get(label, mean).lerp(mean, self.rate)
        centres = torch.stack([self.centres[label] for label in present.tolist()])
        within = (hs - centres[position]).square().sum(1).mean()
        i, j = torch.triu_indices(len(means), len(means), 1)  # every pair of classes
        shortfalls = (self.margin - (means[i] - means[j]).square().sum(1)).relu()
        between = shortfalls.sum() / max(len(shortfalls), 1)
        return coral_loss(hs, ht) + self.share * (within + between)


# To add a loss, name it here: a function of (hs, ht) or (hs, ht, labels), or a module class.
ALIGNMENTS = {"coral": coral_loss, "mmd": mmd_loss, "coral+centres": CoralWithCentres}


class Alignment(nn.Module):
    """A fresh copy of a loss, given by name or as itself, that always takes (hs, ht, labels)."""

    def __init__(self, choice: Any) -> None:
        super().__init__()
        loss = named("alignment", choice, ALIGNMENTS)
        self.loss = loss() if isinstance(loss, type) else copy.deepcopy(loss)
        function = getattr(self.loss, "forward", self.loss)
        self.takes_labels = "labels" in inspect.signature(function).parameters
        self.checked = False

    def forward(self, hs: Tensor, ht: Tensor, labels: Tensor) -> Tensor:
        gap = self.loss(hs, ht, labels) if self.takes_labels else self.loss(hs, ht)
        if not self.checked:
            used = _weights_behind(gap.grad_fn, visited={hs.grad_fn, ht.grad_fn})
            if used - set(self.parameters()):
                raise ValueError(
                    "the alignment loss has weights that would never train; "
                    "make it an nn.Module of them"
                )
            self.checked = True
        return gap


def _weights_behind(step: Any, visited: set[Any]) -> set[Tensor]:
    """The weights that feed a step of autograd's graph, other than through the steps `visited`."""
    if step is None or step in visited:
        return set()
    visited.add(step)
    if hasattr(step, "variable"):
        return {step.variable}
    return set().union(*(_weights_behind(earlier, visited) for earlier, _ in step.next_functions))
