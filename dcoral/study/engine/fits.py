"""One run: fit a model on its sources, with no target label, and score it on its targets."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from dcoral.features.rules import COMMONEST
from dcoral.history.calibration import score_soft_walltime, soft_walltime
from dcoral.labels import class_counts, hit_limit
from dcoral.scoring.metrics import score, score_probabilities, score_warnings
from dcoral.study.engine.domains import Domain

Record = dict[str, Any]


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
        raise ValueError(f"{type(model).__name__} holds a model that adapts, but its fit takes no X_target to pass on")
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


def fit_and_score(model: Any, sources: list[Domain], targets: list[Domain], online: str | None = None) -> list[Record]:
    """With `online`, a second record of that name, for the model as it goes on learning from the target."""
    if not reads_jobs(model):
        X, y = pd.concat([source.X for source in sources]), np.concatenate([source.y for source in sources])
        model = fit(clone(model), X, y, targets[0].X)
        curves = getattr(model, "history_", None)
        losses = curves.tail(50).mean().add_suffix("_loss").to_dict() if isinstance(curves, pd.DataFrame) else {}
        return [_record(target, model.predict(target.X), sources) | losses for target in targets]
    if not is_trained(model):
        logs, rows = {source.name: source.jobs for source in sources}, [source.positions for source in sources]
        model = clone(model).fit(logs, targets[0].jobs, rows)
    records = []
    for target in targets:
        if hasattr(model, "has_seen") and (seen := model.has_seen(target.jobs.iloc[target.positions])):
            raise ValueError(f"a score on {target.name} would be in-sample: the network was trained on {seen[0]}")
        records.append(_forecast_record(target, model.forecast(target.jobs), sources))
        if online:
            learnt = _forecast_record(target, copy.deepcopy(model).forecast_online(target.jobs), sources)
            records.append(learnt | {"method": online, "variant": "target labels"})
    return records


def score_rule(rule: str, sources: list[Domain], targets: list[Domain]) -> list[Record]:
    return [
        _record(target, _shares(sources).argmax() if rule == COMMONEST else target.facts[rule], sources)
        for target in targets
    ]


def _shares(domains: list[Domain]) -> np.ndarray:
    return np.mean([class_counts(domain.y) / len(domain.y) for domain in domains], 0)


def _record(target: Domain, predicted: Any, sources: list[Domain]) -> Record:
    scores = score(target.y, np.broadcast_to(predicted, len(target.y)), target.facts["block"].to_numpy())
    # The total variation between the class shares, for analysis only.
    shift = {"class_shift": float(np.abs(_shares(sources) - _shares([target])).sum() / 2)} if sources else {}
    return {"target": target.name, **scores, **shift}


def _forecast_record(target: Domain, forecast: pd.DataFrame, sources: list[Domain]) -> Record:
    jobs, scored = target.jobs.iloc[target.positions], forecast.iloc[target.positions]
    record = _record(target, scored["predicted_class"], sources)
    record |= score_probabilities(target.y, scored.filter(regex=r"^p\d+$").to_numpy(float))
    if "p_limit" in forecast:
        record |= score_warnings(hit_limit(jobs), scored["p_limit"].to_numpy() >= 0.5)
        record |= score_soft_walltime(jobs, soft_walltime(target.jobs, forecast)[target.positions])
    return record
