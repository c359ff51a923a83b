"""`replay`: a log's jobs through EASY backfilling, under a choice of estimate, order and correction."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.checks import check_choice, check_count
from dcoral.features.rules import last_two_runtime
from dcoral.logs import LogWarning
from dcoral.logs.table import aligned, capped_runtime, check_jobs, finished
from dcoral.scheduler.choices import BACKFILLS, CORRECTIONS, ESTIMATES
from dcoral.scheduler.simulator import NEVER, Rules, Workload, simulate

SHORTEST_COUNTED = 10  # seconds: the bound in "bounded slowdown"


class ModelPolicy(NamedTuple):
    """How a forecast steers the scheduler. The defaults are the best of the `policy` study."""

    quantile: str = "q40"  # the estimate
    patience: float = 0  # seconds that the head may be overdue before only requests count
    plan: str = "request"  # how long a job is expected to run once started: its "request" or its "estimate"


def replay(
    jobs: pd.DataFrame,
    estimate: str | ArrayLike = "request",
    backfill: str = "fcfs",
    correction: str | None = None,
    *,
    procs: int | None = None,
    predictions: pd.DataFrame | None = None,
    policy: ModelPolicy | None = None,
) -> pd.DataFrame:
    """The schedule that the finished jobs would have had.

    Parameters
    ----------
    estimate : "request", "actual", "last-two", "model", "soft-walltime", or seconds for each job
        "last-two" reads the simulated past, and "last-two-recorded" the log's. The model always
        reads the log's, and is never a network that was trained on this site.
    backfill : "fcfs" or "shortest"
    correction : "request", "steps", "pbs" or "slurm"
        How an outlived estimate is raised: by default to the request, or for "soft-walltime" as
        the log's own scheduler would (PBS, unless the log is Slurm's).
    procs : int
        The machine's size; by default the log's header gives it, or else its peak use.
    predictions : DataFrame
        From `dcoral.predict(jobs)`, to save computing them again or to try another model.
    policy : ModelPolicy
        How "model" steers. Its `plan` holds unless another correction than "request" is asked for.

    Returns
    -------
    DataFrame
        `submit`, `start`, `runtime` (cut at the request), `procs`, `wait` and bounded
        `slowdown`, indexed as `jobs` is. ``attrs`` has `machine_procs`, `correction` and `too_wide`.
    """
    name = estimate if isinstance(estimate, str) else None
    if name is not None:
        check_choice("estimate", name, ESTIMATES)
    check_choice("backfill", backfill, BACKFILLS)
    correction = correction or (own_correction(jobs) if name == "soft-walltime" else "request")
    check_choice("correction", correction, CORRECTIONS)
    check_jobs(jobs, "submit", "requested", "runtime", "procs")
    machine, policy = machine_size(jobs, procs), policy or ModelPolicy()
    rows = finished(jobs) & (jobs["procs"].to_numpy() <= machine)
    if not rows.any():
        raise ValueError(f"no finished job fits a machine of {machine:,} processors")
    if too_wide := int(finished(jobs).sum() - rows.sum()):
        warnings.warn(f"{too_wide:,} jobs are wider than {machine:,} processors and are left out", LogWarning, 2)

    def seconds(values: ArrayLike) -> np.ndarray:
        return np.ceil(np.asarray(values, float)[rows]).astype(np.int64)

    submit, requested = seconds(jobs["submit"] - jobs["submit"].min()), seconds(jobs["requested"])
    if (np.diff(submit) < 0).any():
        raise ValueError("the jobs must be in submit order, as read_log returns them")
    runtime, width = seconds(capped_runtime(jobs)), seconds(jobs["procs"])
    guess, rank = _estimates(jobs, estimate, predictions, policy)
    if guess.shape != rows.shape or not (np.isfinite(guess) & (guess >= 0))[rows].all():
        raise ValueError("estimate must hold a finite number of seconds, 0 or more, for each job")
    guess = seconds(guess).clip(1, requested)
    rank = guess.astype(float) if rank is None else rank[rows]
    users = pd.factorize(jobs["user"][rows])[0] if name == "last-two" else np.empty(0, np.int64)
    rules = Rules(
        machine,
        shortest=backfill == "shortest",
        correction=CORRECTIONS.index(correction),
        patience=int(min(policy.patience, NEVER)) if name == "model" else NEVER,
        plan_by_request=name == "model" and policy.plan == correction == "request",
    )
    start = simulate(Workload(submit, runtime, requested, width, guess, rank, users), rules)
    wait, origin = start - submit, jobs["submit"].min()
    slowdown = np.maximum(1, (wait + runtime) / np.maximum(runtime, SHORTEST_COUNTED))
    columns = {"submit": submit + origin, "start": start + origin, "runtime": runtime, "procs": width}
    schedule = pd.DataFrame(columns | {"wait": wait, "slowdown": slowdown}, jobs.index[rows])
    schedule.attrs = {"machine_procs": machine, "correction": correction, "too_wide": too_wide}
    return schedule


def _estimates(
    jobs: pd.DataFrame, estimate: str | ArrayLike, predictions: pd.DataFrame | None, policy: ModelPolicy
) -> tuple[np.ndarray, np.ndarray | None]:
    """Estimates in seconds, and the order of backfilling if it is not theirs."""
    if not isinstance(estimate, str):
        return np.asarray(aligned(estimate, jobs, "estimate"), float), None
    if estimate == "last-two-recorded":
        return last_two_runtime(jobs), None
    if estimate not in ("model", "soft-walltime"):
        return jobs["runtime" if estimate == "actual" else "requested"].to_numpy(float), None

    from dcoral.history.layers import LEVELS
    from dcoral.history.network import QUANTILES, HistoryNetwork
    from dcoral.history.predict import predict

    if predictions is None:
        predictions = predict(jobs, HistoryNetwork.pretrained(unseen=jobs))
    predictions = aligned(predictions, jobs, "predictions")
    if estimate == "soft-walltime":
        return predictions["soft_walltime"].to_numpy(float), None
    # A second of waiting adds 1 / runtime to a job's slowdown, so those with the most of that per second of
    # machine time go first.
    shares = np.diff([0, *np.convolve(LEVELS, [0.5, 0.5], "valid"), 1])
    urgency = sum(share / predictions[name].to_numpy().clip(SHORTEST_COUNTED) for share, name in zip(shares, QUANTILES))
    mean = sum(share * predictions[name].to_numpy() for share, name in zip(shares, QUANTILES))
    return predictions[policy.quantile].to_numpy(float), mean / urgency


def own_correction(jobs: pd.DataFrame) -> str:
    return "slurm" if "sacct" in jobs.attrs.get("format", "") else "pbs"


def machine_size(jobs: pd.DataFrame, procs: int | None = None) -> int:
    if procs is not None:
        check_count("procs", procs)
        return int(procs)
    if jobs.attrs.get("machine_procs"):
        return jobs.attrs["machine_procs"]
    check_jobs(jobs, "start", "runtime", "procs")
    started = jobs[jobs["start"].notna()]
    changes = np.concatenate([-started["procs"], started["procs"]])  # ends before starts, within a second
    times = np.concatenate([started["start"] + started["runtime"], started["start"]])
    peak = int(np.cumsum(changes[np.argsort(times, kind="stable")]).max(initial=1))
    message = f"the log does not give the machine's size, so its peak use of {peak:,} processors stands in; see --procs"
    warnings.warn(message, LogWarning, 2)
    return peak
