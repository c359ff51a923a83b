"""One run against Slurm: read, plan, and print or send."""

import time
import warnings
from collections.abc import Callable, Collection
from pathlib import Path

import pandas as pd

from dcoral.common.checks import check_choice
from dcoral.common.units import HOUR, say_time
from dcoral.scheduler.head_starts import default_hours
from dcoral.site.steer import plan, slurm, state
from dcoral.site.steer.history import history
from dcoral.site.steer.scale import Scale, check_multifactor, check_settings

BATCH = 500  # updates for one scontrol: about a second of the controller's time
Say = Callable[[str], None]


def steer(
    predictor: str,
    hours: float | None,
    chosen: Collection[str] | None,
    home: Path | None,
    apply: bool,
    say: Say,
) -> None:
    config = slurm.settings()
    check_settings(config)
    scale, folder = Scale.of(config), _prepare(config, chosen, home, apply)
    with state.locked(folder):
        past = (
            history(folder, time.time())
            if predictor != "request" or hours is None
            else pd.DataFrame()
        )
        predictor = predictor if len(past) else "request"
        hours = default_hours(past[plan.within(past["queue"], chosen)]) if hours is None else hours
        if hours * HOUR > scale.max_age:
            warnings.warn(
                f"{hours:g} h is more than PriorityMaxAge, which is used instead", stacklevel=2
            )
            hours = scale.max_age / HOUR
        scale.check(hours)
        jobs = _survey(folder, scale)  # after the history, which can be slow, so that it is fresh
        waiting, passed_over = plan.head_starts(
            jobs, past, scale, predictor, hours, chosen, time.time()
        )
        changes = plan.changes(waiting)
        if refusal := plan.other_owner(jobs, chosen):
            if apply:  # the head starts already given must stay valid
                _send(
                    changes[changes["wants"] < changes["has"]],
                    plan.ledger_of(jobs),
                    folder,
                    scale,
                    say,
                )
            raise ValueError(refusal)
        if reach := scale.reach(hours, waiting):
            warnings.warn(reach, stacklevel=2)
        if apply:
            _send(changes, plan.ledger_of(jobs), folder, scale, say)
        elif len(changes):
            say(_describe(changes, scale, "would set"))
    without = "".join(f"; {count:,} {reason}" for reason, count in passed_over.items())
    say(
        f"{_stamp() if apply else 'dry run:'} {len(changes):,} updates {'sent' if apply else 'to send with --apply'}. "
        f"Head starts of up to {hours:g} h ({scale.worth(hours):,.0f} points) by the {predictor}, from {len(past):,} "
        f"finished jobs. {jobs['tasks'][jobs['status'] == 'queued'].sum():,} jobs pending{without}"
    )


def undo(chosen: Collection[str] | None, home: Path | None, say: Say) -> None:
    config = slurm.settings()
    check_multifactor(config)
    scale, folder = Scale.of(config), _prepare(config, chosen, home, writes=True)
    with state.locked(folder):
        jobs = _survey(folder, scale)
        if not (folder / "given.json").exists() and (
            unseen := (jobs["site"].isna() & (jobs["has"] == 0)).sum()
        ):
            warnings.warn(
                f"{folder} has no record of head starts, and Slurm hides the site factor of {unseen:,} held, dependent "
                "or running jobs. If they may have had one, undo again when they are waiting",
                stacklevel=2,
            )
        changes = plan.changes(plan.take_back(jobs, chosen))
        _send(changes, plan.ledger_of(jobs), folder, scale, say)
    say(f"{_stamp()} {len(changes):,} head starts taken back")


def _prepare(
    config: dict[str, str], chosen: Collection[str] | None, home: Path | None, writes: bool
) -> Path:
    if not slurm.is_operator(config):
        problem = f"only a Slurm operator may set a site factor; {slurm.BECOME_OPERATOR}"
        if writes:
            raise PermissionError(problem)
        warnings.warn(f"--apply would be refused: {problem}", stacklevel=2)
    for name in chosen or ():
        check_choice("the partition", name, slurm.partitions())
    return state.folder_for(config.get("ClusterName", ""), home)


def _survey(folder: Path, scale: Scale) -> pd.DataFrame:
    return plan.survey(slurm.queue(), slurm.priorities(), state.read_ledger(folder), scale)


def _send(
    changes: pd.DataFrame, ledger: state.Ledger, folder: Path, scale: Scale, say: Say
) -> None:
    """Every job is noted before its update leaves, so that whenever the run is killed, it can be taken back."""
    queues = dict(zip(changes.index.tolist(), changes["queue"].tolist()))
    ledger |= {job: state.Given(state.UNSURE, queue) for job, queue in queues.items()}
    state.write_ledger(folder, ledger)
    complaints: list[str] = []
    for first in range(0, len(changes), BATCH):
        batch = changes.iloc[first : first + BATCH]
        points = dict(zip(batch.index.tolist(), batch["wants"].tolist()))
        say(_describe(batch, scale, f"{_stamp()} setting"))
        complaints += (refused := slurm.set_site_factors(points))
        if not refused:
            ledger |= {job: state.Given(wants, queues[job]) for job, wants in points.items()}
    if len(changes):
        state.write_ledger(folder, {job: given for job, given in ledger.items() if given.points})
    if complaints:
        denied = "permission denied" in complaints[0] or "Invalid user id" in complaints[0]
        remedy = (
            f"only an operator may: {slurm.BECOME_OPERATOR}"
            if denied
            else "the next run tries them again"
        )
        raise slurm.SlurmError(
            f"scontrol refused {len(complaints):,} updates ({complaints[0][:200]}); {remedy}"
        )


def _describe(changes: pd.DataFrame, scale: Scale, verb: str) -> str:
    lines = []
    for job, has, wants, user, requested, estimate in changes[
        ["has", "wants", "user", "requested", "estimate"]
    ].itertuples():
        line = f"{verb} JobId={job} SiteFactor={wants} (was {'unknown' if has == state.UNSURE else has}) user {user}"
        if wants:
            ahead = say_time(wants * scale.max_age / scale.weight)
            line += (
                f": limit {say_time(requested)}, estimate {say_time(estimate)}, head start {ahead}"
            )
        lines.append(line)
    return "\n".join(lines)


def _stamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S%z")
