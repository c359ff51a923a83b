"""Corrections for a target that has other shares of the inputs, or of the classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression

from dcoral.models.transforms import Scaler

ROUNDS = 100


class ImportanceWeighted(ClassifierMixin, BaseEstimator):
    """A classifier that weights each source row by the odds that it is one of the target's.

    skada 0.6.0 has this as DiscriminatorReweight, but gives the inverse of the weights.

    References
    ----------
    Shimodaira, "Improving predictive inference under covariate shift by weighting the
    log-likelihood function", Journal of Statistical Planning and Inference, 2000.
    """

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, X: Any, y: ArrayLike, X_target: Any) -> Self:
        both = Scaler().fit_transform(np.vstack([X, X_target]))
        is_target = np.arange(len(both)) >= len(X)
        critic = LogisticRegression(max_iter=1000).fit(both, is_target)
        self.weights_ = len(X) * softmax(critic.decision_function(both[~is_target]).astype(float))
        self.classifier_ = clone(self.classifier).fit(X, y, sample_weight=self.weights_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classifier_.predict(X)


class CorrectedShares(ClassifierMixin, BaseEstimator):
    """A classifier that estimates the class shares of the rows it is asked about, by EM.

    References
    ----------
    Saerens, Latinne and Decaestecker, "Adjusting the outputs of a classifier to new a priori
    probabilities", Neural Computation, 2002.
    """

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.classifier_ = clone(self.classifier).fit(X, y)
        self.classes_, counts = np.unique(y, return_counts=True)
        self.shares_ = counts / counts.sum()
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        likelihoods = self.classifier_.predict_proba(X) / self.shares_
        shares = self.shares_
        for _ in range(ROUNDS):
            chances = likelihoods * shares
            chances /= chances.sum(1, keepdims=True)
            shares = chances.mean(0)
        return self.classes_[chances.argmax(1)]
