"""One run: fit a model on its sources, with no target label, and score it on its targets."""

import copy
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dcoral.features.rules import COMMONEST, RULE_RUNTIMES
from dcoral.labels import error_class
from dcoral.logs import LogWarning
from dcoral.logs.table import finished
from dcoral.models import protocol
from dcoral.scoring.run_scores import score_forecast, score_run
from dcoral.study.engine.domains import Domain, class_shares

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
    model = copy.deepcopy(model)
    if protocol.reads_jobs(model):
        runs = _on_jobs(model, sources, targets, online)
    else:
        runs = _on_features(model, sources, targets)
    return [_record(target, said, predictions) | more for target, said, more in runs]


def score_rule(rule: str, sources: list[Domain], targets: list[Domain]) -> list[Record]:
    """Return a rule's record for each target; in seconds too, if the target comes with its log."""
    records = []
    for target in targets:
        classes = class_shares(sources).argmax() if rule == COMMONEST else target.facts[rule]
        predicted = {"predicted_class": np.broadcast_to(classes, len(target.y))}
        if rule in RULE_RUNTIMES and not target.jobs.empty:
            predicted["predicted_runtime"] = RULE_RUNTIMES[rule](target.jobs)[_rows(target)]
        records.append(_record(target, predicted))
    return records


def _on_features(model: Any, sources: list[Domain], targets: list[Domain]) -> Iterator[Run]:
    """A regressor learns the runtime in seconds, and its classes follow from that."""
    in_seconds = protocol.predicts_seconds(model)
    X = pd.concat(source.X for source in sources)
    y = np.concatenate([source.facts["runtime" if in_seconds else "y"] for source in sources])
    adapted_to = targets[0].X if targets[0].unlabelled is None else targets[0].unlabelled
    predict = protocol.fit(model, X, y, adapted_to[X.columns])
    losses = {}
    if isinstance(getattr(model, "history_", None), pd.DataFrame):
        losses = model.history_.tail(LAST_STEPS).mean().add_suffix("_loss").to_dict()
    for target in targets:
        answers = np.ravel(predict(target.X[X.columns]))
        predicted = {"predicted_class": answers}
        if in_seconds:
            if not np.isfinite(answers).all():
                raise ValueError(
                    f"{type(model).__name__} predicts runtimes for {target.name} "
                    "that are not finite"
                )
            seconds = answers.clip(1)
            classes = error_class(target.facts["requested"], seconds, target.edges)
            predicted = {"predicted_class": classes, "predicted_runtime": seconds}
        yield target, predicted, losses


def _on_jobs(
    model: Any, sources: list[Domain], targets: list[Domain], online: str | None
) -> Iterator[Run]:
    if not protocol.is_trained(model):
        logs = {source.name: source.jobs for source in sources}
        model.fit(logs, targets[0].jobs, list(map(_rows, sources)))
    learnt = {}  # targets that are parts of one log share one pass over it
    for target in targets:
        jobs, rows = target.jobs, _rows(target)
        if hasattr(model, "has_seen") and (seen := model.has_seen(jobs.iloc[rows])):
            raise ValueError(
                f"a score on {target.name} would be in-sample: the network was trained on {seen[0]}"
            )
        is_whole = len(rows) >= finished(jobs).sum()
        forecast = model.forecast(jobs, None if is_whole else rows)
        yield target, *score_forecast(jobs, target.facts, forecast)
        if online:
            if id(jobs) not in learnt:
                # The log may hold the source's jobs, but none of those is scored.
                with warnings.catch_warnings(action="ignore", category=LogWarning):
                    learnt[id(jobs)] = copy.deepcopy(model).forecast_online(jobs)
            predicted, more = score_forecast(jobs, target.facts, learnt[id(jobs)])
            yield target, predicted, more | {"method": online, "variant": "target labels"}


def _rows(domain: Domain) -> np.ndarray:
    return domain.facts["position"].to_numpy()


def _record(target: Domain, predicted: Predicted, keep_predictions: bool = False) -> Record:
    record = {"target": target.name, **score_run(target.facts, predicted, target.edges)}
    if keep_predictions:
        record["predictions"] = pd.DataFrame(predicted | {"index": target.X.index}).to_dict("list")
    return record
