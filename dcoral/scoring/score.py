"""Anyone's predictors beside the built-in ones, on the same jobs of any logs."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.checks import check_choice, check_count
from dcoral.common.resampling import mean_draws, time_blocks
from dcoral.features.causality import check_causal, feature_table
from dcoral.labels import EDGES, checked_edges, edges_as_text, error_class
from dcoral.logs import LogWarning
from dcoral.logs.clock import local_time
from dcoral.logs.table import check_history
from dcoral.scoring import given, rivals
from dcoral.scoring.estimates import MEAN, Estimate, Estimates, with_mean
from dcoral.scoring.leads import score_table
from dcoral.scoring.measures import CLASS, SECONDS, finished_among, per_job, quantile_levels
from dcoral.scoring.rolling import Rolling, seeds
from dcoral.scoring.several_logs import Logs, over_logs

ON_OWN_FEATURES = f"{rivals.XGB}, your features"
USUAL_LEVELS = {"q10": 0.1, "q50": 0.5, "q90": 0.9}


def score(
    jobs: Logs,
    predictors: Mapping[str, Any] | None = None,
    *,
    features: pd.DataFrame | Callable[[pd.DataFrame], pd.DataFrame] | None = None,
    check: bool = True,
    edges: ArrayLike = EDGES,
    rows: ArrayLike | None = None,
    built_in: Sequence[str] = tuple(rivals.RIVALS),
    baseline: str | None = None,
    window: int = 10_000,
    refit_every: int = 5000,
    return_predictions: bool = False,
) -> Any:
    """Score predictors beside the built-in methods, on the finished jobs that all have predicted.

    Parameters
    ----------
    jobs : DataFrame, or a dict of them by name
        One log, or several. For several, give whatever differs between them (predictions,
        a table of `features`, `rows`) as a dict by log.
    predictors : dict
        By name, any of these:

        - a Series or array of seconds. An array goes by position, and so does a Series made from
          one. Any other Series goes by the jobs' index, or by id if its index is named `job_id`.
          Whole numbers that fit both are read as the index, with a warning. Too few rows that are
          numbered from 0 are refused, since they could be any of the jobs.
        - a DataFrame, or the path of a CSV file with `job_id`. Its columns are any of
          `predicted_runtime` (seconds), `predicted_class` (a number or a name), and quantiles in
          seconds, such as `q10` or `q97.5`. Without `predicted_runtime`, `q50` stands for it.
        - a scikit-learn regressor, which learns the runtime in seconds, or a classifier, which
          learns the class. A negative runtime is scored as 1 s, with a warning.
          A `FrozenEstimator` is scored as it is, so train it on other jobs.
        - a `HistoryNetwork` that was trained on other jobs.

        A job whose prediction is missing, repeated, negative or not a number is left out for
        every method. A warning counts each kind, and unknown ids too.
    features : DataFrame, or a function of the job table that makes one
        What your estimators learn from; by default `usual_features`. XGB gets them too, in the
        row "rolling XGB, your features", which tells their credit from your model's.
    check : bool
        Whether to run `check_causal` on `features`, and refuse a leak. A table cannot be checked,
        and so needs False.
    edges : sequence of float
        The classes' upper ends in seconds, as in `label`. Classes that you give must have them.
    rows : array of bool
        The jobs to score. The others still count as history.
    built_in : sequence of str
        Which of the methods under Notes to run; by default all.
    baseline : str
        The method that every lead is taken over, which may be one of yours. By default it is the
        best other built-in method, for each log and metric.
    window, refit_every : int
        An estimator is refitted on the last `window` jobs to finish, whenever the finished jobs
        have grown by a quarter, but by at least 100 and at most `refit_every`. Until 100 have
        finished, the last-job rule answers for it.
    return_predictions : bool
        Also return every job's predictions.

    Returns
    -------
    scores : DataFrame
        A row per method. For several logs the rows are (log, method), and the log "mean", in which
        each log counts once, comes last. The metrics are:

        - `accuracy`, `macro_f1`: of the method's own class if it gave one (`own_class`), or else
          of the class that its seconds imply. Seconds beyond the request imply "under".
        - `accuracy_from_seconds`, `macro_f1_from_seconds`: always of the latter.
        - `mae`, `rmse`: in seconds, against min(runtime, request), with predictions cut at the
          request, as for all that follow.
        - `min_max_accuracy`: the mean of min(predicted, true) / max(predicted, true).
        - `under_share`: the share predicted too short.
        - `pinball`: the pinball loss in seconds, averaged over the jobs and the quantiles.
          Those are yours, which must be the same for all your predictors, or else q10, q50 and q90.
        - `coverage`: the share of jobs from the lowest quantile to the highest, inclusive.

        `mae_ci_low` and `mae_ci_high` are the 95% interval of `mae`, and so on for each metric.
        `mae_lead` is the lead over the method `mae_rival`, positive if better, and `mae_low` and
        `mae_high` are the lead's paired interval. `jobs` counts the jobs that were scored, and
        `left_out` those that lacked a prediction; the mean has the logs' totals. `attrs` has these
        two, and as `faults` the ids by predictor and kind; for several logs, under each.
    predictions : DataFrame, or a dict of them by log
        With `return_predictions`: a row per job, and columns such as
        ``("mine", "predicted_runtime")``. Each method has those that it gave, and a
        `predicted_class` that its seconds imply if it gave none.

    Notes
    -----
    A lead compares like with like: own classes with own classes if both methods gave one, and
    otherwise the classes that their seconds imply. So a classifier has no lead over a regressor.
    The request rule's class is a rival in both ways, since it is what "one second" implies.

    Intervals resample blocks of time: weeks, or days in a log under eight weeks. With under three
    blocks there is no interval, and its ends are missing. If one of your estimators has a
    `random_state`, they cover the luck of its training too: each refit takes the next seed, and
    the blocks that begin under one refit count as one. The mean's interval holds for these logs,
    and says nothing of other sites.

    ===============  ====================================  ========================================
    built-in method  own class                             seconds
    ===============  ====================================  ========================================
    request rule     the largest that the request allows   the request
    last-job rule    none                                  `last_job_runtime`
    last two         none                                  the mean of the user's last two
    vote rule        a vote of the user's similar jobs     the voter's nearest to the other voters'
    rolling kNN      a vote of 7 neighbours by request,    their geometric mean
                     width and recent runtimes
    rolling XGB      40 rounds on `usual_features`         the median, on a log scale
    history network  pre-trained without this site         `likeliest_runtime`
    ===============  ====================================  ========================================

    Only the last-job rule's seconds can pass the request, and so imply "under". The network gives
    quantiles, and so does the vote rule: those of its voters' runtimes, with the last-job rule's
    answer for any voter that is lacking.
    """
    predictors = {} if predictors is None else predictors
    built_in = [built_in] if isinstance(built_in, str) else list(built_in)
    for name in built_in:
        check_choice("a built-in method", name, rivals.RIVALS)
    if features is not None and rivals.XGB in built_in:
        built_in.append(ON_OWN_FEATURES)
    check_count("window", window)
    check_count("refit_every", refit_every)
    given.check_names(predictors, built_in, baseline)
    work = partial(
        _score_log,
        check=check,
        built_in=built_in,
        edges=checked_edges(edges),
        window=window,
        refit_every=refit_every,
    )
    tabulate = partial(score_table, rivals=built_in if baseline is None else [baseline])
    if isinstance(jobs, pd.DataFrame):
        estimates, predictions, counts = work(jobs, predictors, features, rows)
        scores = tabulate(estimates).assign(jobs=counts["jobs"], left_out=counts["left_out"])
    else:
        results = over_logs(work, jobs, predictors, features=features, rows=rows)
        by_log, predictions, counts = (dict(zip(results, part)) for part in zip(*results.values()))
        totals = pd.DataFrame(counts.values(), list(counts), ["jobs", "left_out"])
        totals.loc[MEAN] = totals.sum()
        scores = with_mean(by_log, tabulate).join(totals, on="log")
    scores.attrs = counts
    return (scores, predictions) if return_predictions else scores


def _score_log(
    jobs: pd.DataFrame,
    predictors: Mapping,
    features: Any,
    rows: Any,
    check: bool,
    built_in: list[str],
    edges: np.ndarray,
    **refits: int,
) -> tuple[Estimates, Any, dict]:
    """One log's estimates, its predictions, and the counts for `attrs`."""
    check_history(jobs)
    chosen = finished_among(jobs, rows)
    if not chosen.any():
        raise ValueError("nothing to score: there is no finished job among these rows")
    if check and features is not None:
        if not callable(features):
            raise ValueError(
                "a table of features cannot be checked for leaks; give the function that makes "
                "it, or check=False if you know that it uses nothing from after a job's submission"
            )
        check_causal(features, jobs)
    X = None if features is None else feature_table(features, jobs)
    predictors = {name: given.opened(one) for name, one in predictors.items()}
    rolling = Rolling(jobs, edges, _common_levels(predictors), **refits)

    theirs = {}
    faults = {}
    scored = chosen.copy()
    for name, predictor in predictors.items():
        theirs[name], found = given.predictions(name, predictor, rolling, X, chosen)
        scored &= theirs[name].notna().all(axis=1).to_numpy()
        if found:
            faults[name] = found
    if not scored.any():
        raise ValueError("nothing to score: no finished job has a prediction from every predictor")
    if left_out := int((chosen & ~scored).sum()):
        message = f"{left_out:,} of {chosen.sum():,} jobs are left out, for every method alike"
        warnings.warn(message, LogWarning, 3)

    methods = rivals.RIVALS | {ON_OWN_FEATURES: partial(rivals.boosted, X=X)}
    predicted = {
        name: pd.DataFrame(methods[name](rolling), jobs.index) for name in built_in
    } | theirs
    blocks = time_blocks(local_time(jobs[scored]))
    if any(map(seeds, predictors.values())):
        # The jobs of one fit share its luck, so the blocks that begin under one fit are joined.
        blocks = rolling.fit_numbers()[scored].groupby(blocks).transform("first").to_numpy()
    estimates = {
        (name, metric): Estimate(values.mean(), mean_draws(values, blocks))
        for name, table in predicted.items()
        for metric, values in per_job(table[scored], jobs[scored], edges).items()
    }
    for table in predicted.values():
        if SECONDS in table and CLASS not in table:
            implied = error_class(jobs["requested"], table[SECONDS], edges)
            table[CLASS] = np.where(table[SECONDS].isna(), np.nan, implied)
    counts = {"jobs": int(scored.sum()), "left_out": left_out, "faults": faults}
    predictions = pd.concat(predicted, axis=1)
    predictions.attrs["edges"] = edges_as_text(edges)
    return estimates, predictions, counts


def _common_levels(predictors: Mapping) -> dict[str, float]:
    """The quantiles of all who give any. A mean loss over other levels would not compare."""
    tables = [one for one in predictors.values() if isinstance(one, pd.DataFrame)]
    first, *others = list(filter(None, map(quantile_levels, tables))) or [USUAL_LEVELS]
    if any(levels != first for levels in others):
        raise ValueError(
            f"one predictor gives {', '.join(first)}; all must give the same quantiles"
        )
    return first
