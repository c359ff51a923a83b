"""The built-in methods. Each returns its predictions by column, with a value for every job.

All give seconds, some a class of their own too, and two give quantiles.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from dcoral.features import rules
from dcoral.labels import largest_class
from dcoral.logs.table import capped_runtime
from dcoral.scoring.measures import CLASS, SECONDS
from dcoral.scoring.rolling import Rolling, usual_features

KNN, XGB, NETWORK = "rolling kNN", "rolling XGB", "history network"
NEIGHBOURS = 7
NEIGHBOUR_FEATURES = ["requested", "procs", "last_job_runtime", "mean_last_two"]
TREES = {"n_estimators": 40, "learning_rate": 0.15, "max_depth": 5, "max_bin": 64, "n_jobs": 1}


def request_rule(rolling: Rolling) -> dict:
    """All that a request says: the user's own estimate, and the largest class that it allows."""
    requested = rolling.jobs["requested"].to_numpy(float)
    return {SECONDS: requested, CLASS: largest_class(requested, rolling.edges)}


def vote_rule(rolling: Rolling) -> dict:
    """The vote's seconds and class, and the quantiles of its voters' runtimes."""
    jobs = rolling.jobs
    recent = np.array([runtime for runtime, _ in rules.voters(jobs)])
    recent = np.where(np.isnan(recent), rules.last_job_runtime(jobs), recent)
    # Weibull's positions, since a new job falls below the kth of n with a chance of k / (n + 1).
    quantiles = np.quantile(recent, list(rolling.levels.values()), axis=0, method="weibull")
    vote = {SECONDS: rules.vote_runtime(jobs), CLASS: rules.vote_class(jobs, rolling.edges)}
    return vote | dict(zip(rolling.levels, quantiles))


def neighbours(rolling: Rolling) -> dict:
    X = np.log1p(usual_features(rolling.jobs)[NEIGHBOUR_FEATURES])
    k = min(NEIGHBOURS, rolling.window)
    return _refitted(rolling, KNN, KNeighborsRegressor(k), KNeighborsClassifier(k), X)


def boosted(rolling: Rolling, X: pd.DataFrame | None = None) -> dict:
    """Gradient-boosted trees on `X`, by default the usual features."""
    from xgboost import XGBClassifier, XGBRegressor

    X = usual_features(rolling.jobs) if X is None else _as_numbers(X)
    median = XGBRegressor(objective="reg:absoluteerror", **TREES)
    return _refitted(rolling, XGB, median, XGBClassifier(**TREES), X)


def _as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    """A reader's features as XGBoost takes them: finite numbers, in columns without names.

    A text becomes the order of its first appearance.
    """
    numbers = X.set_axis(range(X.shape[1]), axis=1).apply(
        lambda column: (
            column.astype(float) if column.dtype.kind in "biuf" else column.factorize()[0]
        )
    )
    return numbers.where(np.isfinite(numbers))


def _refitted(
    rolling: Rolling, name: str, regressor: Any, classifier: Any, X: pd.DataFrame
) -> dict:
    """Seconds from `regressor`, which learns their logarithm, and a class from `classifier`."""
    on_log_scale = TransformedTargetRegressor(
        regressor, func=np.log, inverse_func=np.exp, check_inverse=False
    )
    runtime = capped_runtime(rolling.jobs)
    seconds = rolling.predict(name, on_log_scale, X, runtime)
    return seconds | rolling.predict(name, classifier, X, runtime)


def network(rolling: Rolling, model: Any = None) -> dict:
    """A history network's answers; by default, of a pre-trained one that never saw the site."""
    from dcoral.history.network import HistoryNetwork

    model = model or HistoryNetwork.pretrained(unseen=rolling.jobs)
    levels = list(rolling.levels.values())
    forecast = model.forecast(rolling.jobs, edges=rolling.edges, levels=levels)
    quantiles = {name: forecast[f"q{100 * level:g}"] for name, level in rolling.levels.items()}
    return {SECONDS: forecast["likeliest_runtime"], CLASS: forecast[CLASS]} | quantiles


RIVALS: dict[str, Callable] = {
    rules.REQUEST_RULE: request_rule,
    rules.LAST_JOB_RULE: lambda rolling: {SECONDS: rules.last_job_runtime(rolling.jobs)},
    "last two": lambda rolling: {SECONDS: rules.last_two_runtime(rolling.jobs)},
    rules.VOTE_RULE: vote_rule,
    KNN: neighbours,
    XGB: boosted,
    NETWORK: network,
}
