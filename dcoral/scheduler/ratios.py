"""What a reader's own estimates do to the queue, beside the built-in ones, on any logs."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
from scipy.stats import gmean

from dcoral.common.checks import check_choice
from dcoral.common.resampling import TINY
from dcoral.scheduler.replay import replay
from dcoral.scheduler.waits import resampled_ratio
from dcoral.scoring.estimates import Estimate, Estimates, interval_table, with_mean
from dcoral.scoring.given import check_names
from dcoral.scoring.several_logs import Logs, over_logs

BOTH = {"history network": "model", "true runtime": "actual"}
# For each use, the built-in methods as `replay` names them. The first is the usual baseline.
BUILT_IN: dict[str, Mapping[str, str | None]] = {
    "head_start": {"no head start": None, "request": "request", "rule": "rule", **BOTH},
    "estimate": {"request": "request", "last two": "last-two", **BOTH},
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
        weeks, as `wait_ratio_ci_low` and `wait_ratio_ci_high`.
    """
    check_choice("use", use, BUILT_IN)
    baseline = baseline or next(iter(BUILT_IN[use]))
    check_names(estimates, BUILT_IN[use], baseline)
    settings.setdefault("guard", False)  # or `replay` would guard the network alone
    work: Callable = partial(_ratios, use=use, baseline=baseline, **settings)
    if isinstance(jobs, pd.DataFrame):
        return interval_table(work(jobs, estimates, procs=procs))
    return with_mean(over_logs(work, jobs, estimates, procs=procs), interval_table, gmean)


def _ratios(
    jobs: pd.DataFrame, estimates: Mapping, use: str, baseline: str, **settings: Any
) -> Estimates:
    schedules = {}
    for method, seconds in {**BUILT_IN[use], **estimates}.items():
        own = {"head_start_hours": None} if seconds is None else {use: seconds}
        schedules[method] = replay(jobs, **settings | own)
    base = schedules[baseline]
    return {
        (method, f"{column}_ratio"): Estimate(
            (schedule[column].sum() + TINY) / (base[column].sum() + TINY),
            resampled_ratio(schedule, base, column),
        )
        for method, schedule in schedules.items()
        for column in ("slowdown", "wait")
    }
