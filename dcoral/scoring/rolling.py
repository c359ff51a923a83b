"""A scikit-learn estimator as a predictor of a whole log, refitted as its jobs finish."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from tqdm import tqdm

from dcoral.features.paper import paper_features
from dcoral.features.rules import last_job_runtime
from dcoral.features.timeline import Events
from dcoral.history.online import schedule
from dcoral.labels import error_class, label
from dcoral.scoring.measures import CLASS, SECONDS

FIRST_FIT = 100  # finished jobs; until then the last-job rule answers


def usual_features(jobs: pd.DataFrame) -> pd.DataFrame:
    """The features that `score` gives an estimator by default.

    Parameters
    ----------
    jobs : DataFrame
        A job table, as `read_log` returns it.

    Returns
    -------
    DataFrame
        `paper_features`, and the last-job rule's answer, which none of them holds:
        `last_job_runtime`, and the request less that, `last_job_unused`, both in seconds.
    """
    runtime = last_job_runtime(jobs)
    return paper_features(jobs).assign(
        last_job_runtime=runtime, last_job_unused=jobs["requested"] - runtime
    )


@dataclass
class Rolling:
    """A log, what is to be predicted for its jobs, and when a model is refitted on them.

    A fit takes the last `window` jobs to finish. The next comes when the finished jobs have grown
    by a quarter, but by at least `FIRST_FIT` and at most `refit_every`.
    """

    jobs: pd.DataFrame
    edges: np.ndarray  # of the classes
    levels: dict[str, float]  # of the quantiles, by column
    window: int
    refit_every: int

    def predict(self, name: str, estimator: Any, X: pd.DataFrame, runtime: Any) -> dict:
        """A classifier's `predicted_class`, or a regressor's `predicted_runtime`, for every job.

        A regressor learns `runtime`, and a classifier the jobs' classes. A frozen one does neither.
        """
        column = CLASS if is_classifier(estimator) else SECONDS
        last_step = estimator[-1] if isinstance(estimator, Pipeline) else estimator
        if isinstance(last_step, FrozenEstimator):
            its_features = X.filter(getattr(estimator, "feature_names_in_", X.columns))
            return {column: np.ravel(estimator.predict(its_features))}
        predicted = last_job_runtime(self.jobs)
        y, answer = runtime, _fit_and_predict
        if column == CLASS:
            predicted = error_class(self.jobs["requested"], predicted, self.edges)
            y, answer = label(self.jobs, self.edges), _fit_and_classify
        updates = list(schedule(Events(self.jobs, "end"), self._step))
        for known, _, rows in tqdm(updates, name, leave=False, delay=1, mininterval=1):
            if known.size and rows.size:
                past = known[-self.window :]
                predicted[rows] = answer(estimator, X.iloc[past], y[past], X.iloc[rows])
        return {column: predicted}

    def _step(self, n_known: int) -> int:
        return min(max(n_known // 4, FIRST_FIT), self.refit_every) if n_known else FIRST_FIT


def _fit_and_predict(estimator: Any, X: pd.DataFrame, y: Any, later: pd.DataFrame) -> np.ndarray:
    return np.ravel(clone(estimator).fit(X, y).predict(later))


def _fit_and_classify(estimator: Any, X: pd.DataFrame, y: Any, later: pd.DataFrame) -> np.ndarray:
    """XGBoost refuses gaps among the classes, and many classifiers a single class."""
    seen, codes = np.unique(y, return_inverse=True)
    if len(seen) == 1:
        return seen
    return seen[_fit_and_predict(estimator, X, codes, later).astype(int)]
