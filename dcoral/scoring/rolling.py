"""A scikit-learn estimator as a predictor of a whole log, refitted as its jobs finish."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from tqdm import tqdm

from dcoral.features.paper import paper_features
from dcoral.features.rules import last_job_runtime
from dcoral.features.timeline import Events
from dcoral.labels import error_class, label
from dcoral.logs.table import finished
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

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fit, the positions of the jobs that it learns from, and of those it predicts.

        The former had all ended before the first of the latter was submitted.
        """
        ends = Events(self.jobs, "end")
        n_finished = int(finished(self.jobs).sum())
        known = FIRST_FIT
        while known <= n_finished:
            upcoming = known + min(max(known // 4, FIRST_FIT), self.refit_every)
            start = ends.first_seen[known - 1]
            stop = ends.first_seen[upcoming - 1] if upcoming <= n_finished else len(self.jobs)
            if start < stop:
                yield ends.order[max(known - self.window, 0) : known], np.arange(start, stop)
            known = upcoming

    def predict(self, name: str, estimator: Any, X: pd.DataFrame, runtime: Any) -> dict:
        """A classifier's `predicted_class`, or a regressor's `predicted_runtime`, for every job.

        A regressor learns `runtime`, and a classifier the jobs' classes.
        """
        predicted = last_job_runtime(self.jobs)
        folds = tqdm(list(self.folds()), name, leave=False, delay=1, mininterval=1)
        if not is_classifier(estimator):
            for past, rows in folds:
                fitted = clone(estimator).fit(X.iloc[past], runtime[past])
                predicted[rows] = np.ravel(fitted.predict(X.iloc[rows]))
            return {SECONDS: predicted}
        classes = label(self.jobs, self.edges)
        predicted = error_class(self.jobs["requested"], predicted, self.edges)
        for past, rows in folds:
            # XGBoost refuses gaps among the classes, and many classifiers a single class.
            seen, codes = np.unique(classes[past], return_inverse=True)
            answers = 0
            if len(seen) > 1:
                answers = clone(estimator).fit(X.iloc[past], codes).predict(X.iloc[rows])
            predicted[rows] = seen[np.ravel(answers).astype(int)]
        return {CLASS: predicted}
