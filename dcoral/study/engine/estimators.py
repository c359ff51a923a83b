"""The kinds of model that `grid` takes, and how each is given its target's unlabelled rows."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

SKADA_SOURCE, SKADA_TARGET = 1, -2  # skada's default values of `sample_domain`


def reads_jobs(model: Any) -> bool:
    """Whether a model takes job tables, as `HistoryNetwork` does, and not features."""
    return hasattr(model, "forecast_online")


def is_trained(model: Any) -> bool:
    return hasattr(model, "trained_on_")


def is_skada(model: Any) -> bool:
    """Whether a model, or a part of it, is told skada's `sample_domain` for each row."""
    return any(
        type(part).__module__.startswith("skada.") or has_fit_parameter(part, "sample_domain")
        for part in (model, *_parts(model))
    )


def _parts(model: Any) -> list[Any]:
    return [part for part in model.get_params().values() if hasattr(part, "fit")]


def _steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if hasattr(step, "fit")]


def adapts(model: Any) -> bool:
    """Whether a model learns from the target's unlabelled rows."""
    if is_skada(model):
        return True
    if isinstance(model, Pipeline):
        return any(map(adapts, _steps(model)))
    if getattr(model, "adapts", has_fit_parameter(model, "X_target")):
        return True
    if any(map(adapts, _parts(model))):
        raise ValueError(
            f"{type(model).__name__} holds a model that adapts, but its fit takes no X_target"
        )
    return False


def predicts_seconds(model: Any) -> bool:
    if isinstance(model, Pipeline):  # skada wraps each step, which hides that it is a regressor
        return predicts_seconds(getattr(model[-1], "base_estimator", model[-1]))
    return hasattr(model, "__sklearn_tags__") and is_regressor(model)


def fresh_copy(model: Any) -> Any:
    """`clone` would drop the settings that skada keeps outside its pipelines' parameters."""
    return copy.deepcopy(model) if is_skada(model) else clone(model)


def fit(model: Any, X: pd.DataFrame, y: np.ndarray, X_target: pd.DataFrame) -> None:
    """Fit a model in place, with the target's rows if it adapts."""
    if not adapts(model):
        model.fit(X, y)
    elif is_skada(model):  # it takes both domains in one array, with the target's labels masked
        masked = np.full(len(X_target), np.nan if predicts_seconds(model) else -1)
        domains = np.repeat([SKADA_SOURCE, SKADA_TARGET], [len(X), len(X_target)])
        model.fit(np.vstack([X, X_target]), np.append(y, masked), sample_domain=domains)
    elif isinstance(model, Pipeline):  # its own fit would hand X_target on untransformed
        *before, last = _steps(model)
        for step in before:
            X = step.fit_transform(X, y, **({"X_target": X_target} if adapts(step) else {}))
            X_target = step.transform(X_target)
        fit(last, X, y, X_target)
    else:
        model.fit(X, y, X_target=X_target)


def predict(model: Any, X_target: pd.DataFrame) -> np.ndarray:
    if is_skada(model):
        domains = np.full(len(X_target), SKADA_TARGET)
        return model.predict(X_target.to_numpy(), sample_domain=domains)
    return model.predict(X_target)
