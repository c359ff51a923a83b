"""Why a model fails between one source and one target. All of it reads the target's classes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict

from dcoral.common.units import DAY
from dcoral.features.paper import PBS_CATEGORIES, PBS_NUMBERS
from dcoral.models import protocol
from dcoral.models.neural import FF
from dcoral.models.transforms import Scaler
from dcoral.study.engine.domains import Domain, class_shares
from dcoral.study.engine.overlap import check_pair

SOURCE_JOBS, TARGET_JOBS = 20_000, 5_000
LEAST_SHARED = 0.01  # of the jobs; below it, accuracies on the shared inputs are mostly noise


class Diagnosis(NamedTuple):
    fields: pd.Series
    harm: pd.Series
    drop: pd.Series

    def __repr__(self) -> str:
        parts = self.fields, self.harm.head().round(3), self.drop.round(3)
        return "\n\n".join(
            f"{part.name}\n{part.to_string() if len(part) else 'none'}" for part in parts
        )


def diagnose(source: Domain, target: Domain, model: Any = None) -> Diagnosis:
    """Say why a model that learns at one site does worse at another.

    It reads the target's classes, so it is a diagnosis and not a method.

    Parameters
    ----------
    source, target : Domain
        With the same features, as from `Experiment.domains`.
    model : estimator, optional
        An unfitted classifier, as for `grid`; by default ``dcoral.FF()``.

    Returns
    -------
    fields : pandas.Series
        Each field that only one of the logs records, with that log's name.
    harm : pandas.Series
        By feature, worst first: the accuracy that the target gains when that one feature is given
        its distribution at the source, rank for rank.
    drop : pandas.Series
        The accuracy on held-out days of the ``source`` and on the ``target``, and the two parts of
        their difference. Both are reweighted to the inputs that they have in common, which are
        the share ``shared`` of their jobs. The drop that is left there is ``the rest``: the same
        inputs have other classes. All else is the ``features' shift``, as is the whole drop if
        under 1% is shared.

    References
    ----------
    Cai, Namkoong and Yadlowsky, "Diagnosing model performance under distribution shift", 2023.
    """
    if not (isinstance(source, Domain) and isinstance(target, Domain)):
        raise ValueError('diagnose takes two domains, such as Experiment().domain("KTH")')
    if protocol.reads_jobs(model):
        raise ValueError("diagnose weighs features, which the history network does not read")
    if protocol.predicts_seconds(model):
        raise ValueError("diagnose takes a classifier, and this is a regressor")
    check_pair(source, target)
    target = replace(target, X=target.X[source.X.columns]).sample(TARGET_JOBS)
    for domain in source, target:
        if len(set(_days(domain))) < 3:
            raise ValueError(f"{domain.name} needs jobs on three days, so some can be held out")
    is_held = pd.factorize(_days(source))[0] % 3 == 2  # whole days: one day's jobs are near copies
    learnt = source.take(np.flatnonzero(~is_held)).sample(SOURCE_JOBS)
    held = source.take(np.flatnonzero(is_held)).sample(TARGET_JOBS)
    model = protocol.fresh_copy(FF() if model is None else model)
    protocol.with_edges(model, source.edges)
    predict = protocol.fit(model, learnt.X, learnt.y, target.X)
    on_source = predict(held.X) == held.y
    on_target = predict(target.X) == target.y
    harm = {}
    for name in target.X:
        repaired = target.X.copy()
        ranks = (repaired[name].rank() - 0.5) / len(repaired)
        repaired[name] = np.quantile(learnt.X[name], ranks, method="nearest")
        harm[name] = np.mean(predict(repaired) == target.y) - on_target.mean()
    won = pd.Series(harm, name="accuracy won back by repairing a feature")
    drop = _split(held, target, on_source, on_target)
    return Diagnosis(_unmatched_fields(source, target), won.sort_values(ascending=False), drop)


def _days(domain: Domain) -> np.ndarray:
    return domain.facts["clock"].to_numpy() // DAY


def _unmatched_fields(source: Domain, target: Domain) -> pd.Series:
    fields = [*PBS_NUMBERS, *PBS_CATEGORIES]
    ours, theirs = (half.jobs.reindex(columns=fields).notna().any() for half in (source, target))
    recorded_by = ours.map({True: source.name, False: target.name})
    return recorded_by[ours != theirs].rename("fields that only one log records")


def _split(
    source: Domain, target: Domain, on_source: np.ndarray, on_target: np.ndarray
) -> pd.Series:
    is_target = np.repeat([False, True], [len(source.X), len(target.X)])
    days = np.concatenate([_days(source), _days(target)])
    critic = HistGradientBoostingClassifier(max_depth=3, class_weight="balanced", random_state=0)
    X = np.vstack([source.X, target.X])
    folds = GroupKFold(3).split(X, groups=days)
    chances = cross_val_predict(critic, X, is_target, cv=folds, method="predict_proba")
    # A job is among the shared inputs as far as it could pass for one of the other log's.
    like_source, like_target = chances.T
    source_weights, target_weights = like_target[~is_target], like_source[is_target]
    shared = min(source_weights.mean() + target_weights.mean(), 1)
    rest = np.average(on_source, weights=source_weights) - np.average(
        on_target, weights=target_weights
    )
    rest = rest if shared >= LEAST_SHARED else 0.0
    drop = on_source.mean() - on_target.mean()
    parts = {
        "source": on_source.mean(),
        "target": on_target.mean(),
        "features' shift": drop - rest,
        "the rest": rest,
        "shared": shared,
    }
    return pd.Series(parts, name="the drop in accuracy")


def shift_sizes(source: Domain, target: Domain) -> dict[str, float]:
    """Measure how a target differs from its source, with one measure for each kind of made shift.

    The features are first scaled as the networks scale them. The last two measures read the
    target's classes, so they are a diagnosis and not a method.

    Parameters
    ----------
    source, target : Domain
        With the same features.

    Returns
    -------
    dict
        - "spread": the largest standard deviation of a target's feature, over the source's.
        - "mean": the largest move of a feature's mean, in the source's standard deviations.
        - "correlation": the largest change in a feature's correlation with the class.
        - "class shares": the share of the target's jobs that would have to change class, for its
          class shares to be the source's.
    """
    scaler = Scaler().fit(source.X)
    xs, xt = (pd.DataFrame(scaler.transform(half.X)) for half in (source, target))
    with np.errstate(invalid="ignore"):  # a constant feature has no correlation
        change = xs.corrwith(pd.Series(source.y)) - xt.corrwith(pd.Series(target.y))
    shares = class_shares([source]) - class_shares([target])
    return {
        "spread": xt.std(ddof=0).max(),
        "mean": xt.mean().abs().max(),
        "correlation": change.abs().max(),
        "class shares": np.abs(shares).sum() / 2,
    }
