"""Any scikit-learn estimator as a predictor of a whole log: refitted as jobs finish, and never shown the future."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from tqdm import tqdm

from dcoral.common.checks import check_count
from dcoral.features.paper import paper_features
from dcoral.features.rules import last_job_runtime
from dcoral.features.timeline import Events
from dcoral.labels import error_class, label
from dcoral.logs.table import finished

FIRST_FIT = 100  # finished jobs; until then the last-job rule answers


def usual_features(jobs: pd.DataFrame) -> pd.DataFrame:
    """The paper's features, and the last-job rule's answer, which none of them holds."""
    runtime = last_job_runtime(jobs)
    return paper_features(jobs).assign(
        last_job_runtime=runtime, last_job_unused=jobs["requested"] - runtime
    )


@dataclass
class Rolling:
    """A fit takes the last `window` jobs to finish, whenever those have grown by a quarter or by `refit_every`."""

    jobs: pd.DataFrame
    edges: np.ndarray
    window: int
    refit_every: int

    def __post_init__(self) -> None:
        check_count("window", self.window)
        check_count("refit_every", self.refit_every)

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The positions to learn from, and those to predict: all submitted after the last of the former ended."""
        ends, n_finished, known = (
            Events(self.jobs, "end"),
            int(finished(self.jobs).sum()),
            FIRST_FIT,
        )
        while known <= n_finished:
            upcoming = known + min(max(known // 4, FIRST_FIT), self.refit_every)
            stop = ends.first_seen[upcoming - 1] if upcoming <= n_finished else len(self.jobs)
            if (start := ends.first_seen[known - 1]) < stop:
                yield ends.order[max(known - self.window, 0) : known], np.arange(start, stop)
            known = upcoming

    def predict(
        self, name: str, estimator: Any, X: pd.DataFrame, runtime: np.ndarray | None = None
    ) -> pd.DataFrame:
        """A regressor learns `runtime`, by default the jobs' own, and a classifier learns the classes."""
        predicted = last_job_runtime(self.jobs)
        if is_classifier(estimator):
            column, truth = "predicted_class", label(self.jobs, self.edges)
            predicted = error_class(self.jobs["requested"], predicted, self.edges).astype(float)
        else:
            column, truth = (
                "predicted_runtime",
                self.jobs["runtime"].to_numpy(float) if runtime is None else runtime,
            )
        for past, rows in tqdm(list(self.folds()), name, leave=False, delay=1, mininterval=1):
            if is_classifier(estimator):
                seen, codes = np.unique(
                    truth[past], return_inverse=True
                )  # XGBoost allows no gaps, and many no single class
                fitted = clone(estimator).fit(X.iloc[past], codes) if len(seen) > 1 else None
                predicted[rows] = seen[
                    0 if fitted is None else np.ravel(fitted.predict(X.iloc[rows])).astype(int)
                ]
            else:
                predicted[rows] = np.ravel(
                    clone(estimator).fit(X.iloc[past], truth[past]).predict(X.iloc[rows])
                )
        return pd.DataFrame({column: predicted}, self.jobs.index)
