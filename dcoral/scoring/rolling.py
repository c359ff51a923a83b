"""A scikit-learn estimator as a predictor of a whole log, refitted as its jobs finish."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from tqdm import tqdm

from dcoral.features.paper import paper_features
from dcoral.features.rules import last_job_runtime
from dcoral.features.timeline import Events
from dcoral.history.online import Update, schedule
from dcoral.labels import checked_edges, error_class, label
from dcoral.models import protocol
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
            parts = protocol.knowing_edges(last_step.estimator)
            if not all(np.array_equal(checked_edges(part.edges), self.edges) for part in parts):
                raise ValueError(f"{name} was trained with other edges; give `score` those")
            its_features = X.filter(getattr(estimator, "feature_names_in_", X.columns))
            return {column: np.ravel(estimator.predict(its_features))}
        predicted = last_job_runtime(self.jobs)
        y = runtime
        if column == CLASS:
            predicted = error_class(self.jobs["requested"], predicted, self.edges)
            y = label(self.jobs, self.edges)
        updates = tqdm(self._updates(), name, leave=False, delay=1, mininterval=1)
        for number, (known, _, rows) in enumerate(updates):
            if known.size and rows.size:
                past = known[-self.window :]
                if column == CLASS and np.ptp(y[past]) == 0:  # which many classifiers refuse
                    predicted[rows] = y[past[0]]
                    continue
                refit = protocol.with_edges(_reseeded(estimator, number), self.edges)
                predict = protocol.fit(refit, X.iloc[past], y[past])
                predicted[rows] = np.ravel(predict(X.iloc[rows]))
        return {column: predicted}

    def fit_numbers(self) -> pd.Series:
        """For each job, which fit predicts it."""
        sizes = [len(update.rows) for update in self._updates()]
        return pd.Series(np.arange(len(sizes)).repeat(sizes))

    def _updates(self) -> list[Update]:
        def step(n_known: int) -> int:
            return min(max(n_known // 4, FIRST_FIT), self.refit_every) if n_known else FIRST_FIT

        return list(schedule(Events(self.jobs, "end"), step))


def seeds(predictor: Any) -> dict[str, Any]:
    """The `random_state` of a scikit-learn estimator and of its parts. Others have none."""
    settings = predictor.get_params() if isinstance(predictor, BaseEstimator) else {}
    return {name: seed for name, seed in settings.items() if name.endswith("random_state")}


def _reseeded(estimator: Any, number: int) -> Any:
    """A copy with seeds of its own. One seed's luck in every fit would escape any interval."""
    fixed = {name: seed for name, seed in seeds(estimator).items() if isinstance(seed, Integral)}
    return clone(estimator).set_params(**{name: seed + number for name, seed in fixed.items()})
