"""One neural estimator; the paper's FF, Bi-LSTM, CNN and DCORAL are settings of it."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor, nn

from dcoral.common.checks import check_count, named
from dcoral.losses import Alignment
from dcoral.models.backbones import BACKBONES, dense_head
from dcoral.models.training import choose_device, seeded, warm_then_decay
from dcoral.models.transforms import Scaler


@dataclass(eq=False, repr=False, kw_only=True)
class NeuralClassifier(ClassifierMixin, BaseEstimator):
    """A backbone and three dense layers, trained on cross-entropy + `weight` x an alignment loss.

    Parameters
    ----------
    backbone : "FF", "CNN", "Bi-LSTM", a module, or a function of (n_features, width) that makes one
    alignment : None, "coral", "mmd", "coral+centres", or a function of (hs, ht) or (hs, ht, labels)
    weight : float
        Of the alignment loss. At 0 the loss is recorded and has no effect at all.
    width : float
        Scales every layer; 1 gives the CNN all of AlexNet's channels.
    scaling : "log", "zscore" or "none"
        Fitted on the source alone.
    device : "auto", "cpu", "cuda", ...

    Attributes
    ----------
    history_ : DataFrame
        `classification` and `alignment` (unweighted; 0 without one) at each step.
    """

    backbone: str | Callable[..., Any] = "CNN"
    alignment: str | Callable[..., Any] | None = None
    weight: float = 1.0
    width: float = 0.25
    steps: int = 600
    batch_size: int = 128
    learning_rate: float = 1e-2
    scaling: str = "log"
    device: str = "auto"
    random_state: int | None = 0

    @property
    def adapts(self) -> bool:
        return self.alignment not in (None, "none")

    def fit(self, X: ArrayLike, y: ArrayLike, X_target: ArrayLike | None = None) -> Self:
        """Learn from labelled source rows. `X_target` is unlabelled; without it nothing is aligned."""
        check_count("steps", self.steps)
        check_count("batch_size", self.batch_size)
        if not (self.weight >= 0 and self.width > 0):
            raise ValueError(
                f"weight must be 0 or more and width above 0, not {self.weight} and {self.width}"
            )
        if self.adapts and X_target is None:
            warnings.warn(
                "no X_target was given, so nothing is aligned; a pipeline must pass it on",
                stacklevel=2,
            )
        source, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.scaler_ = Scaler(self.scaling).fit(source)
        device = choose_device(self.device)
        seed = int(check_random_state(self.random_state).randint(2**31))
        with seeded(seed):
            self.network_ = self._build().to(device)
            target = None if X_target is None else self._tensor(X_target).to(device)
            self._train(
                self._tensor(X).to(device), torch.as_tensor(codes, device=device), target, seed
            )
        return self

    def _train(self, source: Tensor, labels: Tensor, target: Tensor | None, seed: int) -> None:
        backbone, head = self.network_.train()
        align = Alignment(self.alignment).to(source.device) if self.adapts else None
        weights = [
            *self.network_.parameters(),
            *(align.parameters() if align else ()),
        ]  # such as DANN's critic
        optimiser = torch.optim.Adam(weights, self.learning_rate, fused=True)
        schedule = warm_then_decay(optimiser, self.steps)
        # Separate streams, so that drawing target batches never changes the source batches.
        source_rng, target_rng = np.random.default_rng(seed).spawn(2)
        losses = source.new_zeros(self.steps, 2)
        for step in range(self.steps):
            rows = source_rng.integers(len(source), size=self.batch_size)
            hs = backbone(source[rows])
            loss = nn.functional.cross_entropy(head(hs), labels[rows])
            losses[step, 0] = loss.detach()
            if align is not None and target is not None:
                batch = target[target_rng.integers(len(target), size=self.batch_size)]
                with torch.set_grad_enabled(self.weight > 0):
                    # At weight 0 the target must not touch dropout's draws or batch statistics either.
                    ht = backbone.train(self.weight > 0)(batch)
                    gap = align(hs, ht, labels[rows])
                backbone.train()
                losses[step, 1] = gap.detach()
                loss = loss + self.weight * gap if self.weight > 0 else loss
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        self.network_.eval()
        self.history_ = pd.DataFrame(losses.cpu().numpy(), columns=["classification", "alignment"])

    def _build(self) -> nn.Sequential:
        if isinstance(self.backbone, nn.Module):
            body = copy.deepcopy(self.backbone)
        else:
            body = named("backbone", self.backbone, BACKBONES)(self.n_features_in_, self.width)
        backbone = nn.Sequential(body, nn.Flatten()).cpu().eval()
        n_bottleneck = backbone(torch.zeros(2, self.n_features_in_)).shape[1]
        return nn.Sequential(backbone, dense_head(n_bottleneck, len(self.classes_), self.width))

    def _tensor(self, X: ArrayLike) -> Tensor:
        check_is_fitted(self, "network_")
        return torch.from_numpy(self.scaler_.transform(validate_data(self, X, reset=False)))

    @torch.no_grad()
    def _apply(self, X: ArrayLike, n_parts: int) -> Tensor:
        batches = self._tensor(X).split(1024)
        device = next(self.network_.parameters()).device
        return torch.cat([self.network_[:n_parts](batch.to(device)).cpu() for batch in batches])

    def embed(self, X: ArrayLike) -> np.ndarray:
        """The bottleneck features: what the alignment loss sees."""
        return self._apply(X, 1).numpy()

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """One column for each of `classes_`, the classes seen in the source."""
        return self._apply(X, 2).double().softmax(1).numpy()

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


@dataclass(eq=False, repr=False, kw_only=True)
class FF(NeuralClassifier):
    """The paper's feed-forward network."""

    backbone: str | Callable[..., Any] = "FF"


@dataclass(eq=False, repr=False, kw_only=True)
class BiLSTM(NeuralClassifier):
    """The paper's bidirectional LSTM, over the feature vector as a sequence."""

    backbone: str | Callable[..., Any] = "Bi-LSTM"
    learning_rate: float = 3e-3


class CNN(NeuralClassifier):
    """The paper's one-dimensional AlexNet."""


@dataclass(eq=False, repr=False, kw_only=True)
class DCORAL(CNN):
    """The paper's method: the CNN, with the CORAL loss on its last convolution's features."""

    alignment: str | Callable[..., Any] | None = "coral"
