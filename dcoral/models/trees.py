"""The paper's two tree ensembles."""

import sys
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class _Trees(ClassifierMixin, BaseEstimator):
    adapts = False
    __metadata_request__fit = {"X_target": True, "sample_weight": True}
    _ensemble: Any  # each subclass's method: the library's estimator, for so many rows

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_target: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from the source's features `X` and classes `y`. Returns the estimator.

        `X_target` is ignored; it is accepted so that all six methods are called alike.
        """
        rows, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)  # XGBoost allows no gaps
        self.ensemble_ = self._ensemble(len(rows)).fit(rows, codes, sample_weight=sample_weight)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probabilities, with a column for each of `classes_`: the source's classes."""
        check_is_fitted(self)
        scores = self.ensemble_.predict_proba(validate_data(self, X, reset=False))
        scores = scores[:, : len(self.classes_)].astype(float)  # XGBoost gives one class two
        return scores / scores.sum(1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's likeliest class."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


@dataclass(eq=False, repr=False, kw_only=True)
class RF(_Trees):
    """The paper's random forest, by scikit-learn.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    min_samples_leaf : int
        The fewest rows that a leaf may hold.
    max_rows : int
        The most rows that a tree draws, which bounds time and memory.
    device : str
        Ignored: it runs on the CPU.
    random_state : int or None
        Seeds the draws of rows and features.
    """

    n_estimators: int = 100
    min_samples_leaf: int = 2
    max_rows: int = 20_000
    device: str = "auto"
    random_state: int | None = 0

    def _ensemble(self, n_rows: int) -> Any:
        return RandomForestClassifier(
            self.n_estimators,
            min_samples_leaf=self.min_samples_leaf,
            max_samples=min(self.max_rows, n_rows),
            random_state=self.random_state,
        )


@dataclass(eq=False, repr=False, kw_only=True)
class XGB(_Trees):
    """The paper's gradient-boosted trees, by XGBoost.

    Parameters
    ----------
    n_estimators : int
        The rounds of boosting.
    max_depth, learning_rate, subsample, colsample_bytree, max_bin
        As in ``xgboost.XGBClassifier``.
    device : {"auto", "cpu", "cuda"}
        "auto" is the CPU.
    random_state : int or None
        Seeds the draws of rows and features.
    """

    n_estimators: int = 100
    max_depth: int = 6
    learning_rate: float = 0.1
    subsample: float = 0.8
    colsample_bytree: float = 0.8
    max_bin: int = 256
    device: str = "auto"
    random_state: int | None = 0

    def _ensemble(self, n_rows: int) -> Any:
        from xgboost import XGBClassifier

        device = "cpu" if self.device == "auto" else self.device
        # On macOS, pip's xgboost and torch each load an OpenMP, and two pools of threads can crash.
        threads = 1 if sys.platform == "darwin" else None
        return XGBClassifier(**self.get_params() | {"device": device}, n_jobs=threads)
