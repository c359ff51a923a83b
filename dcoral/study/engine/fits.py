"""One run: fit a model on its sources, with no target label, and score it on its targets."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone

from dcoral.features.rules import COMMONEST, RULE_RUNTIMES
from dcoral.history.calibration import score_soft_walltime, soft_walltime
from dcoral.history.network import CHANCES
from dcoral.labels import error_class, hit_limit
from dcoral.logs.table import capped_runtime
from dcoral.scoring import metrics
from dcoral.study.engine import estimators
from dcoral.study.engine.domains import Domain

Record = dict[str, Any]
Predicted = dict[str, np.ndarray]  # `predicted_class`, and perhaps `predicted_runtime`
# A target, what was predicted of it, and what else there is to record.
Run = tuple[Domain, Predicted, Record]
LAST_STEPS = 50  # a record has each loss's mean over these


def fit_and_score(
    model: Any,
    sources: list[Domain],
    targets: list[Domain],
    online: str | None = None,
    predictions: bool = False,
) -> list[Record]:
    """Return a record per target. `online` names a second, as the model learns from that target."""
    if len({domain.edges for domain in sources + targets}) > 1:
        raise ValueError("the sources and targets have classes with different edges")
    if estimators.reads_jobs(model):
        runs = _on_jobs(model, sources, targets, online)
    else:
        runs = _on_features(estimators.fresh_copy(model), sources, targets)
    # skada needs routing. Importing it turns that on for every model, but only in that one thread.
    with config_context(enable_metadata_routing=estimators.is_skada(model)):
        return [
            _record(target, predicted, sources, predictions) | more
            for target, predicted, more in runs
        ]


def _on_features(model: Any, sources: list[Domain], targets: list[Domain]) -> Iterator[Run]:
    """A regressor learns the runtime in seconds, and its classes follow from that."""
    in_seconds = estimators.predicts_seconds(model)
    X = pd.concat(source.X for source in sources)
    y = np.concatenate([source.facts["runtime" if in_seconds else "y"] for source in sources])
    estimators.fit(model, X, y, targets[0].X)
    losses = {}
    if isinstance(getattr(model, "history_", None), pd.DataFrame):
        losses = model.history_.tail(LAST_STEPS).mean().add_suffix("_loss").to_dict()
    for target in targets:
        answers = np.ravel(estimators.predict(model, target.X))
        if not in_seconds:
            yield target, {"predicted_class": answers}, losses
        elif np.isfinite(answers).all():
            seconds = answers.clip(1)
            classes = error_class(target.facts["requested"], seconds, target.edges)
            yield target, {"predicted_class": classes, "predicted_runtime": seconds}, losses
        else:
            raise ValueError(
                f"{type(model).__name__} predicts runtimes for {target.name} that are not finite"
            )


def _on_jobs(
    model: Any, sources: list[Domain], targets: list[Domain], online: str | None
) -> Iterator[Run]:
    if not estimators.is_trained(model):
        logs = {source.name: source.jobs for source in sources}
        rows = [source.positions for source in sources]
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
    jobs = target.jobs.iloc[target.positions]
    scored = forecast.iloc[target.positions]
    predicted = {"predicted_class": scored["predicted_class"].to_numpy()}
    more |= metrics.score_probabilities(target.y, scored.filter(regex=CHANCES).to_numpy(float))
    if "likeliest_runtime" in forecast:
        predicted["predicted_runtime"] = scored["likeliest_runtime"].to_numpy()
    if "p_limit" in forecast:
        more |= metrics.score_warnings(hit_limit(jobs), scored["p_limit"].to_numpy() >= 0.5)
        more |= score_soft_walltime(jobs, soft_walltime(target.jobs, forecast)[target.positions])
    return target, predicted, more


def score_rule(rule: str, sources: list[Domain], targets: list[Domain]) -> list[Record]:
    """Return a rule's record for each target; in seconds too, if the target comes with its log."""
    records = []
    for target in targets:
        classes = _class_shares(sources).argmax() if rule == COMMONEST else target.facts[rule]
        predicted = {"predicted_class": np.broadcast_to(classes, len(target.y))}
        if rule in RULE_RUNTIMES and not target.jobs.empty:
            predicted["predicted_runtime"] = RULE_RUNTIMES[rule](target.jobs)[target.positions]
        records.append(_record(target, predicted, sources))
    return records


def _class_shares(domains: list[Domain]) -> np.ndarray:
    shares = [np.bincount(one.y, minlength=len(one.edges) + 2) / len(one.y) for one in domains]
    return np.mean(shares, 0)


def _record(
    target: Domain, predicted: Predicted, sources: list[Domain], keep_predictions: bool = False
) -> Record:
    facts = target.facts
    blocks = facts["block"].to_numpy()
    scores = metrics.score_classes(
        target.y, predicted["predicted_class"], blocks, len(target.edges) + 2
    )
    record = {"target": target.name, **scores}
    if sources:  # the total variation between the class shares, for analysis only
        record["class_shift"] = np.abs(_class_shares(sources) - _class_shares([target])).sum() / 2
    if "predicted_runtime" in predicted:
        truth = capped_runtime(facts)
        seconds = np.minimum(predicted["predicted_runtime"], facts["requested"].to_numpy())
        record |= metrics.score_seconds(truth, seconds)
        by_block = pd.Series(metrics.min_max(truth, seconds)).groupby(blocks)
        record["min_max_sums"] = by_block.sum().round(2).tolist()
    if keep_predictions:
        record["predictions"] = pd.DataFrame(predicted | {"index": facts.index}).to_dict("list")
    return record
