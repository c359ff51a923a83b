"""What a reader's own estimates do to the queue, beside the built-in ones, on any logs."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
from scipy.stats import gmean

from dcoral.common.checks import check_choice
from dcoral.logs.table import capped_runtime
from dcoral.scheduler.comparison import ratio, repeated
from dcoral.scheduler.estimates import forecast
from dcoral.scoring.estimates import Estimates, interval_table, with_mean
from dcoral.scoring.given import check_names
from dcoral.scoring.several_logs import Logs, over_logs

NETWORK, TRUTH = "history network", "true runtime"
# For each use, the built-in methods as `replay` names them. The first is the usual baseline.
BUILT_IN: dict[str, dict] = {
    "head_start": {"no head start": None, "request": "request", "rule": "rule", NETWORK: "model"},
    "estimate": {"request": "request", "last two": "last-two", NETWORK: "model"},
}


def replay_ratios(
    jobs: Logs,
    estimates: Mapping[str, Any],
    *,
    use: str = "head_start",
    baseline: str | None = None,
    procs: int | Mapping[str, int] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Replay logs with your runtime estimates, and with the built-in ones under the same policy.

    Each is replayed 2 to 15 times, with the machine and the runtimes changed by up to 2%.

    Parameters
    ----------
    jobs : DataFrame, or a dict of them by name
        One log, or several.
    estimates : dict
        By name, seconds for every finished job, as a Series or array. For several logs, each is a
        dict by log.
    use : "head_start" or "estimate"
        The argument of `replay` that gets them. Head starts move jobs that look short up the
        queue; the rivals are none, the request and the rule. Estimates are what backfilling plans
        with; the rivals are the request and the mean of the user's last two runtimes. Both also
        have the history network, and the true runtime, which no scheduler knows. The rule and
        the last two read the simulated past, as they would in a scheduler.
    baseline : str
        The method to divide by, which may be one of yours; by default the first rival above.
    procs : int, or a dict by log
        The machine's size; by default as in `replay`.
    **settings
        Further arguments of `replay`, the same for every method, such as ``backfill="shortest"``.

    Returns
    -------
    DataFrame
        A row per method, or per (log, method) with the logs' geometric "mean" last.
        `slowdown_ratio` is the mean bounded slowdown over the baseline's, and `wait_ratio` the
        mean wait over the baseline's, so below 1 is better. Each has a paired 95% interval over
        weeks and repeats, as `wait_ratio_ci_low` and `wait_ratio_ci_high`. Under three days
        give NaN.
    """
    check_choice("use", use, BUILT_IN)
    baseline = baseline or next(iter(BUILT_IN[use]))
    check_names(estimates, [*BUILT_IN[use], TRUTH], baseline)
    settings.setdefault("guard", False)  # or `replay` would guard the network alone
    work: Callable = partial(_ratios, use=use, baseline=baseline, **settings)
    if isinstance(jobs, pd.DataFrame):
        return interval_table(work(jobs, estimates, procs=procs))
    return with_mean(over_logs(work, jobs, estimates, procs=procs), interval_table, gmean)


def _ratios(
    jobs: pd.DataFrame, estimates: Mapping, use: str, baseline: str, **settings: Any
) -> Estimates:
    if settings.get("predictions") is None:
        settings["predictions"] = forecast(jobs)
    # The log's runtimes, and not each repeat's: those are what a perfect estimate would give.
    methods = {**BUILT_IN[use], TRUTH: capped_runtime(jobs), **estimates}
    policies = {
        method: {"head_start_hours": None} if seconds is None else {use: seconds}
        for method, seconds in methods.items()
    }
    replayed = repeated(jobs, policies, **settings)
    return {
        (method, f"{column}_ratio"): ratio(repeats, replayed[baseline], column)
        for method, repeats in replayed.items()
        for column in ("slowdown", "wait")
    }
