"""One run against Slurm: read, plan, and print or send."""

import time
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd

from dcoral.common.checks import check_choice
from dcoral.common.units import HOUR, say_time
from dcoral.scheduler.head_starts import default_hours
from dcoral.scheduler.priority import Priority
from dcoral.site.steer import plan, plugins, settings, slurm, state
from dcoral.site.steer.history import history
from dcoral.site.steer.plan import Chosen
from dcoral.site.steer.send import Sender, stamp


def steer(
    predictor: str,
    hours: float | None,
    chosen: Chosen,
    home: Path | None,
    apply: bool,
    plugins_checked: bool,
) -> None:
    """Print the updates that would give each queued job its head start, or send a round of them."""
    config = slurm.settings()
    settings.check_settings(config)
    slurm.check_not_federated()
    has_plugins = settings.is_set(config, "JobSubmitPlugins")
    if has_plugins and not plugins_checked:
        _refuse(plugins.UNCHECKED, apply)
    priority = Priority.of(config)
    folder = _prepare(config, chosen, home, writes=apply)
    with state.locked(folder):
        past = pd.DataFrame()
        if predictor != "request" or hours is None:
            past = history(folder, time.time())
        if past.empty:
            predictor = "request"
        hours = _longest_head_start(hours, past, chosen, priority)
        jobs = _survey(folder, priority)  # after the history, which can be slow, so as to be fresh
        if "limits" not in config.get("AccountingStorageEnforce", "limits"):
            # No job is barred from ageing, so one with no accrue time is only too new to have it.
            jobs["accrues"] = jobs["accrues"].fillna(jobs["eligible"])
        now = time.time()
        jobs["estimate"] = plan.estimate_runtimes(jobs, past, predictor, now)
        waiting = plan.head_starts(jobs, priority, hours, chosen, now)
        changes = _with_lines(plan.changes(waiting), priority)
        sender = Sender(plan.ledger_of(jobs), folder, has_plugins)
        if refusal := plan.other_owner(jobs, chosen):
            if apply:  # the head starts already given must stay valid
                sender.send_round(changes[~changes["is_raise"]])
            raise ValueError(refusal)
        if settings.outweighed(priority, hours, waiting[waiting["reason"] == ""]):
            _expect_no_gain(priority.worth(hours), folder, apply)
        if apply:
            left = sender.send_round(changes)
            sender.forget_gone(jobs["parent"][jobs["status"].isna()])
            outcome = f"{stamp()} {sender.sent:,} updates sent{_skipped(sender)}"
            if len(left):
                outcome += f"; {len(left):,} left for later runs"
        else:
            if (folder / state.HALTED).exists():
                warnings.warn((folder / state.HALTED).read_text(), stacklevel=2)
            for line in changes["line"]:
                print("would set", line)
            outcome = (
                f"dry run: {len(changes):,} updates to send with --apply; "
                f"{plan.changing_places(waiting):,} jobs would change places"
            )
    passed_over = waiting.groupby("reason")["tasks"].sum().drop("", errors="ignore")
    print(
        f"{outcome}. Head starts of up to {hours:g} h ({priority.worth(hours):,.0f} points) by the "
        f"{predictor}, from {len(past):,} finished jobs. {waiting['tasks'].sum():,.0f} jobs pending"
        + "".join(f"; {count:,.0f} {reason}" for reason, count in passed_over.items())
    )


def undo(chosen: Chosen, home: Path | None) -> None:
    """Clear every head start, round after round. Raises SlurmError naming any that is left."""
    config = slurm.settings()
    settings.check_multifactor(config)
    priority = Priority.of(config)
    folder = _prepare(config, chosen, home, writes=True)
    with state.locked(folder):
        jobs = _survey(folder, priority)
        hidden = (jobs["site"].isna() & (jobs["has"] == 0)).sum()
        if hidden and not (folder / state.LEDGER).exists():
            warnings.warn(
                f"{folder} has no record of head starts, and Slurm hides the site factor of "
                f"{hidden:,} held, dependent or running jobs. If they may have had one, undo again "
                "when they are waiting",
                stacklevel=2,
            )
        sender = Sender(plan.ledger_of(jobs), folder, settings.is_set(config, "JobSubmitPlugins"))
        changes = _with_lines(plan.changes(plan.take_back(jobs, chosen)), priority)
        to_clear = {*changes.index, *jobs["parent"][jobs["unreadable"]]}
        try:
            while len(changes):
                changes = sender.send_round(changes)
        finally:
            left = sorted(job for job in to_clear if job in sender.ledger)
            print(f"{stamp()} {sender.sent:,} head starts taken back{_skipped(sender)}")
            if left:
                print(f"{len(left):,} not cleared:", *left)
    if left:
        raise slurm.SlurmError(f"{len(left):,} jobs may still have a head start; undo again later")


def _prepare(config: dict[str, str], chosen: Chosen, home: Path | None, writes: bool) -> Path:
    """Check the caller's rights and the partitions' names. Returns the folder of stored files."""
    if not slurm.is_operator(config):
        _refuse(slurm.BECOME_OPERATOR, writes)
    for name in chosen or ():
        check_choice("the partition", name, slurm.partitions())
    return state.folder_for(config.get("ClusterName", ""), home)


def _refuse(reason: str, writes: bool) -> None:
    """Stop a run that would send updates, and warn a dry run."""
    if writes:
        raise PermissionError(reason)
    warnings.warn(f"--apply would be refused: {reason}", stacklevel=3)


def _longest_head_start(
    hours: float | None, past: pd.DataFrame, chosen: Chosen, priority: Priority
) -> float:
    """The hours asked for, or else those that suit the past waits, cut to what age can earn."""
    if hours is None:
        hours = default_hours(past[plan.within(past["queue"], chosen)])
    if hours * HOUR > priority.max_age:
        warnings.warn(
            f"{hours:g} h is more than PriorityMaxAge, which is used instead", stacklevel=2
        )
        hours = priority.max_age / HOUR
    settings.check_scale(priority, hours)
    return hours


def _survey(folder: Path, priority: Priority) -> pd.DataFrame:
    queue = slurm.queue()
    shown, unreadable = slurm.priorities()
    return plan.survey(queue, shown, unreadable, state.read_ledger(folder), priority)


def _expect_no_gain(points: float, folder: Path, apply: bool) -> None:
    """Warn in every dry run, but only in the first run with --apply, which writes to a log."""
    if apply:
        if (folder / "warned").exists():
            return
        (folder / "warned").touch()
    warnings.warn(
        "fair share, QOS or other factors rule the order here: they outweigh the longest head "
        f"start, of {points:,.0f} points, so no gain is expected. {settings.FORECAST}",
        stacklevel=2,
    )


def _with_lines(changes: pd.DataFrame, priority: Priority) -> pd.DataFrame:
    """The changes, each with a `line` that describes it."""
    lines = []
    for job in changes.fillna({"user": "unknown"}).itertuples():
        was = "unknown" if job.has == state.UNSURE else job.has
        line = f"JobId={job.Index} SiteFactor={job.wants} (was {was}) user {job.user}"
        if job.wants:
            ahead = job.wants * priority.max_age / priority.age
            line += (
                f": limit {say_time(job.requested)}, estimate {say_time(job.estimate)}, "
                f"head start {say_time(ahead)}"
            )
        lines.append(line)
    return changes.assign(line=lines)


def _skipped(sender: Sender) -> str:
    counts = Counter(sender.skipped.values())
    return "".join(f"; {count:,} skipped ({reason})" for reason, count in counts.items())
