"""Losses that pull a network's source and target features together."""

import math

import torch
from torch import Tensor, nn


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
        A scalar, 0 or more, in single precision at least.

    References
    ----------
    Sun and Saenko, "Deep CORAL", ECCV workshops, 2016.
    """
    if not (hs.ndim == ht.ndim == 2 and hs.shape[1] == ht.shape[1] and hs.numel() and ht.numel()):
        raise ValueError(
            f"need two non-empty matrices of one width, got {tuple(hs.shape)} and {tuple(ht.shape)}"
        )
    with torch.autocast(hs.device.type, enabled=False):
        return _covariance_gap(_precise(hs), _precise(ht)) / (4 * hs.shape[1] ** 2)


def _covariance_gap(hs: Tensor, ht: Tensor) -> Tensor:
    width = hs.shape[1]
    s = hs - hs.mean(0)
    t = ht - ht.mean(0)
    per_s = 1 / max(len(s) - 1, 1)
    per_t = 1 / max(len(t) - 1, 1)
    if width < len(s) + len(t):
        # Cov(hs) - Cov(ht) = per_s * s.T @ s - per_t * t.T @ t
        return _square_sum(torch.addmm(s.T @ s, t.T, t, beta=per_s, alpha=-per_t))
    # The same sum, from the smaller rows x rows matrices. Rounding can take it below zero.
    within = per_s**2 * _square_sum(s @ s.T) + per_t**2 * _square_sum(t @ t.T)
    between = 2 * per_s * per_t * _square_sum(s @ t.T)
    return (within - between).clamp(min=0)


def _precise(rows: Tensor) -> Tensor:
    """In single precision at least: sums of squares overflow in half."""
    return rows.to(torch.promote_types(rows.dtype, torch.float32))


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
        A scalar, 0 or more, in single precision at least.

    References
    ----------
    Long et al., "Transferable representation learning with deep adaptation networks", TPAMI, 2018.
    """
    with torch.autocast(hs.device.type, enabled=False):
        return _mean_discrepancy(_precise(hs), _precise(ht), scales)


def _mean_discrepancy(hs: Tensor, ht: Tensor, scales: tuple[float, ...]) -> Tensor:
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


def class_coral_loss(hs: Tensor, ht: Tensor, labels: Tensor, target_logits: Tensor) -> Tensor:
    """The mean CORAL loss within classes, taking the target's predicted classes for its own."""
    guesses = target_logits.argmax(1)
    halves = [(hs[labels == label], ht[guesses == label]) for label in labels.unique()]
    gaps = [
        coral_loss(source, target) for source, target in halves if min(len(source), len(target)) > 1
    ]
    return sum(gaps, hs.new_zeros(())) / max(len(gaps), 1)


def entropy_loss(hs: Tensor, ht: Tensor, target_logits: Tensor) -> Tensor:
    """How unsure the network is of the target's classes (Grandvalet and Bengio, NIPS, 2004)."""
    return nn.functional.cross_entropy(target_logits, target_logits.softmax(1))


class DANN(nn.Module):
    """A critic learns to tell source rows from target rows, and the backbone to defeat it.

    References
    ----------
    Ganin et al., "Domain-adversarial training of neural networks", JMLR, 2016.
    """

    def __init__(self) -> None:
        super().__init__()
        self.critic = nn.Sequential(nn.LazyLinear(100), nn.ReLU(), nn.Linear(100, 1))

    def forward(self, hs: Tensor, ht: Tensor, progress: float) -> Tensor:
        both = torch.cat([hs, ht])
        strength = math.tanh(5 * progress)  # the authors' schedule
        reversed_gradient = both.detach() + strength * (both.detach() - both)
        is_target = torch.cat([hs.new_zeros(len(hs), 1), ht.new_ones(len(ht), 1)])
        logits = self.critic(reversed_gradient)
        return nn.functional.binary_cross_entropy_with_logits(logits, is_target)


# To add a loss, name it here: a function or a module class, as `NeuralClassifier` describes.
ALIGNMENTS = {
    "coral": coral_loss,
    "mmd": mmd_loss,
    "coral+centres": CoralWithCentres,
    "class coral": class_coral_loss,
    "entropy": entropy_loss,
    "adversarial": DANN,
}
