"""The one way to call a model: `fit` with the target's unlabelled rows, and then predict.

A model adapts if its ``fit`` takes ``X_target``. Pipelines, skada and XGBoost each have a calling
convention of their own, which is translated here and nowhere else. A model with ``forecast`` reads
job tables in place of features, as `HistoryNetwork` does, and has ``trained_on_`` once trained.
"""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter

SKADA_SOURCE, SKADA_TARGET = 1, -2  # skada's default values of `sample_domain`
IN_A_PIPELINE = (
    'make the pipeline with transform_input=["X_target"], and call its fit(X, y, X_target=...) '
    "under `with sklearn.config_context(enable_metadata_routing=True)`"
)


def reads_jobs(model: Any) -> bool:
    return hasattr(model, "forecast")


def is_trained(model: Any) -> bool:
    return hasattr(model, "trained_on_")


def adapts(model: Any) -> bool:
    """Whether a model learns from the target's unlabelled rows."""
    if _is_skada(model):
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
    return copy.deepcopy(model) if _is_skada(model) else clone(model)


def prepared(model: Any, seed: int, edges: Sequence[float]) -> Any:
    """A fresh copy, with this seed in every part, and these edges.

    A backbone or loss takes the place of its name, which another process could not look up.
    """
    if is_trained(model):
        return with_edges(copy.copy(model), edges)
    settings: dict[str, Any] = {}
    for name, owner, setting, value in _settings(model):
        if setting == "random_state":
            settings[name] = seed
        elif isinstance(value, str) and setting in getattr(owner, "NAMED_PARTS", {}):
            settings[name] = owner.NAMED_PARTS[setting].get(value, value)
    return with_edges(fresh_copy(model).set_params(**settings), edges)


def with_edges(model: Any, edges: Any) -> Any:
    """Tell a model's parts the classes' edges, and return it."""
    for part in knowing_edges(model):
        part.set_params(edges=edges)
    return model


def knowing_edges(model: Any) -> list[Any]:
    """Those of our models that know the classes, and are part of this one."""
    return [
        owner
        for _, owner, setting, _ in _settings(model)
        if setting == "edges" and type(owner).__module__.startswith("dcoral.")
    ]


def _settings(model: Any) -> Iterator[tuple[str, Any, str, Any]]:
    """For each setting of a model and its parts: its full name, its owner, its name and value."""
    parameters = model.get_params()
    for name, value in parameters.items():
        path, _, setting = name.rpartition("__")
        yield name, parameters.get(path, model), setting, value


def unadapted(model: Any) -> Any:
    """The same model with its adaptation taken out, or None if it cannot be told from the rest."""
    plain = fresh_copy(model)
    losses = [name for name, _, setting, _ in _settings(plain) if setting == "alignment"]
    plain.set_params(**dict.fromkeys(losses))
    if isinstance(plain, Pipeline):
        *before, last = (getattr(step, "base_estimator", step) for step in _steps(plain))
        plain = make_pipeline(*(step for step in before if not adapts(step)), last)
    return None if adapts(plain) else plain


def fit(model: Any, X: Any, y: np.ndarray, X_target: Any = None) -> Callable[..., np.ndarray]:
    """Fit a model in place, and return the function that predicts with it."""
    if predicts_seconds(model) or not _comes_from("xgboost", model):
        return _fit(model, X, y, X_target)
    classes, codes = np.unique(y, return_inverse=True)  # XGBoost allows no gaps among the classes
    predict = _fit(model, X, codes, X_target)
    return lambda rows: classes[predict(rows).astype(int)]


def _fit(model: Any, X: Any, y: np.ndarray, X_target: Any) -> Callable[..., np.ndarray]:
    if X_target is None or not adapts(model):
        model.fit(X, y)
    elif _is_skada(model) and not has_fit_parameter(model, "X_target"):  # as a wrapper's may
        return _fit_skada(model, X, y, X_target)
    elif isinstance(model, Pipeline):  # its own fit would need each step to ask for X_target
        *before, last = _steps(model)
        for step in before:
            X = step.fit_transform(X, y, **({"X_target": X_target} if adapts(step) else {}))
            X_target = step.transform(X_target)
        _fit(last, X, y, X_target)
    else:
        model.fit(X, y, X_target=X_target)
    return model.predict


def _fit_skada(model: Any, X: Any, y: np.ndarray, X_target: Any) -> Callable[..., np.ndarray]:
    """skada takes both domains in one array, with the target's labels masked."""
    masked = np.full(len(X_target), np.nan if predicts_seconds(model) else -1)
    domains = np.repeat([SKADA_SOURCE, SKADA_TARGET], [len(X), len(X_target)])
    with config_context(enable_metadata_routing=True):
        model.fit(np.vstack([X, X_target]), np.append(y, masked), sample_domain=domains)

    return partial(_ask_skada, model.predict)


def chances(model: Any, rows: Any) -> np.ndarray:
    """The probabilities that a model, fitted by `fit`, gives to rows of its target."""
    return _ask_skada(model.predict_proba, rows) if _is_skada(model) else model.predict_proba(rows)


def _ask_skada(method: Callable[..., np.ndarray], rows: Any) -> np.ndarray:
    with config_context(enable_metadata_routing=True):
        return method(np.asarray(rows), sample_domain=np.full(len(rows), SKADA_TARGET))


def check_transformed_alike(X: Any, X_target: Any) -> None:
    """Refuse a target that a calling pipeline hands on as it came, beside a source that it changed.

    The rows cannot tell, since a target may really be that far from its source.
    """
    caller = inspect.currentframe()
    while caller := caller and caller.f_back:
        if caller.f_globals.get("__name__") == Pipeline.__module__ and "params" in caller.f_locals:
            call = caller.f_locals
            is_raw = any(X_target is given for given in call["params"].values())
            if is_raw and not call["self"].transform_input:
                settings = _settings(call["self"])
                in_place = any(name == "copy" and value is False for *_, name, value in settings)
                if in_place or X is not call["X"]:
                    raise ValueError(f"the pipeline transforms X but not X_target; {IN_A_PIPELINE}")


def _is_skada(model: Any) -> bool:
    takes_domains = (has_fit_parameter(part, "sample_domain") for part in (model, *_parts(model)))
    return _comes_from("skada", model) or any(takes_domains)


def _comes_from(library: str, model: Any) -> bool:
    return any(type(part).__module__.startswith(f"{library}.") for part in (model, *_parts(model)))


def _parts(model: Any) -> list[Any]:
    return [part for part in model.get_params().values() if hasattr(part, "fit")]


def _steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if hasattr(step, "fit")]
