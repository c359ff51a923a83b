"""A correction for a target whose classes have other shares than the source's."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone

ROUNDS = 100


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
