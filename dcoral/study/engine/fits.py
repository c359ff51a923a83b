"""One run: fit a model on its sources, with no target label, and score it on its targets."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from dcoral.features.rules import COMMONEST, RULE_RUNTIMES
from dcoral.history.calibration import score_soft_walltime, soft_walltime
from dcoral.history.network import CHANCES
from dcoral.labels import error_class, hit_limit
from dcoral.logs.table import capped_runtime
from dcoral.scoring.metrics import (
    min_max,
    score,
    score_probabilities,
    score_seconds,
    score_warnings,
)
from dcoral.study.engine.domains import Domain

Record = dict[str, Any]
Predicted = dict[str, np.ndarray]  # `predicted_class`, and perhaps `predicted_runtime`
Run = tuple[
    Domain, Predicted, Record
]  # a target, what was predicted of it, and what else there is to record


def reads_jobs(model: Any) -> bool:
    """Whether a model takes job tables, as `HistoryNetwork` does, and not features."""
    return hasattr(model, "forecast_online")


def is_trained(model: Any) -> bool:
    return hasattr(model, "trained_on_")


def adapts(model: Any) -> bool:
    """Whether a model learns from the target's unlabelled rows: it says so, or its `fit` takes `X_target`."""
    if isinstance(model, Pipeline):
        return any(adapts(step) for _, step in model.steps if hasattr(step, "fit"))
    if getattr(model, "adapts", has_fit_parameter(model, "X_target")):
        return True
    if any(adapts(part) for part in model.get_params().values() if hasattr(part, "fit")):
        raise ValueError(
            f"{type(model).__name__} holds a model that adapts, but its fit takes no X_target to pass on"
        )
    return False


def fit(model: Any, X: Any, y: np.ndarray, X_target: Any) -> Any:
    """A pipeline is fitted step by step, since it would hand `X_target` on untransformed."""
    if not adapts(model):
        return model.fit(X, y)
    if not isinstance(model, Pipeline):
        return model.fit(X, y, X_target=X_target)
    *before, last = (step for _, step in model.steps if hasattr(step, "fit"))
    for step in before:
        X = step.fit_transform(X, y, **({"X_target": X_target} if adapts(step) else {}))
        X_target = step.transform(X_target)
    fit(last, X, y, X_target)
    return model


def fit_and_score(
    model: Any,
    sources: list[Domain],
    targets: list[Domain],
    online: str | None = None,
    predictions: bool = False,
) -> list[Record]:
    """With `online`, a second record of that name, for the model as it goes on learning from the target."""
    if len({domain.edges for domain in sources + targets}) > 1:
        raise ValueError("the sources and targets have classes with different edges")
    runs = (
        _on_jobs(model, sources, targets, online)
        if reads_jobs(model)
        else _on_features(model, sources, targets)
    )
    return [
        _record(target, predicted, sources, predictions) | more for target, predicted, more in runs
    ]


def _on_features(model: Any, sources: list[Domain], targets: list[Domain]) -> Iterator[Run]:
    """A regressor learns the runtime in seconds, and its classes follow from that."""
    X, facts = (
        pd.concat([source.X for source in sources]),
        pd.concat([source.facts for source in sources]),
    )
    in_seconds = hasattr(model, "__sklearn_tags__") and is_regressor(model)
    model = fit(clone(model), X, facts["runtime" if in_seconds else "y"].to_numpy(), targets[0].X)
    curves = getattr(model, "history_", None)
    losses = (
        curves.tail(50).mean().add_suffix("_loss").to_dict()
        if isinstance(curves, pd.DataFrame)
        else {}
    )
    for target in targets:
        answers = np.ravel(model.predict(target.X))
        predicted = {"predicted_class": answers}
        if in_seconds:
            if not np.isfinite(answers).all():
                raise ValueError(
                    f"{type(model).__name__} predicts runtimes for {target.name} that are not finite"
                )
            classes = error_class(target.facts["requested"], answers.clip(1), target.edges)
            predicted = {"predicted_class": classes, "predicted_runtime": answers.clip(1)}
        yield target, predicted, losses


def _on_jobs(
    model: Any, sources: list[Domain], targets: list[Domain], online: str | None
) -> Iterator[Run]:
    if not is_trained(model):
        logs, rows = (
            {source.name: source.jobs for source in sources},
            [source.positions for source in sources],
        )
        model = clone(model).set_params(edges=targets[0].edges).fit(logs, targets[0].jobs, rows)
    for target in targets:
        if hasattr(model, "has_seen") and (
            seen := model.has_seen(target.jobs.iloc[target.positions])
        ):
            raise ValueError(
                f"a score on {target.name} would be in-sample: the network was trained on {seen[0]}"
            )
        model = copy.copy(model).set_params(edges=target.edges)
        yield _forecast_run(target, model.forecast(target.jobs))
        if online:
            learnt = copy.deepcopy(model).forecast_online(target.jobs)
            yield _forecast_run(target, learnt, method=online, variant="target labels")


def _forecast_run(target: Domain, forecast: pd.DataFrame, **more: Any) -> Run:
    jobs, scored = target.jobs.iloc[target.positions], forecast.iloc[target.positions]
    predicted = {"predicted_class": scored["predicted_class"].to_numpy()}
    more |= score_probabilities(target.y, scored.filter(regex=CHANCES).to_numpy(float))
    if "likeliest_runtime" in forecast:
        predicted["predicted_runtime"] = scored["likeliest_runtime"].to_numpy()
    if "p_limit" in forecast:
        more |= score_warnings(hit_limit(jobs), scored["p_limit"].to_numpy() >= 0.5)
        more |= score_soft_walltime(jobs, soft_walltime(target.jobs, forecast)[target.positions])
    return target, predicted, more


def score_rule(rule: str, sources: list[Domain], targets: list[Domain]) -> list[Record]:
    """In seconds too, where the targets come with their logs."""
    records = []
    for target in targets:
        classes = _shares(sources).argmax() if rule == COMMONEST else target.facts[rule]
        predicted = {"predicted_class": np.broadcast_to(classes, len(target.y))}
        if rule in RULE_RUNTIMES and not target.jobs.empty:
            predicted["predicted_runtime"] = RULE_RUNTIMES[rule](target.jobs)[target.positions]
        records.append(_record(target, predicted, sources))
    return records


def _shares(domains: list[Domain]) -> np.ndarray:
    return np.mean(
        [np.bincount(one.y, minlength=len(one.edges) + 2) / len(one.y) for one in domains], 0
    )


def _record(
    target: Domain, predicted: Predicted, sources: list[Domain], keep_predictions: bool = False
) -> Record:
    facts, n_classes = target.facts, len(target.edges) + 2
    record = {"target": target.name} | score(
        target.y, predicted["predicted_class"], facts["block"].to_numpy(), n_classes
    )
    if sources:  # the total variation between the class shares, for analysis only
        record["class_shift"] = float(np.abs(_shares(sources) - _shares([target])).sum() / 2)
    if "predicted_runtime" in predicted:
        truth, seconds = (
            capped_runtime(facts),
            np.minimum(predicted["predicted_runtime"], facts["requested"].to_numpy()),
        )
        record |= score_seconds(truth, seconds)
        record["min_max_sums"] = (
            pd.Series(min_max(truth, seconds), facts["block"])
            .groupby(level=0)
            .sum()
            .round(2)
            .tolist()
        )
    if keep_predictions:
        record["predictions"] = {
            name: values.tolist() for name, values in (predicted | {"index": facts.index}).items()
        }
    return record
