"""`replay`: a log's jobs through a backfilling scheduler, under a choice of estimates, order and head starts."""

import warnings
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.checks import check_choice, check_count
from dcoral.common.units import HOUR
from dcoral.features.timeline import group_codes
from dcoral.logs import LogWarning
from dcoral.logs.table import aligned, capped_runtime, check_jobs, finished
from dcoral.scheduler import head_starts
from dcoral.scheduler.choices import BACKFILLS, CORRECTIONS, HEAD_STARTS
from dcoral.scheduler.estimates import ModelPolicy, planning_estimates
from dcoral.scheduler.head_starts import RAMP, REVISED, SHORTEST_COUNTED, Ramp
from dcoral.scheduler.machine import (
    eligible_times,
    held_procs,
    holding_matters,
    machine_size,
    measured_in,
)
from dcoral.scheduler.priority import Priority, read_priority
from dcoral.scheduler.simulator import NEVER, TICK, HeadStarts, Rules, Workload, simulate


def replay(
    jobs: pd.DataFrame,
    estimate: str | ArrayLike = "request",
    backfill: str = "fcfs",
    correction: str | None = None,
    *,
    procs: int | None = None,
    predictions: pd.DataFrame | ArrayLike | None = None,
    policy: ModelPolicy | None = None,
    guard: bool | None = None,
    head_start: str | ArrayLike | None = None,
    head_start_hours: float | None = None,
    ramp: Ramp = RAMP,
    reservations: int | str = 1,
    held: bool | None = None,
    usable: float = 1.0,
    priority: str | Path | Priority = "age",
    resource: str = "procs",
) -> pd.DataFrame:
    """The schedule that the finished jobs would have had. docs/scheduling.md gives the method.

    Parameters
    ----------
    estimate : "request", "actual", "last-two", "model", "soft-walltime", or seconds for each job
        What backfilling plans with. "last-two" reads the simulated past, and "last-two-recorded" the
        log's. The model always reads the log's, and is never a network that was trained on this site.
    backfill : "fcfs" or "shortest"
    correction : "request", "steps", "pbs" or "slurm"
        How an outlived estimate is raised: by default to the request, or for "soft-walltime" as
        the log's own scheduler would (PBS, unless the log is Slurm's).
    procs : int
        The machine's size; by default the log's header gives it, or else its peak use.
    predictions : DataFrame, or seconds for each job
        What "model" means: the result of `dcoral.predict(jobs)`, or your own `predicted_runtime`.
    policy : ModelPolicy
        The model's quantile, and the guard's settings. Its `plan` holds under the correction "request" alone.
    guard : bool
        Count on a started job's whole request, and on requests alone once the head of the queue is
        overdue. By default only "model" is guarded.
    head_start : "none", "request", "rule", "model", "actual", or each job's estimated runtime in seconds
        Move jobs that look short up the queue, by at most `head_start_hours` (by default, as suits the
        log's waits). `ramp` says how an estimate becomes a share of that. The rule reads the
        simulated past as jobs end; "rule-unrevised" reads it once, and "rule-recorded" reads the log's once.
    reservations : int or "all"
        How many waiting jobs backfilling may not delay. One is EASY.
    held : bool
        Whether jobs take their `allocated` processors, and queue from when they were `eligible`. By
        default they do if that changes the log's processor-hours or waits by over 5%.
    usable : float
        The share of the machine that can be used. Wider jobs are cut to fit.

    Returns
    -------
    DataFrame
        `submit`, `start`, `runtime` (cut at the request), `procs`, `wait` and bounded `slowdown`,
        indexed as `jobs` is. ``attrs`` has `machine_procs`, `too_wide` and the settings that were used.
    """
    jobs = measured_in(jobs, resource)
    priority = read_priority(priority)
    if not priority.by_arrival:
        raise ValueError("the replay orders the queue by age alone")
    name, lead = (given if isinstance(given, str) else "own" for given in (estimate, head_start))
    lead, policy = "none" if head_start is None else lead, policy or ModelPolicy()
    correction = correction or (own_correction(jobs) if name == "soft-walltime" else "request")
    _check_settings(backfill, correction, guard, held, ramp, reservations, usable)
    check_jobs(
        jobs,
        "submit",
        "requested",
        "runtime",
        "procs",
        *["user"] * (name == "last-two" or "rule" in lead),
    )
    guard, held = (
        name == "model" if guard is None else guard,
        holding_matters(jobs) if held is None else held,
    )
    if lead == "none" and head_start_hours is not None:
        raise ValueError(
            "the hours of head start are given, but not what sets it: add a head start, such as rule"
        )
    hours = (
        0.0
        if lead == "none"
        else head_starts.default_hours(jobs)
        if head_start_hours is None
        else head_start_hours
    )
    head_starts.check_hours(hours)

    whole = machine_size(jobs, procs, held)
    machine, origin = max(1, round(usable * whole)), jobs["submit"].min()
    widths = held_procs(jobs) if held else jobs["procs"].to_numpy()
    arrivals = eligible_times(jobs) if held else jobs["submit"].to_numpy()
    kept = _replayable(jobs, widths, whole)
    order = np.argsort(arrivals[kept], kind="stable")
    rows = kept[order]

    def seconds(values: ArrayLike) -> np.ndarray:
        return np.ceil(np.asarray(values, float)[rows]).astype(np.int64)

    guess, rank = planning_estimates(jobs, estimate, predictions, policy.quantile)
    looks = _head_start_estimates(
        jobs, "none" if head_start is None else head_start, predictions, ramp
    )
    for what, values in ("estimate", guess), ("head_start", looks):
        if values.shape != (len(jobs),) or not (np.isfinite(values) & (values >= 0))[rows].all():
            raise ValueError(
                f"{what} must hold a finite number of seconds, 0 or more, for each job"
            )
    past_the_minute = int(origin % TICK)
    arrival, requested = seconds(arrivals - origin) + past_the_minute, seconds(jobs["requested"])
    runtime, width = seconds(capped_runtime(jobs)), seconds(widths).clip(max=machine)
    guess = seconds(guess).clip(1, requested)
    rank = guess.astype(float) if rank is None else rank[rows].astype(float)
    by_rule = lead in ("rule", "rule-unrevised")
    user = group_codes(jobs.iloc[rows], "user") if by_rule or name == "last-two" else 0 * rows
    family = pd.factorize(pd.factorize(requested)[0] * len(rows) + user)[0] if by_rule else user
    rules = Rules(
        machine,
        reservations=NEVER if reservations == "all" else min(int(reservations), NEVER),
        shortest=backfill == "shortest",
        last_two=name == "last-two",
        correction=CORRECTIONS.index(correction),
        patience=int(min(policy.patience, NEVER)) if guard else NEVER,
        plan_by_request=bool(guard) and policy.plan == correction == "request",
    )
    steering = HeadStarts(
        float(hours * HOUR),
        Ramp(*map(float, ramp)),
        looks[rows],
        by_rule,
        REVISED * (lead == "rule"),
    )
    start = simulate(
        Workload(arrival, runtime, requested, width, guess, rank, user, family), rules, steering
    )

    wait = start - arrival
    columns = {
        "submit": seconds(jobs["submit"] - origin) + origin,
        "start": start - past_the_minute + origin,
        "runtime": runtime,
        "procs": width,
        "wait": wait,
        "slowdown": np.maximum(1, (wait + runtime) / np.maximum(runtime, SHORTEST_COUNTED)),
    }
    back = np.argsort(order, kind="stable")
    schedule = pd.DataFrame(
        {column: values[back] for column, values in columns.items()}, jobs.index[kept]
    )
    schedule.attrs = {
        "machine_procs": machine,
        "correction": correction,
        "too_wide": int(finished(jobs).sum() - len(kept)),
    }
    schedule.attrs |= {
        "guard": guard,
        "head_start": lead,
        "head_start_hours": hours,
        "reservations": reservations,
    }
    schedule.attrs |= {"held": held, "usable": usable, "priority": priority.name}
    schedule.attrs["resource"] = jobs.attrs.get("resource", "procs")
    return schedule


def own_correction(jobs: pd.DataFrame) -> str:
    return "slurm" if "sacct" in jobs.attrs.get("format", "") else "pbs"


def _check_settings(
    backfill: str,
    correction: str,
    guard: bool | None,
    held: bool | None,
    ramp: Ramp,
    reservations: int | str,
    usable: float,
) -> None:
    check_choice("backfill", backfill, BACKFILLS)
    check_choice("correction", correction, CORRECTIONS)
    check_choice("guard", guard, [True, False, None])
    check_choice("held", held, [True, False, None])
    if reservations != "all":
        check_count('reservations, if not "all",', reservations)
    if not (
        isinstance(ramp, Ramp) and 0 < ramp.short < ramp.long < np.inf and 0 <= ramp.trust <= 1
    ):
        raise ValueError(
            f"ramp is {ramp!r}; it must be a Ramp with 0 < short < long, and trust from 0 to 1"
        )
    if not (isinstance(usable, Real) and 0 < usable <= 2):
        raise ValueError(
            f"usable is {usable!r}; it must be a share of the machine, above 0 and at most 2"
        )


def _replayable(jobs: pd.DataFrame, widths: np.ndarray, machine: int) -> np.ndarray:
    """The positions of the finished jobs that fit the machine."""
    rows = np.flatnonzero(finished(jobs) & (widths <= machine))
    if not len(rows):
        raise ValueError(f"no finished job fits a machine of {machine:,} processors")
    if (np.diff(jobs["submit"].to_numpy()[rows]) < 0).any():
        raise ValueError("the jobs must be in submit order, as read_log returns them")
    if too_wide := finished(jobs).sum() - len(rows):
        warnings.warn(
            f"{too_wide:,} jobs are wider than {machine:,} processors and are left out",
            LogWarning,
            3,
        )
    return rows


def _head_start_estimates(
    jobs: pd.DataFrame,
    head_start: str | ArrayLike,
    predictions: pd.DataFrame | ArrayLike | None,
    ramp: Ramp,
) -> np.ndarray:
    """How long each job looks when it arrives. The simulated rule begins from the request."""
    if not isinstance(head_start, str):
        return np.asarray(aligned(head_start, jobs, "head_start"), float)
    check_choice("head_start", head_start, HEAD_STARTS)
    if head_start == "actual":
        return capped_runtime(jobs)
    predictor = {"model": "model", "rule-recorded": "rule"}.get(head_start, "request")
    return head_starts.estimates(jobs, predictor, predictions=predictions, ramp=ramp)
