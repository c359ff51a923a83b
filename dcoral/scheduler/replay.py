"""`replay`: a log's jobs through a backfilling scheduler, under a choice of policy."""

import warnings
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.checks import check_choice, check_count
from dcoral.common.units import HOUR, MINUTE
from dcoral.features.timeline import group_codes
from dcoral.logs import LogWarning
from dcoral.logs.table import aligned, capped_runtime, check_jobs, finished
from dcoral.scheduler import head_starts, machine
from dcoral.scheduler.choices import BACKFILLS, CORRECTIONS, HEAD_STARTS
from dcoral.scheduler.estimates import ModelPolicy, planning_estimates
from dcoral.scheduler.head_starts import RAMP, REVISED, Ramp
from dcoral.scheduler.priority import FEWEST_POINTS, Priority, read_priority
from dcoral.scheduler.simulator import simulate
from dcoral.scheduler.state import Rules
from dcoral.scheduler.waiting import NEVER
from dcoral.scheduler.waits import slowdown

DEPTH = 500  # under a weighted priority, the jobs in view; Slurm's bf_max_job_test
TIMES = r"^(submit|eligible|start|requested|(predicted_)?runtime|soft_walltime|q\d\d?)$"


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
    """The schedule that a log's finished jobs would have had under a scheduling policy.

    There is one queue and one pool of processors. Runtimes are cut at the request, and only the
    request ends a job.

    Parameters
    ----------
    jobs : DataFrame
        As `read_log` returns it.
    estimate : "request", "actual", "last-two", "model", "soft-walltime", or seconds for each job
        What backfilling plans with. "last-two" is the mean of the user's last two simulated
        runtimes, and "last-two-recorded" of the log's. The model always reads the log's past, and
        is never a network that was trained on this site.
    backfill : "fcfs" or "shortest"
        The order in which backfilling tries jobs: the queue's, or the shortest estimate first.
    correction : "request", "steps", "pbs" or "slurm"
        How an outlived estimate is raised: to the request; by 1, 5, 15, 30 min, 1, 2, 5, 10, 20,
        50 and 100 h in turn; by its own length each time; or by half of the time left to the
        request. The default is "request", or for "soft-walltime" the rule of the log's own
        scheduler (PBS, unless the log is Slurm's).
    procs : int
        The machine's size; by default the log's header gives it, or else its peak use. Wider jobs
        are left out and counted.
    predictions : DataFrame, or seconds for each job
        What "model" means: the result of ``dcoral.predict(jobs)``, or your own `predicted_runtime`.
    policy : ModelPolicy
        The model's quantile, and the guard's settings. Its `plan` holds only under the correction
        "request".
    guard : bool
        Count on a started job's whole request, and on requests alone once the head of the queue is
        overdue. By default only "model" is guarded.
    head_start : "none", "request", "rule", "model", "actual", or seconds for each job
        The estimate of runtime by which short jobs are moved up the queue. The rule reads the
        simulated past, and when a job ends it revises the ten oldest waiting jobs of the same user
        and request. "rule-unrevised" reads that past once, and "rule-recorded" the log's once.
    head_start_hours : float
        The longest head start. By default it is 48 times the log's mean wait, from 1 to 168 h; or
        24 h if the log has under 100 started jobs, or no waits.
    ramp : Ramp
        How an estimate becomes a share of the longest head start.
    reservations : int or "all"
        How many waiting jobs backfilling may not delay. One is EASY; Slurm's default is 500.
    held : bool
        Whether jobs take their `allocated` processors, and queue from when they were `eligible`. By
        default they do if that changes the log's processor-hours or waits by over 5%.
    usable : float
        The share of the machine that can be used. Wider jobs are cut to fit.
    priority : "age", "fair-share", or the path of a Slurm configuration
        What orders the queue, as for `dcoral.site.examine`. Fair share is Slurm's Fair Tree
        with equal shares, over accounts and then users, from no usage at the log's start. The size
        factor is a job's share of the machine. Head starts become points, and are cut, as by
        ``dcoral steer``. The scheduler sees 500 jobs, taking each user's oldest first, and those
        that arrived since priorities were calculated. A warning names the settings left out.
    resource : "procs" or "gpus"
        What widths, usage and `procs` count. Under "gpus", jobs with no GPU are left out.

    Returns
    -------
    DataFrame
        `submit`, `start`, `runtime` and `wait` in seconds, `procs`, and the bounded `slowdown`,
        indexed as `jobs` is. ``attrs`` has `machine_procs`, `too_wide` and the settings used.
    """
    if head_start is None:
        head_start = "none"
    estimate_name = estimate if isinstance(estimate, str) else "own"
    head_start_name = head_start if isinstance(head_start, str) else "own"
    if correction is None:
        own = "slurm" if from_slurm(jobs) else "pbs"
        correction = own if estimate_name == "soft-walltime" else "request"
    policy = policy or ModelPolicy()
    priority = read_priority(priority)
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
    _check_seconds(jobs=jobs, estimate=estimate, head_start=head_start, predictions=predictions)
    check_jobs(jobs, "submit", "requested", "runtime", "procs")
    if estimate_name == "last-two" or "rule" in head_start_name or priority.fair_share:
        check_jobs(jobs, "user")
    measured = machine.measured_in(jobs, resource)
    if guard is None:
        guard = estimate_name == "model"
    if held is None:
        held = machine.holding_matters(measured)
    hours = _longest_head_start(measured, head_start_name, head_start_hours, priority)
    if priority.left_out:
        message = f"{priority.name}: the replay leaves out {', '.join(priority.left_out)}"
        warnings.warn(message, LogWarning, 2)

    whole = machine.machine_size(measured, procs, held)
    rules = Rules(
        machine=max(1, round(usable * whole)),
        reservations=NEVER if reservations == "all" else min(int(reservations), NEVER),
        shortest=backfill == "shortest" and reservations != "all",  # which leaves none to try
        last_two=estimate_name == "last-two",
        correction=CORRECTIONS.index(correction),
        patience=int(min(policy.patience, NEVER)) if guard else NEVER,
        plan_by_request=bool(guard) and policy.plan == correction == "request",
        longest_head_start=float(hours * HOUR),
        ramp=Ramp(*map(float, ramp)),
        by_rule=head_start_name in ("rule", "rule-unrevised"),
        revised=REVISED if head_start_name == "rule" else 0,
        by_arrival=priority.by_arrival,
        priority=priority._replace(left_out=()),  # or each count of them would be compiled anew
        depth=DEPTH,
    )
    # Estimates come from the whole log, so that an array of them needs a row for each of its jobs.
    holding = machine.holds(jobs, resource)
    planned, rank = planning_estimates(jobs, estimate, predictions, policy.quantile)
    steered_by = _head_start_estimates(jobs, head_start, predictions, ramp)
    table = _replayable(measured, whole, held, planned[holding], steered_by[holding])
    rows = table.index.to_numpy()
    table["rank"] = table["estimate"] if rank is None else rank[holding][rows]
    table["width"] = table["width"].clip(upper=rules.machine)

    schedule = _schedule(measured, table, simulate(table, rules))
    schedule.attrs = {
        "machine_procs": rules.machine,
        "procs": whole,
        "estimate": estimate_name,
        "backfill": backfill,
        "correction": correction,
        "too_wide": int(finished(measured).sum() - len(table)),
        "guard": guard,
        "head_start": head_start_name,
        "head_start_hours": hours,
        "reservations": reservations,
        "held": held,
        "usable": usable,
        "priority": priority.name,
        "resource": measured.attrs.get("resource", "procs"),
    }
    return schedule


def from_slurm(jobs: pd.DataFrame) -> bool:
    return "sacct" in jobs.attrs.get("format", "")


def _check_seconds(**given: Any) -> None:
    """Refuse timedeltas and dates, whose ticks would pass for seconds."""
    for what, values in given.items():
        if isinstance(values, pd.DataFrame):
            values = values.filter(regex=TIMES)
        dtypes = pd.DataFrame(values).infer_objects().dtypes if np.ndim(values) else ()
        if any(dtype.kind in "mM" for dtype in dtypes):
            raise ValueError(f"{what} must hold its times as seconds, as .dt.total_seconds() gives")


def _longest_head_start(
    jobs: pd.DataFrame, head_start: str, hours: float | None, priority: Priority
) -> float:
    """The hours given, or those that suit the log; at most the maximum age, as in `steer`."""
    if head_start == "none":
        if hours is not None:
            raise ValueError(
                "head_start_hours is given, but not what sets it: add a head start, such as rule"
            )
        return 0.0
    if hours is None:
        hours = head_starts.default_hours(jobs)
    head_starts.check_hours(hours)
    if priority.by_arrival:
        return hours
    hours = min(hours, priority.max_age / HOUR)
    if hours and priority.worth(hours) < FEWEST_POINTS:
        message = (
            f"{priority.name}: PriorityWeightAge={priority.age} makes the longest head start "
            f"{priority.worth(hours):.0f} points, and `dcoral steer` needs {FEWEST_POINTS}"
        )
        warnings.warn(message, LogWarning, 3)
    return hours


def _replayable(
    jobs: pd.DataFrame, size: int, held: bool, estimate: np.ndarray, steered_by: np.ndarray
) -> pd.DataFrame:
    """The finished jobs that fit the machine, by arrival, indexed by their positions in `jobs`."""
    widths = machine.held_procs(jobs) if held else jobs["procs"].to_numpy()
    arrivals = machine.eligible_times(jobs) if held else jobs["submit"].to_numpy()
    rows = np.flatnonzero(finished(jobs) & (widths <= size))
    size_in_words = f"{size:,} {machine.unit(jobs)}"
    if not len(rows):
        raise ValueError(f"no finished job fits a machine of {size_in_words}")
    if (np.diff(jobs["submit"].to_numpy()[rows]) < 0).any():
        raise ValueError("the jobs must be in submit order, as read_log returns them")
    if too_wide := finished(jobs).sum() - len(rows):
        message = f"{too_wide:,} jobs are wider than {size_in_words} and are left out"
        warnings.warn(message, LogWarning, 3)
    for what, values in ("estimate", estimate), ("head_start", steered_by):
        if values.ndim > 1 or not (np.isfinite(values) & (values >= 0))[rows].all():
            raise ValueError(
                f"{what} must hold a finite number of seconds, 0 or more, for each job"
            )
    rows = rows[np.argsort(arrivals[rows], kind="stable")]

    def whole(values: ArrayLike) -> np.ndarray:
        return np.ceil(np.asarray(values, float)[rows]).astype(np.int64)

    origin = jobs["submit"].min()
    columns = {
        # The simulator's clock starts on the minute before the first submission.
        "arrival": whole(arrivals - origin) + int(origin % MINUTE),
        "runtime": whole(capped_runtime(jobs)),
        "requested": whole(jobs["requested"]),
        "width": whole(widths),
        "estimate": whole(estimate.clip(1, jobs["requested"].to_numpy())),
        "head_start_estimate": steered_by[rows],
        "user": group_codes(jobs, "user")[rows],
        "account": group_codes(jobs, "account")[rows],
    }
    return pd.DataFrame(columns, rows, copy=False)


def _schedule(jobs: pd.DataFrame, table: pd.DataFrame, start: np.ndarray) -> pd.DataFrame:
    """The result of `replay`, on the log's clock and in its order."""
    origin = jobs["submit"].min()
    wait = start - table["arrival"]
    columns = {
        "submit": np.ceil(jobs["submit"].to_numpy()[table.index] - origin).astype(int) + origin,
        "start": start - int(origin % MINUTE) + origin,
        "runtime": table["runtime"],
        "procs": table["width"],
        "wait": wait,
        "slowdown": slowdown(wait, table["runtime"]),
    }
    schedule = pd.DataFrame(columns).sort_index()
    return schedule.set_axis(jobs.index[schedule.index])


def _head_start_estimates(
    jobs: pd.DataFrame,
    head_start: str | ArrayLike,
    predictions: pd.DataFrame | ArrayLike | None,
    ramp: Ramp,
) -> np.ndarray:
    """The runtime that sets each job's head start. The simulated rule begins from the request."""
    if not isinstance(head_start, str):
        return np.asarray(aligned(head_start, jobs, "head_start"), float)
    check_choice("head_start", head_start, HEAD_STARTS)
    if head_start == "actual":
        return capped_runtime(jobs)
    predictor = {"model": "model", "rule-recorded": "rule"}.get(head_start, "request")
    return head_starts.estimates(jobs, predictor, predictions=predictions, ramp=ramp)
