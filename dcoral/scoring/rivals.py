"""The built-in methods. Each gives every job a `predicted_runtime`, and a `predicted_class` if it has a better one."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from dcoral.features import rules
from dcoral.labels import largest_class
from dcoral.logs.table import capped_runtime
from dcoral.scoring.rolling import Rolling, usual_features

NEIGHBOUR_FEATURES = ["requested", "procs", "last_job_runtime", "mean_last_two"]


def _table(
    rolling: Rolling, runtime: np.ndarray, classes: np.ndarray | None = None
) -> pd.DataFrame:
    table = pd.DataFrame({"predicted_runtime": runtime}, rolling.jobs.index)
    return table if classes is None else table.assign(predicted_class=classes)


def request_rule(rolling: Rolling) -> pd.DataFrame:
    """All that a request says: the user's own estimate in seconds, and the largest class that it allows."""
    requested = rolling.jobs["requested"].to_numpy(float)
    return _table(rolling, requested, largest_class(requested, rolling.edges))


def vote_rule(rolling: Rolling) -> pd.DataFrame:
    return _table(
        rolling, rules.vote_runtime(rolling.jobs), rules.vote_class(rolling.jobs, rolling.edges)
    )


def neighbours(rolling: Rolling) -> pd.DataFrame:
    X, k = np.log1p(usual_features(rolling.jobs)[NEIGHBOUR_FEATURES]), min(7, rolling.window)
    regressor = TransformedTargetRegressor(
        KNeighborsRegressor(k), func=np.log, inverse_func=np.exp, check_inverse=False
    )
    runtime = rolling.predict("rolling kNN", regressor, X, capped_runtime(rolling.jobs))
    return runtime.assign(**rolling.predict("rolling kNN", KNeighborsClassifier(k), X))


def boosted(rolling: Rolling, X: pd.DataFrame | None = None) -> pd.DataFrame:
    from xgboost import XGBClassifier, XGBRegressor

    X = (
        usual_features(rolling.jobs) if X is None else X.set_axis(range(X.shape[1]), axis=1)
    )  # it refuses some names
    settings = {
        "n_estimators": 40,
        "learning_rate": 0.15,
        "max_depth": 5,
        "max_bin": 64,
        "n_jobs": 1,
    }
    median = XGBRegressor(objective="reg:absoluteerror", **settings)
    regressor = TransformedTargetRegressor(
        median, func=np.log, inverse_func=np.exp, check_inverse=False
    )
    runtime = rolling.predict("rolling XGB", regressor, X, capped_runtime(rolling.jobs))
    return runtime.assign(**rolling.predict("rolling XGB", XGBClassifier(**settings), X))


def network(rolling: Rolling, model: object = None) -> pd.DataFrame:
    """By default, a pre-trained network that never saw this site."""
    from dcoral.history.network import HistoryNetwork

    chosen = (
        model
        if isinstance(model, HistoryNetwork)
        else HistoryNetwork.pretrained(unseen=rolling.jobs)
    )
    forecast = chosen.forecast(rolling.jobs, edges=rolling.edges)
    return _table(
        rolling, forecast["likeliest_runtime"].to_numpy(), forecast["predicted_class"].to_numpy()
    )


RIVALS: dict[str, Callable[[Rolling], pd.DataFrame]] = {
    rules.REQUEST_RULE: request_rule,
    rules.LAST_JOB_RULE: lambda rolling: _table(rolling, rules.last_job_runtime(rolling.jobs)),
    "last two": lambda rolling: _table(rolling, rules.last_two_runtime(rolling.jobs)),
    rules.VOTE_RULE: vote_rule,
    "rolling kNN": neighbours,
    "rolling XGB": boosted,
    "history network": network,
}
