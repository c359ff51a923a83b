"""Anyone's predictors beside the built-in ones, on the same jobs of any log."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor

from dcoral.common.checks import check_choice
from dcoral.common.resampling import interval, mean_draws, time_blocks
from dcoral.features.causality import own_outcome
from dcoral.labels import EDGES, checked_edges, error_class, label
from dcoral.logs import LogWarning
from dcoral.logs.clock import local_time
from dcoral.logs.table import aligned, capped_runtime, check_history, finished
from dcoral.scoring import given, metrics, rivals
from dcoral.scoring.rolling import Rolling, usual_features

METRICS = ["accuracy", "macro_f1", "mae", "rmse", "min_max_accuracy", "under_share"]
COMPARED = {"accuracy": 1, "mae": -1, "min_max_accuracy": 1}  # with the sign of an improvement
ON_OWN_FEATURES = "rolling XGB, your features"


def score(
    jobs: pd.DataFrame,
    predictors: Mapping[str, Any] | None = None,
    *,
    features: pd.DataFrame | Callable[[pd.DataFrame], pd.DataFrame] | None = None,
    edges: ArrayLike = EDGES,
    rows: ArrayLike | None = None,
    built_in: Sequence[str] = tuple(rivals.RIVALS),
    window: int = 10_000,
    refit_every: int = 5000,
    return_predictions: bool = False,
) -> Any:
    """A row per method, on the finished jobs for which every method has a prediction.

    Parameters
    ----------
    predictors : mapping of names to any of these
        A Series of seconds, indexed as `jobs` or by `job_id`; a DataFrame or the path of a CSV file, with
        `predicted_runtime` or `predicted_class` or both; a scikit-learn regressor or classifier; a trained network.
    features : DataFrame, or a function of `jobs` that makes one
        For those estimators, in place of `usual_features`. XGB gets them too, in a row of its own.
    rows : boolean mask
        The jobs to score. The rest still count as history.
    window, refit_every : int
        An estimator is refitted on the last `window` jobs to finish, at least once per `refit_every` of them.
    return_predictions : bool
        Also return every job's predictions, with columns such as `("mine", "predicted_runtime")`.

    Returns
    -------
    DataFrame
        `METRICS`; and for each of `COMPARED`, the best other built-in method (`_rival`), the `_lead` over it
        (positive is better), and that lead's paired 95% interval (`_low`, `_high`). `attrs` has the number of
        `jobs`, and as `faults` the ids that were missing, repeated, unknown or impossible, by predictor and kind.
    """
    check_history(jobs)
    if not isinstance(predictors, Mapping | None):
        raise ValueError('predictors need names: give them as {"mine": ...}')
    built_in = [built_in] if isinstance(built_in, str) else built_in
    predictors, rolling = (
        dict(predictors or {}),
        Rolling(jobs, checked_edges(edges), window, refit_every),
    )
    for name in built_in:
        check_choice("a built-in method", name, rivals.RIVALS)
    if taken := [name for name in predictors if name in (*built_in, ON_OWN_FEATURES)]:
        raise ValueError(f"{taken[0]!r} is the name of a built-in method; choose another")
    X = None if features is None else _feature_table(features, jobs)
    chosen = finished(jobs) & (
        True if rows is None else np.asarray(aligned(rows, jobs, "rows"), bool)
    )

    theirs, faults = {}, {}
    for name, predictor in predictors.items():
        theirs[name], faults[name] = _predictions(name, predictor, rolling, X)
        for kind, ids in faults[name].items():
            examples = ", ".join(repr(one[:40]) for one in ids[:5]) + (
                ", ..." if len(ids) > 5 else ""
            )
            warnings.warn(f"{name}: {kind}: {len(ids):,} ({examples})", LogWarning, 2)
    scored = np.logical_and.reduce(
        [chosen, *(table.notna().all(axis=1) for table in theirs.values())]
    )
    if not scored.any():
        raise ValueError(
            "no finished job has a prediction from every predictor, so there is nothing to score"
        )
    if left_out := int((chosen & ~scored).sum()):
        warnings.warn(
            f"{left_out:,} of {chosen.sum():,} jobs are left out, for every method alike",
            LogWarning,
            2,
        )

    ours = {name: rivals.RIVALS[name](rolling) for name in built_in}
    if X is not None and "rolling XGB" in ours:
        ours[ON_OWN_FEATURES] = rivals.boosted(rolling, _as_numbers(X))
    predicted = {name: _with_classes(table, rolling) for name, table in (ours | theirs).items()}
    table = _judge(
        {name: part[scored] for name, part in predicted.items()},
        jobs[scored],
        rolling.edges,
        list(ours),
    )
    table.attrs = {
        "jobs": int(scored.sum()),
        "left_out": left_out,
        "faults": {n: f for n, f in faults.items() if f},
    }
    return (table, pd.concat(predicted, axis=1)) if return_predictions else table


def _feature_table(features: Any, jobs: pd.DataFrame) -> pd.DataFrame:
    table = aligned(features(jobs) if callable(features) else features, jobs, "features")
    table = pd.DataFrame(table).set_axis(jobs.index)
    if leak := own_outcome(table, jobs):
        warnings.warn(f"{leak}, so these scores mean nothing; see check_causal", LogWarning, 3)
    return table


def _as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    """A reader's pipeline may encode text itself. For XGB, a value becomes the order of its first appearance."""
    numbers = X.apply(
        lambda column: column if column.dtype.kind in "biuf" else pd.factorize(column)[0]
    ).astype(float)
    return numbers.where(np.isfinite(numbers))


def _predictions(
    name: str, predictor: Any, rolling: Rolling, X: pd.DataFrame | None
) -> tuple[pd.DataFrame, given.Faults]:
    jobs, raised = rolling.jobs, {}
    if isinstance(predictor, str | Path):
        predictor = given.read_predictions(Path(predictor).expanduser())
        if "predicted_class" in predictor and not np.array_equal(rolling.edges, EDGES):
            warnings.warn(
                f"{name}: its classes are taken to have these edges, and not the paper's",
                LogWarning,
                3,
            )
    elif hasattr(predictor, "forecast_online"):
        if not hasattr(predictor, "trained_on_"):
            raise ValueError(f"{name} is not trained; fit it on another log first")
        predictor = rivals.network(rolling, predictor)
    elif hasattr(predictor, "__sklearn_tags__") and (
        is_regressor(predictor) or is_classifier(predictor)
    ):
        predictor = rolling.predict(name, predictor, usual_features(jobs) if X is None else X)
        # A linear model can dip below zero. To leave those jobs out would hide its worst mistakes.
        if (negative := (predictor < 0).any(axis=1)).any():
            raised = {
                "negative runtimes, scored as 1 s": jobs["job_id"][negative].astype("str").tolist()
            }
            predictor = predictor.mask(predictor < 0, 1)
    elif not isinstance(predictor, pd.Series | pd.DataFrame | np.ndarray | list):
        raise ValueError(
            f"{name} is a {type(predictor).__name__}; give seconds, a CSV file, a regressor or a classifier"
        )
    table, faults = given.match(name, predictor, jobs, rolling.edges)
    return table, faults | raised


def _with_classes(table: pd.DataFrame, rolling: Rolling) -> pd.DataFrame:
    """Seconds imply a class. They are not yet cut at the request, since more than that predicts "under"."""
    if "predicted_class" in table:
        return table
    classes = error_class(rolling.jobs["requested"], table["predicted_runtime"], rolling.edges)
    return table.assign(
        predicted_class=pd.Series(classes, table.index).where(table["predicted_runtime"].notna())
    )


def _judge(
    predicted: dict[str, pd.DataFrame],
    jobs: pd.DataFrame,
    edges: np.ndarray,
    rival_names: list[str],
) -> Any:
    classes, runtime, blocks = (
        label(jobs, edges),
        capped_runtime(jobs),
        time_blocks(local_time(jobs)),
    )
    rows, per_job = {}, {}
    for name, table in predicted.items():
        guess = table["predicted_class"].to_numpy(int)
        rows[name], per_job[name] = (
            metrics.score(classes, guess, blocks, len(edges) + 2),
            {"accuracy": guess == classes},
        )
        if "predicted_runtime" in table:
            seconds = np.minimum(
                table["predicted_runtime"].to_numpy(float), jobs["requested"].to_numpy(float)
            )
            rows[name] |= metrics.score_seconds(runtime, seconds)
            per_job[name] |= {
                "mae": np.abs(seconds - runtime),
                "min_max_accuracy": metrics.min_max(runtime, seconds),
            }
    scores = pd.DataFrame.from_dict(rows, "index").reindex(columns=METRICS)
    for metric, sign in COMPARED.items():
        leads = {}
        for name in scores[metric].dropna().index:
            if others := [other for other in rival_names if other != name]:
                rival = (sign * scores.loc[others, metric]).idxmax()
                lead = sign * (1.0 * per_job[name][metric] - per_job[rival][metric])
                leads[name] = rival, lead.mean(), *interval(mean_draws(lead, blocks))
        columns = [f"{metric}_{part}" for part in ("rival", "lead", "low", "high")]
        scores = scores.join(pd.DataFrame(leads.values(), list(leads), columns))
    return scores.rename_axis("method")
