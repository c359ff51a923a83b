"""The paper's two tree ensembles."""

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

    def _ensemble(self, n_rows: int) -> Any:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, X_target: ArrayLike | None = None) -> Self:
        """`X_target` is ignored; it is accepted so that all six methods are called alike."""
        rows, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)  # XGBoost allows no gaps
        self.ensemble_ = self._ensemble(len(rows)).fit(rows, codes)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """One column for each of `classes_`, the classes seen in the source."""
        check_is_fitted(self)
        scores = self.ensemble_.predict_proba(validate_data(self, X, reset=False))
        scores = scores[:, : len(self.classes_)].astype(float)
        return scores / scores.sum(1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


@dataclass(eq=False, repr=False, kw_only=True)
class RF(_Trees):
    """A random forest. Each tree draws at most `max_rows` rows, which bounds time and memory.

    It runs on the CPU whatever `device` says.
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
    """Gradient-boosted trees, by XGBoost. `device` is "cpu" or "cuda"; "auto" is the CPU."""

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

        return XGBClassifier(
            **self.get_params() | {"device": "cpu" if self.device == "auto" else self.device}
        )
