"""The paper's features, described relative to the job's request, so that they suit every site."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils.validation import check_is_fitted

from dcoral.labels import EDGES, class_names, error_class, largest_class
from dcoral.models import protocol

LAST_THREE = ["last_runtime", "second_last_runtime", "third_last_runtime"]
PAST = [*LAST_THREE, "mean_last_two", "mean_last_three", "mean_runtime"]
TIMES = [*PAST, "running_longest", "since_last_end"]
USUAL_EDGES = tuple(EDGES.tolist())


class Relative(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Ask a classifier, of each class that a job's request allows, whether it is the right one.

    "The last job ran 50 minutes" means something else at each site, and "it would put this job
    in this class" means the same. Only the paper's features are read, so `X` is the unscaled
    DataFrame of `paper_features`; further columns are ignored.

    Parameters
    ----------
    classifier : estimator
        Any scikit-learn classifier with ``predict_proba``. If it adapts, it gets the target's rows.
    edges : sequence of float
        The classes' upper ends in seconds, as given to `label`.

    Attributes
    ----------
    classifier_ : estimator
        The fitted copy, which tells right candidates from wrong ones.
    classes_ : numpy.ndarray
        Every class that `edges` make, whether or not the source has it.

    Examples
    --------
    >>> source, target = (dcoral.load_log(name) for name in ("synthetic-A", "synthetic-B"))
    >>> model = dcoral.Relative(dcoral.XGB(n_estimators=10))
    >>> model = model.fit(dcoral.paper_features(source), dcoral.label(source))
    >>> model.predict_proba(dcoral.paper_features(target[:100])).shape
    (100, 6)
    """

    __metadata_request__fit = {"X_target": True}

    def __init__(self, classifier: Any, edges: Sequence[float] = USUAL_EDGES) -> None:
        self.classifier = classifier
        self.edges = edges

    @property
    def adapts(self) -> bool:
        """Whether its classifier learns from the target's unlabelled rows."""
        return protocol.adapts(self.classifier)

    def candidates(self, X: pd.DataFrame) -> pd.DataFrame:
        """The classifier's rows: one for each `job` (by position) and each `class` that it allows.

        A row has the user's past times over the request, cut at 2; whether each past runtime
        `implies` this class; and where the class stands among those that the request allows.
        """
        largest = largest_class(_checked(X)["requested"], self.edges)
        job, k = np.nonzero(np.arange(largest.max() + 1) <= largest[:, None])
        of_job = X.iloc[job]
        rows = of_job[TIMES].div(of_job["requested"], axis=0).clip(upper=2).to_dict("series")
        for name, implied in zip(PAST, self._implied(X, PAST).T):
            rows[f"{name} implies"] = implied[job] == k
        is_running = of_job["running_jobs"] > 0
        longest = error_class(of_job["requested"], of_job["running_longest"], self.edges)
        rows["is running"] = is_running
        rows["a running job has outlasted it"] = is_running & (longest < k)
        rows["classes above"] = largest[job] - k
        rows["is largest"] = largest[job] == k
        rows["is under"] = k == 0
        index = pd.MultiIndex.from_arrays([job, k], names=["job", "class"])
        return pd.DataFrame({name: np.asarray(rows[name], np.float32) for name in rows}, index)

    def fit(self, X: pd.DataFrame, y: ArrayLike, X_target: pd.DataFrame | None = None) -> Self:
        """Learn from the source's features `X` and classes `y`. Returns the estimator."""
        protocol.check_transformed_alike(X, X_target)
        if isinstance(self.classifier, type) or not hasattr(self.classifier, "predict_proba"):
            raise ValueError("Relative needs a classifier with predict_proba, such as dcoral.FF()")
        y = np.asarray(y)
        self.classes_ = np.arange(len(class_names(self.edges)))
        largest = largest_class(_checked(X)["requested"], self.edges)
        if y.shape != largest.shape or not np.isin(y, self.classes_).all() or (y > largest).any():
            raise ValueError("y must be dcoral.label of X's jobs, all finished, with these edges")
        repeated = self._balanced(X)
        rows = self.candidates(X.iloc[repeated])
        job, k = map(rows.index.get_level_values, ["job", "class"])
        target = None
        if X_target is not None and self.adapts:
            target = self.candidates(_checked(X_target).iloc[self._balanced(X_target)])
        self.classifier_ = protocol.fresh_copy(self.classifier)
        protocol.fit(self.classifier_, rows, (y[repeated][job] == k).astype(int), target)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Each job's probabilities, which are 0 for a class that its request rules out."""
        check_is_fitted(self)
        rows = self.candidates(X)
        _, right = protocol.chances(self.classifier_, rows).T
        chances = pd.Series(right.astype(float).clip(1e-12), rows.index).unstack(fill_value=0)
        chances = chances.reindex(columns=self.classes_, fill_value=0).to_numpy()
        return chances / chances.sum(1, keepdims=True)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Each job's likeliest class."""
        return self.predict_proba(X).argmax(1)

    def _implied(self, X: pd.DataFrame, columns: list[str]) -> np.ndarray:
        """The class that each past runtime would give this job, or -1 if it tells nothing."""
        requested = X[["requested"]].to_numpy()
        past = X[columns].to_numpy()
        # A runtime that is far beyond this request came from a longer one, and is no overrun.
        tells = (past > 0) & (past <= 1.05 * requested + 120)
        return np.where(tells, error_class(requested, past, self.edges), -1)

    def _balanced(self, X: pd.DataFrame) -> np.ndarray:
        """The jobs' positions, repeated to even out how many last jobs defy the request rule.

        A site where that is rare would otherwise teach the rule alone. No label is read.
        """
        implied = self._implied(X, LAST_THREE)
        against = (implied >= 0) & (implied != largest_class(X[["requested"]], self.edges))
        kind = against.sum(1)
        sizes = np.bincount(kind)
        repeats = np.round(sizes.max() / sizes[kind])
        return np.arange(len(X)).repeat(repeats.astype(int))


def _checked(X: Any) -> pd.DataFrame:
    needed = ["requested", "running_jobs", *TIMES]
    if lacking := [name for name in needed if name not in getattr(X, "columns", [])]:
        raise ValueError(f"Relative needs paper_features' DataFrame, with {', '.join(lacking)}")
    if X.empty or not ((X[needed] >= 0).all(axis=None) and (X["requested"] > 0).all()):
        raise ValueError("Relative needs a job or more, with features in seconds and not scaled")
    return X
