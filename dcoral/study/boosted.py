"""XGBoost on the history network's terms: its features, class mask, pool of sites and online schedule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xgboost
from scipy.special import softmax
from sklearn.base import BaseEstimator

from dcoral.features.paper import paper_features
from dcoral.history import online
from dcoral.history.inputs import RelativeHistory, stretches
from dcoral.history.kernels import N_CLASSES, N_RUNNING
from dcoral.history.network import PROBABILITIES, HistoryNetwork
from dcoral.labels import label, largest_class

SHOWN_TOKENS = [0, 1, -N_RUNNING]  # the user's two latest finished jobs and latest running one; the query has the rest
SETTINGS: dict[str, Any] = {"max_depth": 6, "eta": 0.2, "colsample_bytree": 0.25, "min_child_weight": 10, "max_bin": 32}
SETTINGS |= {"objective": "multi:softprob", "num_class": N_CLASSES, "base_score": 0.5}


class Examples:
    """A log's rows as XGBoost takes them, with the paper's features or the relative ones."""

    def __init__(self, jobs: pd.DataFrame, relative: bool) -> None:
        self.jobs = jobs
        self.history = RelativeHistory(jobs) if relative else None
        self.table = None if relative else paper_features(jobs).to_numpy(np.float32)

    def take(self, rows: np.ndarray, stretch: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features, classes, and starting margins that rule out what the request does."""
        requested, runtime = (self.jobs[name].to_numpy()[rows] for name in ("requested", "runtime"))
        if self.history is not None:
            query, tokens = self.history.describe(rows, stretch)
            X = np.hstack([query, tokens[:, SHOWN_TOKENS].reshape(len(rows), -1)])
        elif self.table is not None:
            X, stretch = self.table[rows], None
        scale = 1 if stretch is None else stretch
        margin = np.where(np.arange(N_CLASSES) > largest_class(scale * requested)[:, None], -30, 0).astype(np.float32)
        return X, label(pd.DataFrame({"requested": scale * requested, "runtime": scale * runtime})), margin


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedHistory(BaseEstimator):
    """Fitted on an equal number of rows from each log, stretched in time as the network's are."""

    relative: bool = True
    n_rows: int = 200_000
    trees: int = 60
    online_rate: float = 0.05
    random_state: int = 0

    def fit(self, logs: Mapping[str, pd.DataFrame], target: pd.DataFrame, rows: Sequence[np.ndarray]) -> Self:
        rng, parts = np.random.default_rng(self.random_state), []
        for jobs, known in zip(logs.values(), rows):
            drawn = np.sort(rng.choice(known, self.n_rows // len(logs)))
            parts.append(Examples(jobs, self.relative).take(drawn, stretches(len(drawn), HistoryNetwork.stretch, rng)))
        matrix = _matrix(*map(np.concatenate, zip(*parts)))
        self.booster_ = xgboost.train(SETTINGS | {"seed": self.random_state}, matrix, self.trees)
        return self

    def forecast(self, jobs: pd.DataFrame) -> pd.DataFrame:
        return self._forecast(Examples(jobs, self.relative), np.arange(len(jobs)))

    def forecast_online(self, jobs: pd.DataFrame) -> pd.DataFrame:
        """At each of the network's lessons, one more round of trees, on rows drawn as the network's are."""
        examples, rng, parts = Examples(jobs, True), np.random.default_rng(self.random_state), []
        assert examples.history is not None
        for lesson in online.rounds(examples.history):
            if lesson.n_new:
                rows = np.unique(online.draw(lesson, 6 * lesson.n_new, rng))
                settings = SETTINGS | {"seed": int(rng.integers(2**31)), "eta": self.online_rate, "max_depth": 4}
                self.booster_ = xgboost.train(settings, _matrix(*examples.take(rows)), 1, xgb_model=self.booster_)
            parts.append(self._forecast(examples, lesson.rows))
        return pd.concat(parts)

    def _forecast(self, examples: Examples, rows: np.ndarray) -> pd.DataFrame:
        parts = [np.empty((0, N_CLASSES))]
        for start in range(0, len(rows), 20_000):
            X, _, margin = examples.take(rows[start : start + 20_000])
            parts.append(softmax(self.booster_.inplace_predict(X, predict_type="margin", base_margin=margin), 1))
        chances = np.concatenate(parts)
        return pd.DataFrame(chances, examples.jobs.index[rows], PROBABILITIES).assign(predicted_class=chances.argmax(1))


def _matrix(X: np.ndarray, y: np.ndarray, margin: np.ndarray) -> xgboost.DMatrix:
    return xgboost.DMatrix(X, y, base_margin=margin)
