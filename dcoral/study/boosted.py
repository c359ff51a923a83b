"""XGBoost on the history network's terms: its features, class mask, pool of sites and online schedule."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from dcoral.features.kernels import N_RUNNING
from dcoral.features.paper import paper_features
from dcoral.features.relative import RelativeHistory, stretches
from dcoral.labels import label, largest_class
from dcoral.logs.table import finished
from dcoral.models import online
from dcoral.models.history import HistoryNetwork

SHOWN_TOKENS = [0, 1, -N_RUNNING]  # the user's two latest finished jobs and latest running one; the query has the rest
SETTINGS = {"max_depth": 6, "eta": 0.2, "colsample_bytree": 0.25, "min_child_weight": 10, "max_bin": 32}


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
        margin = np.where(np.arange(6) > largest_class(scale * requested)[:, None], -30, 0).astype(np.float32)
        return X, label(pd.DataFrame({"requested": scale * requested, "runtime": scale * runtime})), margin


def train(
    logs: Iterable[pd.DataFrame], relative: bool, n_rows: int, trees: int, seed: int, **settings: Any
) -> xgboost.Booster:
    """Fit on an equal number of rows from each log, stretched in time as the network's are."""
    logs, rng, parts = list(logs), np.random.default_rng(seed), []
    for jobs in logs:
        rows = np.sort(rng.choice(np.flatnonzero(finished(jobs)), n_rows // len(logs)))
        parts.append(Examples(jobs, relative).take(rows, stretches(len(rows), HistoryNetwork.stretch, rng)))
    return xgboost.train(_parameters(seed, **settings), _matrix(*map(np.concatenate, zip(*parts))), trees)


def probabilities(booster: xgboost.Booster, examples: Examples, rows: np.ndarray | None = None) -> np.ndarray:
    rows, parts = np.arange(len(examples.jobs)) if rows is None else rows, [np.empty((0, 6))]
    for start in range(0, len(rows), 20_000):
        X, _, margin = examples.take(rows[start : start + 20_000])
        margin = booster.inplace_predict(X, predict_type="margin", base_margin=margin)
        odds = np.exp(margin - margin.max(1, keepdims=True))
        parts.append(odds / odds.sum(1, keepdims=True))
    return np.concatenate(parts)


def probabilities_online(pooled: xgboost.Booster, examples: Examples, seed: int, rate: float = 0.05) -> np.ndarray:
    """At each of the network's lessons, one more round of trees, on rows drawn as the network's are."""
    assert examples.history is not None
    rng, booster, parts = np.random.default_rng(seed), pooled.copy(), []
    for lesson in online.rounds(examples.history):
        if lesson.n_new:
            rows = np.unique(online.draw(lesson, 6 * lesson.n_new, rng))
            parameters = _parameters(int(rng.integers(2**31)), eta=rate, max_depth=4)
            booster = xgboost.train(parameters, _matrix(*examples.take(rows)), 1, xgb_model=booster)
        parts.append(probabilities(booster, examples, lesson.rows))
    return np.concatenate(parts)


def _parameters(seed: int, **settings: Any) -> dict[str, Any]:
    return SETTINGS | {"objective": "multi:softprob", "num_class": 6, "base_score": 0.5, "seed": seed} | settings


def _matrix(X: np.ndarray, y: np.ndarray, margin: np.ndarray) -> xgboost.DMatrix:
    return xgboost.DMatrix(X, y, base_margin=margin)
