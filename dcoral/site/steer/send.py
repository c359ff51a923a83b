"""Updates to the controller: one at a time, so many a round, and each noted before it leaves."""

import re
import time
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.common.files import write_text
from dcoral.site.steer import plugins, slurm, state
from dcoral.site.steer.state import UNSURE, Given, Ledger

# A round ends at whichever comes first. Each update takes the controller's write locks, and under
# rl_enable an operator is allowed only about two calls a second.
MOST_UPDATES = 500
MOST_SECONDS = 30
# The refusals which show that a job holds no points of ours.
_NO_POINTS = re.compile(f"{slurm.UNKNOWN_JOB}|scrontab")


class Sender:
    """Sends updates, and keeps the ledger in `folder` true whenever the run ends.

    `sent` counts the updates that arrived, and `skipped` has Slurm's reason for each job that it
    refused. With `has_plugins`, every update is checked for side effects.
    """

    def __init__(self, ledger: Ledger, folder: Path, has_plugins: bool) -> None:
        self.ledger = ledger
        self.folder = folder
        self.has_plugins = has_plugins
        self.tried_partitions: set[str] = set()
        self.deadline = 0.0
        self.sent = 0
        self.skipped: dict[int, str] = {}

    def send_round(self, changes: pd.DataFrame) -> pd.DataFrame:
        """Send the first rows of `changes`, printing the `line` of each. Returns those left."""
        self.deadline = time.monotonic() + MOST_SECONDS
        unsure = {change.Index: Given(UNSURE, change.queue) for change in changes.itertuples()}
        self.ledger |= {job: unsure[job] for job in changes.index[changes["retry"]]}
        first = changes.head(MOST_UPDATES)
        state.write_ledger(self.folder, self.ledger | {job: unsure[job] for job in first.index})
        done = 0
        try:
            for change in first.itertuples():
                self._send(change)
                done += 1
                if time.monotonic() > self.deadline:
                    break
        finally:
            state.write_ledger(self.folder, self.ledger)
        return changes.iloc[done:]

    def forget_gone(self, unlisted: pd.Series) -> None:
        """Drop from the ledger those of these jobs that the controller says it does not know."""
        for job in unlisted.head(MOST_UPDATES):
            try:
                slurm.show_job(job)
            except slurm.Refused:
                self.ledger.pop(job, None)
            if time.monotonic() > self.deadline:
                break
        state.write_ledger(self.folder, self.ledger)

    def _send(self, change: Any) -> None:
        job = change.Index
        self.ledger[job] = Given(UNSURE, change.queue)
        try:
            if self.has_plugins:
                self._update_with_checks(job, change.wants, change.queue)
            else:
                slurm.set_site_factor(job, change.wants)
        except slurm.Refused as refusal:
            self.skipped[job] = str(refusal)
            # Otherwise it stays unsure: some tasks of an array may have taken the update.
            if _NO_POINTS.search(str(refusal)):
                del self.ledger[job]
            return
        if change.wants:
            self.ledger[job] = Given(change.wants, change.queue)
        else:
            del self.ledger[job]
        self.sent += 1
        print(stamp(), "setting", change.line)

    def _update_with_checks(self, job: int, points: int, queues: str) -> None:
        # Without this file, cron would spoil one more job every minute.
        halted = self.folder / state.HALTED
        if halted.exists():
            raise ValueError(halted.read_text())
        partition = queues.split(",")[0]
        if partition not in self.tried_partitions:
            plugins.try_on_own_job(partition)
            self.tried_partitions.add(partition)
        if changed := plugins.update_and_compare(job, points):
            message = (
                f"at {stamp()}, an update changed job {job} beyond its site factor: {changed}. "
                f"Put that right. {plugins.REMEDY}. Nothing more is sent until you delete {halted}"
            )
            write_text(halted, message)
            raise ValueError(message)


def stamp() -> str:
    """The local time, for a line of the log."""
    return time.strftime("%Y-%m-%dT%H:%M:%S%z")
