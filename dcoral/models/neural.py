"""One neural estimator; the paper's FF, Bi-LSTM, CNN and DCORAL are settings of it."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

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
from dcoral.losses import ALIGNMENTS
from dcoral.models.alignment import Alignment
from dcoral.models.backbones import BACKBONES, dense_head
from dcoral.models.protocol import IN_A_PIPELINE, check_transformed_alike
from dcoral.models.training import check_finite, choose_device, seeded, warm_then_decay
from dcoral.models.transforms import Scaler


@dataclass(eq=False, repr=False, kw_only=True)
class NeuralClassifier(ClassifierMixin, BaseEstimator):
    """A backbone and three dense layers, trained on cross-entropy + `weight` x an alignment loss.

    It is a scikit-learn classifier whose `fit` also takes the target's unlabelled rows.

    Parameters
    ----------
    backbone : str, torch.nn.Module or callable
        The network's first part, whose output (the bottleneck) is aligned: "FF", "CNN", "Bi-LSTM",
        a module, or a function of ``(n_features, width)`` that makes one.
    alignment : None, str or callable
        The loss between the source's and the target's bottlenecks: "coral", "mmd",
        "coral+centres", "class coral", "entropy", "adversarial" (DANN), or a function, module or
        module class of ``(hs, ht)``. After those it may ask by name for the source's ``labels``,
        ``source_logits``, ``target_logits``, and ``progress``, which goes from 0 to 1. Labels and
        logits count along `classes_`.
    weight : float
        Of the alignment loss. At 0 the loss is recorded and has no effect at all.
    width : float
        Scales every layer; 1 gives the CNN all of AlexNet's channels.
    steps : int
        How many batches are learnt from.
    batch_size : int
        The rows that each step draws from the source, and as many from the target.
    learning_rate : float
        Adam's, at the peak of `dcoral.models.warm_then_decay`.
    scaling : {"log", "zscore", "none"}
        Of the `dcoral.models.Scaler`, which is fitted on the source alone.
    device : str
        "cpu", "cuda" or another that torch knows. "auto" is a CUDA GPU if there is one.
    random_state : int or None
        Seeds the first weights and the batches.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The classes seen in the source.
    history_ : pandas.DataFrame
        The losses at each step: `classification`, and `alignment` (unweighted; 0 without one).
    alignment_ : callable or None
        The loss, with any weights of its own as they were trained.
    """

    NAMED_PARTS = {"backbone": BACKBONES, "alignment": ALIGNMENTS}
    __metadata_request__fit = {"X_target": True}

    backbone: str | Callable = "CNN"
    alignment: str | Callable | None = None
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
        """Whether it learns from the target's unlabelled rows."""
        return self.alignment not in (None, "none")

    def fit(self, X: ArrayLike, y: ArrayLike, X_target: ArrayLike | None = None) -> Self:
        """Learn from the source's features `X` and classes `y`, and the target's features.

        Without `X_target` nothing is aligned. Returns the estimator.
        """
        check_count("steps", self.steps)
        if self.adapts:
            check_count("with an alignment, batch_size", self.batch_size, least=2)
        check_count("batch_size", self.batch_size)
        check_transformed_alike(X, X_target)
        if not (self.weight >= 0 and self.width > 0):
            raise ValueError(
                f"weight must be 0 or more and width above 0, not {self.weight} and {self.width}"
            )
        if self.adapts and X_target is None:
            warnings.warn(
                f"no X_target was given, so nothing is aligned. In a pipeline, {IN_A_PIPELINE}",
                stacklevel=2,
            )
        source, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.scaler_ = Scaler(self.scaling).set_output(transform="default").fit(source)
        device = choose_device(self.device)
        rows = self._tensor(X).to(device)
        target = None if X_target is None else self._tensor(X_target).to(device)
        seed = int(check_random_state(self.random_state).randint(2**31))
        with seeded(seed):
            self.network_ = self._build().to(device)
            self._train(rows, torch.as_tensor(codes, device=device), target, seed)
        return self

    def _train(self, source: Tensor, labels: Tensor, target: Tensor | None, seed: int) -> None:
        backbone, head = self.network_.train()
        align = Alignment(self.alignment).to(source.device) if self.adapts else None
        weights = list(self.network_.parameters())
        if align is not None:
            weights += align.parameters()  # a loss may have its own, such as a critic's
        optimiser = torch.optim.Adam(weights, self.learning_rate, fused=True)
        schedule = warm_then_decay(optimiser, self.steps)
        # Separate streams, so that drawing target batches never changes the source batches.
        source_rng, target_rng = np.random.default_rng(seed).spawn(2)
        classification, alignment = source.new_zeros(2, self.steps)
        for step in range(self.steps):
            rows = source_rng.integers(len(source), size=self.batch_size)
            hs = backbone(source[rows])
            logits = head(hs)
            loss = nn.functional.cross_entropy(logits, labels[rows])
            classification[step] = loss.detach()
            if align is not None and target is not None:
                batch = target[target_rng.integers(len(target), size=self.batch_size)]
                with torch.set_grad_enabled(self.weight > 0):
                    # At weight 0 the target must leave dropout and batch statistics alone too.
                    ht = backbone.train(self.weight > 0)(batch)
                    gap = align(
                        hs,
                        ht,
                        labels=labels[rows],
                        source_logits=logits,
                        target_logits=head(ht) if "target_logits" in align.asks_for else None,
                        progress=step / max(self.steps - 1, 1),
                    )
                backbone.train()
                alignment[step] = gap.detach()
                if self.weight > 0:
                    loss = loss + self.weight * gap
            check_finite(loss, f"the loss at step {step + 1}")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        self.network_.eval()
        self.alignment_ = None if align is None else align.eval().loss
        self.history_ = pd.DataFrame(
            {"classification": classification.cpu().numpy(), "alignment": alignment.cpu().numpy()}
        )

    def _build(self) -> nn.Sequential:
        if isinstance(self.backbone, nn.Module):
            body = copy.deepcopy(self.backbone)
        else:
            body = named("backbone", self.backbone, BACKBONES)(self.n_features_in_, self.width)
        backbone = nn.Sequential(body, nn.Flatten()).cpu().eval()
        n_bottleneck = backbone(torch.zeros(2, self.n_features_in_)).shape[1]
        return nn.Sequential(backbone, dense_head(n_bottleneck, len(self.classes_), self.width))

    def _tensor(self, X: ArrayLike) -> Tensor:
        return torch.from_numpy(self.scaler_.transform(validate_data(self, X, reset=False)))

    @torch.no_grad()
    def _outputs(self, X: ArrayLike, with_head: bool) -> Tensor:
        check_is_fitted(self, "network_")
        backbone, _ = self.network_
        layers = self.network_ if with_head else backbone
        device = next(self.network_.parameters()).device
        outputs = torch.cat([layers(batch.to(device)) for batch in self._tensor(X).split(1024)])
        check_finite(outputs, "the network's output")
        return outputs.cpu()

    def embed(self, X: ArrayLike) -> np.ndarray:
        """Each row's bottleneck features: what the alignment loss sees."""
        return self._outputs(X, with_head=False).numpy()

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probabilities, with a column for each of `classes_`."""
        return self._outputs(X, with_head=True).double().softmax(1).numpy()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's likeliest class."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


@dataclass(eq=False, repr=False, kw_only=True)
class FF(NeuralClassifier):
    """The paper's feed-forward network: two dense layers before the usual three.

    Parameters
    ----------
    backbone
        By default "FF".
    alignment
        By default None.
    weight, width, steps, batch_size, learning_rate, scaling, device, random_state
        As in `NeuralClassifier`.
    """

    backbone: str | Callable = "FF"


@dataclass(eq=False, repr=False, kw_only=True)
class BiLSTM(NeuralClassifier):
    """The paper's bidirectional LSTM, over the feature vector as a sequence.

    Parameters
    ----------
    backbone
        By default "Bi-LSTM".
    alignment
        By default None.
    weight, width, steps, batch_size, learning_rate, scaling, device, random_state
        As in `NeuralClassifier`.
    """

    backbone: str | Callable = "Bi-LSTM"
    learning_rate: float = 3e-3


class CNN(NeuralClassifier):
    """The paper's convolutional network: AlexNet in one dimension.

    Parameters
    ----------
    backbone
        By default "CNN".
    alignment
        By default None.
    weight, width, steps, batch_size, learning_rate, scaling, device, random_state
        As in `NeuralClassifier`.
    """


@dataclass(eq=False, repr=False, kw_only=True)
class DCORAL(CNN):
    """The paper's method: the CNN, with the CORAL loss on its last convolution's features.

    Fit it with ``fit(X, y, X_target=...)``. At ``weight=0`` it equals `CNN` exactly.

    Parameters
    ----------
    backbone
        By default "CNN".
    alignment
        By default "coral".
    weight, width, steps, batch_size, learning_rate, scaling, device, random_state
        As in `NeuralClassifier`.
    """

    alignment: str | Callable | None = "coral"
