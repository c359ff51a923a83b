"""XGBoost on the history network's terms: its inputs, class mask, sites and online updates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xgboost
from scipy.special import softmax
from sklearn.base import BaseEstimator
from xgboost import DMatrix

from dcoral.features.paper import paper_features
from dcoral.features.rules import vote_runtime
from dcoral.history import online
from dcoral.history.inputs import RelativeHistory, stretches
from dcoral.history.kernels import N_CLASSES, N_FINISHED
from dcoral.history.network import HistoryNetwork
from dcoral.labels import EDGES, error_class, largest_class
from dcoral.logs.table import capped_runtime

# The user's two latest finished jobs, and their latest running one. The query sums up the rest.
SHOWN_TOKENS = [0, 1, N_FINISHED]
RULED_OUT = -30  # the starting score of a class that the request does not allow
BATCH = 20_000
FOR_CLASSES: dict[str, Any] = {
    "objective": "multi:softprob",
    "num_class": N_CLASSES,
    "base_score": 0.5,
    "max_depth": 6,
    "eta": 0.2,
    "colsample_bytree": 0.25,
    "min_child_weight": 10,
    "max_bin": 32,
}
ONLINE = FOR_CLASSES | {"eta": 0.05, "max_depth": 4}
FOR_SECONDS = FOR_CLASSES | {
    "objective": "reg:squarederror",
    "num_class": 0,
    "eta": 0.3,
    "colsample_bytree": 0.5,
}


class Examples:
    """A log's rows as XGBoost takes them: the network's inputs if `relative`, or the paper's."""

    def __init__(self, jobs: pd.DataFrame, relative: bool) -> None:
        self.jobs = jobs
        self.relative = relative
        self.requested = jobs["requested"].to_numpy(float)
        if relative:
            self.history = RelativeHistory(jobs)
        else:
            self.features = paper_features(jobs).to_numpy(np.float32)

    @cached_property
    def voted(self) -> np.ndarray:
        """The vote's log(runtime / request). Trees cannot copy a runtime, so they start from it."""
        return np.log(vote_runtime(self.jobs) / self.requested)

    def take(
        self, rows: np.ndarray, stretch: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features, classes, and the classes' starting scores. Only relative inputs stretch."""
        if stretch is None or not self.relative:
            stretch = np.ones(len(rows))
        if self.relative:
            query, tokens = self.history.describe(rows, stretch)
            X = np.hstack([query, tokens[:, SHOWN_TOKENS].reshape(len(rows), -1)])
        else:
            X = self.features[rows]
        requested = stretch * self.requested[rows]
        y = error_class(requested, stretch * self.jobs["runtime"].to_numpy()[rows])
        impossible = np.arange(N_CLASSES) > largest_class(requested)[:, None]
        return X, y, np.where(impossible, RULED_OUT, 0).astype(np.float32)


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedHistory(BaseEstimator):
    """XGBoost with `HistoryNetwork`'s methods, as its rival on equal terms.

    It draws `n_rows` rows, equally from each log, and stretches them in time as the network does.
    It boosts for `trees` rounds on the classes. As many rounds again, for seconds, start from the
    vote rule's runtime and climb min/max accuracy.
    """

    relative: bool = True
    edges: Sequence[float] = tuple(EDGES.tolist())
    n_rows: int = 200_000
    trees: int = 60
    random_state: int = 0

    def fit(
        self, logs: Mapping[str, pd.DataFrame], target: pd.DataFrame, rows: Sequence[np.ndarray]
    ) -> Self:
        if not np.array_equal(self.edges, EDGES):
            raise ValueError("BoostedHistory knows the paper's classes alone")
        rng = np.random.default_rng(self.random_state)
        parts = []
        for jobs, known in zip(logs.values(), rows):
            examples = Examples(jobs, self.relative)
            drawn = np.sort(rng.choice(known, self.n_rows // len(logs)))
            stretch = stretches(len(drawn), HistoryNetwork.stretch, rng)
            used = np.log(capped_runtime(jobs) / examples.requested)
            parts.append((*examples.take(drawn, stretch), used[drawn], examples.voted[drawn]))
        X, y, margin, used, voted = map(np.concatenate, zip(*parts))
        seed = {"seed": self.random_state}
        classes = DMatrix(X, y, base_margin=margin)
        self.classifier_ = xgboost.train(FOR_CLASSES | seed, classes, self.trees)
        del classes  # it is as large as the next
        runtimes = DMatrix(np.column_stack([X, voted]), used, base_margin=voted)
        self.regressor_ = xgboost.train(FOR_SECONDS | seed, runtimes, self.trees, obj=_min_max_loss)
        return self

    def forecast(self, jobs: pd.DataFrame, rows: np.ndarray | None = None) -> pd.DataFrame:
        """Each job's `predicted_class`, `p0` to `p5`, and `likeliest_runtime` in seconds."""
        examples = Examples(jobs, self.relative)
        return self._forecast(
            examples, np.arange(len(jobs)) if rows is None else rows, with_runtime=True
        )

    def forecast_online(self, jobs: pd.DataFrame) -> pd.DataFrame:
        """Each job's classes, with one more round of trees at each of the network's updates."""
        examples = Examples(jobs, relative=True)
        rng = np.random.default_rng(self.random_state)
        forecasts = []
        for update in online.updates(examples.history):
            if update.n_new:
                X, y, margin = examples.take(np.unique(online.draw(update, 6 * update.n_new, rng)))
                settings = ONLINE | {"seed": int(rng.integers(2**31))}
                classes = DMatrix(X, y, base_margin=margin)
                self.classifier_ = xgboost.train(settings, classes, 1, xgb_model=self.classifier_)
            forecasts.append(self._forecast(examples, update.rows, with_runtime=False))
        return pd.concat(forecasts)

    def _forecast(self, examples: Examples, rows: np.ndarray, with_runtime: bool) -> pd.DataFrame:
        chances = np.empty((len(rows), N_CLASSES))
        used = np.empty(len(rows))
        for start in range(0, len(rows), BATCH):
            batch = slice(start, start + BATCH)
            X, _, margin = examples.take(rows[batch])
            scores = self.classifier_.inplace_predict(X, predict_type="margin", base_margin=margin)
            chances[batch] = softmax(scores, 1)
            if with_runtime:
                voted = examples.voted[rows[batch]]
                X = np.column_stack([X, voted])
                used[batch] = self.regressor_.inplace_predict(X, base_margin=voted)
        table = pd.DataFrame(chances, examples.jobs.index[rows]).add_prefix("p")
        table["predicted_class"] = chances.argmax(1)
        if with_runtime:
            table["likeliest_runtime"] = examples.requested[rows] * np.exp(used.clip(max=0))
        return table


def _min_max_loss(predicted: np.ndarray, truth: DMatrix) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and weights that climb min/max accuracy, by reweighted least squares.

    On a log scale, min/max accuracy is exp(-|miss|).
    """
    miss = predicted - truth.get_label()
    weight = np.exp(-np.abs(miss)) / np.maximum(np.abs(miss), 0.5)
    return weight * miss, weight
