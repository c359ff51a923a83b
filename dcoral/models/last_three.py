"""The simplest rival of `Relative`: a rule that reads the same features, and learns nothing."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from dcoral.labels import error_class, largest_class
from dcoral.models.relative import LAST_THREE


class LastThreeVote(ClassifierMixin, BaseEstimator):
    """The request rule, unless two of the user's last three runtimes imply the same class."""

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        implied = error_class(X[["requested"]].to_numpy(), X[LAST_THREE].to_numpy())
        last, second, third = np.where(X[LAST_THREE] > 0, implied, np.nan).T
        agree = [(last == second) | (last == third), second == third]
        return np.select(agree, [last, second], largest_class(X["requested"])).astype(int)
