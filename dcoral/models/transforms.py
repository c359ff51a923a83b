"""Transformers that go in front of a classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from dcoral.common.checks import check_choice
from dcoral.models.protocol import IN_A_PIPELINE, check_transformed_alike

SCALINGS = ("log", "zscore", "none")


class Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Put features on a common scale, as a scikit-learn transformer.

    A column that was constant when fitted, but for rounding, becomes 0: a model can have learnt
    nothing about it.

    Parameters
    ----------
    scaling : {"log", "zscore", "none"}
        "zscore" takes away each column's mean and divides by its standard deviation. "log" first
        replaces x by ``sign(x) * log(1 + abs(x))``. "none" changes nothing.
    """

    def __init__(self, scaling: str = "log") -> None:
        self.scaling = scaling

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn each column's mean and standard deviation. Returns the scaler."""
        check_choice("scaling", self.scaling, SCALINGS)
        given = validate_data(self, X, dtype=[np.float64, np.float32])
        values = self._compress(given.astype(np.float64))
        self.mean_ = values.mean(0)
        self.scale_ = np.where(_varies(given), values.std(0), np.inf)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The scaled rows, in single precision."""
        check_is_fitted(self)
        values = self._compress(validate_data(self, X, dtype=np.float64, reset=False))
        if self.scaling != "none":
            values = (values - self.mean_) / self.scale_
        return values.astype(np.float32)

    def _compress(self, values: np.ndarray) -> np.ndarray:
        return np.sign(values) * np.log1p(np.abs(values)) if self.scaling == "log" else values


def _varies(rows: np.ndarray) -> np.ndarray:
    """Whether each column's range exceeds what storing it, and a running sum, could round it by."""
    size = np.abs(rows).max(0)
    by_storing = 2 * np.finfo(rows.dtype).eps * size
    by_summing = len(rows) * np.finfo(float).eps * np.maximum(size, 1)
    return np.ptp(rows, axis=0) > by_storing + by_summing


class LinearCORAL(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Give the source the target's mean and covariance, before any classifier is fitted.

    ``fit_transform(Xs, X_target=Xt)`` returns the source so changed, and `transform` leaves target
    rows as they are. So a pipeline trains on the one and predicts on the other.

    Parameters
    ----------
    ridge : float
        Added to both covariances' diagonals. Scale the features first, so that it means the same
        for each.

    References
    ----------
    Sun, Feng and Saenko, "Return of frustratingly easy domain adaptation", AAAI, 2016.
    """

    __metadata_request__fit = {"X_target": True}

    def __init__(self, ridge: float = 1.0) -> None:
        self.ridge = ridge

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, X_target: ArrayLike | None = None
    ) -> Self:
        """Learn the map from the source `X` to `X_target`. Returns the transformer."""
        if X_target is None:
            raise ValueError(f"LinearCORAL needs X_target. In a pipeline, {IN_A_PIPELINE}")
        check_transformed_alike(X, X_target)
        source = validate_data(self, X, dtype=np.float64)
        target = validate_data(self, X_target, dtype=np.float64, reset=False)
        self.source_mean_ = source.mean(0)
        self.target_mean_ = target.mean(0)
        self.colouring_ = self._covariance_power(source, -0.5) @ self._covariance_power(target, 0.5)
        return self

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike | None = None, X_target: ArrayLike | None = None
    ) -> np.ndarray:
        """The source's rows, with the target's mean and covariance."""
        self.fit(X, y, X_target)
        return (np.asarray(X) - self.source_mean_) @ self.colouring_ + self.target_mean_

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The target's rows, unchanged."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _covariance_power(self, rows: np.ndarray, power: float) -> np.ndarray:
        centred = rows - rows.mean(0)
        values, vectors = np.linalg.eigh(centred.T @ centred / max(len(rows) - 1, 1))
        return vectors * np.maximum(values + self.ridge, 1e-12) ** power @ vectors.T
