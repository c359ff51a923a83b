"""The simplest rival of `Relative`: a rule that reads the same features, and learns nothing."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from dcoral.labels import CLASSES, error_class, largest_class
from dcoral.models.relative import LAST_THREE

REQUEST_VOTES = 1.5  # chosen on the tuning logs


class LastThreeVote(ClassifierMixin, BaseEstimator):
    """Each of the user's last three runtimes votes for its class, and the request rule too."""

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        job = np.arange(len(X))
        votes = np.zeros((len(X), len(CLASSES)))
        votes[job, largest_class(X["requested"])] = REQUEST_VOTES
        for past in LAST_THREE:
            is_known = X[past].to_numpy() > 0
            votes[job, error_class(X["requested"], X[past])] += is_known
        return votes.argmax(1)
