"""XGBoost on the history network's terms: its features, class mask, pool of sites and online schedule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xgboost
from scipy.special import softmax
from sklearn.base import BaseEstimator

from dcoral.features.paper import paper_features
from dcoral.features.rules import vote_runtime
from dcoral.history import online
from dcoral.history.inputs import RelativeHistory, stretches
from dcoral.history.kernels import N_CLASSES, N_RUNNING
from dcoral.history.network import PROBABILITIES, HistoryNetwork
from dcoral.labels import EDGES, label, largest_class
from dcoral.logs.table import capped_runtime

SHOWN_TOKENS = [
    0,
    1,
    -N_RUNNING,
]  # the user's two latest finished jobs and latest running one; the query has the rest
SETTINGS: dict[str, Any] = {
    "max_depth": 6,
    "eta": 0.2,
    "colsample_bytree": 0.25,
    "min_child_weight": 10,
    "max_bin": 32,
}
SETTINGS |= {"objective": "multi:softprob", "num_class": N_CLASSES, "base_score": 0.5}
IN_SECONDS = SETTINGS | {
    "objective": "reg:squarederror",
    "num_class": 0,
    "eta": 0.3,
    "colsample_bytree": 0.5,
}


class Examples:
    """A log's rows as XGBoost takes them, with the paper's features or the relative ones."""

    def __init__(self, jobs: pd.DataFrame, relative: bool) -> None:
        self.jobs = jobs
        self.history = RelativeHistory(jobs) if relative else None
        self.table = None if relative else paper_features(jobs).to_numpy(np.float32)

    @cached_property
    def voted(self) -> np.ndarray:
        """The vote rule's log(runtime / request). Trees cannot copy an earlier runtime, so they start from this."""
        return np.log(vote_runtime(self.jobs) / self.jobs["requested"].to_numpy(float))

    def take(
        self, rows: np.ndarray, stretch: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features, classes, and starting margins that rule out what the request does."""
        requested, runtime = (self.jobs[name].to_numpy()[rows] for name in ("requested", "runtime"))
        if self.history is not None:
            query, tokens = self.history.describe(rows, stretch)
            X = np.hstack([query, tokens[:, SHOWN_TOKENS].reshape(len(rows), -1)])
        elif self.table is not None:
            X, stretch = self.table[rows], None
        scale = 1 if stretch is None else stretch
        margin = np.where(
            np.arange(N_CLASSES) > largest_class(scale * requested)[:, None], -30, 0
        ).astype(np.float32)
        return (
            X,
            label(pd.DataFrame({"requested": scale * requested, "runtime": scale * runtime})),
            margin,
        )


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedHistory(BaseEstimator):
    """Fitted on an equal number of rows from each log, stretched in time as the network's are."""

    relative: bool = True
    edges: Sequence[float] = tuple(EDGES.tolist())
    n_rows: int = 200_000
    trees: int = 60
    online_rate: float = 0.05
    random_state: int = 0

    def fit(
        self, logs: Mapping[str, pd.DataFrame], target: pd.DataFrame, rows: Sequence[np.ndarray]
    ) -> Self:
        if not np.array_equal(self.edges, EDGES):
            raise ValueError("BoostedHistory knows the paper's classes alone")
        rng, parts = np.random.default_rng(self.random_state), []
        for jobs, known in zip(logs.values(), rows):
            examples, drawn = (
                Examples(jobs, self.relative),
                np.sort(rng.choice(known, self.n_rows // len(logs))),
            )
            used = np.log(capped_runtime(jobs) / jobs["requested"].to_numpy(float))[drawn]
            parts.append(
                (
                    *examples.take(drawn, stretches(len(drawn), HistoryNetwork.stretch, rng)),
                    used,
                    examples.voted[drawn],
                )
            )
        X, y, margin, used, voted = map(np.concatenate, zip(*parts))
        seed = {"seed": self.random_state}
        self.booster_ = xgboost.train(SETTINGS | seed, _matrix(X, y, margin), self.trees)
        runtimes = _matrix(np.column_stack([X, voted]), used, voted)
        self.timer_ = xgboost.train(IN_SECONDS | seed, runtimes, self.trees, obj=_min_max_loss)
        return self

    def forecast(self, jobs: pd.DataFrame) -> pd.DataFrame:
        return self._forecast(
            Examples(jobs, self.relative), np.arange(len(jobs)), with_runtime=True
        )

    def forecast_online(self, jobs: pd.DataFrame) -> pd.DataFrame:
        """At each of the network's lessons, one more round of trees, on rows drawn as the network's are."""
        examples, rng, parts = Examples(jobs, True), np.random.default_rng(self.random_state), []
        assert examples.history is not None
        for lesson in online.rounds(examples.history):
            if lesson.n_new:
                rows = np.unique(online.draw(lesson, 6 * lesson.n_new, rng))
                settings = SETTINGS | {
                    "seed": int(rng.integers(2**31)),
                    "eta": self.online_rate,
                    "max_depth": 4,
                }
                self.booster_ = xgboost.train(
                    settings, _matrix(*examples.take(rows)), 1, xgb_model=self.booster_
                )
            parts.append(self._forecast(examples, lesson.rows))
        return pd.concat(parts)

    def _forecast(
        self, examples: Examples, rows: np.ndarray, with_runtime: bool = False
    ) -> pd.DataFrame:
        chances, used = np.empty((len(rows), N_CLASSES)), np.empty(len(rows))
        for batch in (slice(start, start + 20_000) for start in range(0, len(rows), 20_000)):
            X, _, margin = examples.take(rows[batch])
            chances[batch] = softmax(
                self.booster_.inplace_predict(X, predict_type="margin", base_margin=margin), 1
            )
            if with_runtime:
                voted = examples.voted[rows[batch]]
                used[batch] = self.timer_.inplace_predict(
                    np.column_stack([X, voted]), base_margin=voted
                )
        jobs = examples.jobs.iloc[rows]
        table = pd.DataFrame(chances, jobs.index, PROBABILITIES).assign(
            predicted_class=chances.argmax(1)
        )
        return (
            table.assign(likeliest_runtime=jobs["requested"] * np.exp(used.clip(max=0)))
            if with_runtime
            else table
        )


def _min_max_loss(predicted: np.ndarray, truth: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
    """Min/max accuracy is exp(-|miss|) on a log scale. This climbs it by reweighted least squares."""
    miss = predicted - truth.get_label()
    weight = np.exp(-np.abs(miss)) / np.maximum(np.abs(miss), 0.5)
    return weight * miss, weight


def _matrix(X: np.ndarray, y: np.ndarray, margin: np.ndarray) -> xgboost.DMatrix:
    return xgboost.DMatrix(X, y, base_margin=margin)
