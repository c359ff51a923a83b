"""The options of one call of `read_log`, and its account of what was left out."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

BROKEN = "broken record"
REPEATED = "earlier record of the same job"
KEPT = "kept:"  # begins a kept column's name while a log is read, so that it cannot be one of ours


class LogError(ValueError):
    """A log cannot be read, or cannot be read without guessing.

    The message names the file, the line and the cause.
    """

    def __str__(self) -> str:
        # A log's text must not drive a terminal.
        return re.sub(r"[\0-\t\v-\x1f\x7f-\x9f]", "?", super().__str__())


class LogWarning(UserWarning):
    """A log was read, but something in it limits what the results mean.

    The job table repeats each warning in ``attrs["notes"]``. Among the causes are:

    - dates before 1985, as when times count from the log's start, or over a day in the future;
    - jobs that hold over 5% more processors than an SWF header gives, or any more for over 1%
      of the time;
    - a job that ends before it starts, or whose runtime is over a day more than end minus start;
    - days on which no job is submitted, or none ends, if they would usually hold ten jobs;
    - jobs left out for an impossible time: before 1985 in a log that is mostly later; in its
      first 1% and over ten years before its middle; or in the future and over ten years after it.
    """


@dataclass
class ReadContext:
    """One call of `read_log`: readers take its options and report to it."""

    timezone: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    keep: Sequence[str] = ()
    dropped: Counter[str] = field(default_factory=Counter)
    broken: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_kept: set[str] = field(default_factory=set)
    machine_procs: int | None = None
    unknown_waits: int = 0

    def drop(self, reason: str, count: int) -> None:
        if count:
            self.dropped[reason] += int(count)

    def passing(self, records: pd.DataFrame, tests: Mapping[str, Any]) -> pd.DataFrame:
        """The records that pass every test. Each other one is counted under its first failure."""
        remaining = np.ones(len(records), bool)
        for reason, passed in tests.items():
            failed = remaining & ~np.asarray(passed)
            self.drop(reason, int(failed.sum()))
            remaining &= ~failed
        return records[remaining]

    def reject(self, path: str | Path, line: int, cause: str, place: str = "line") -> None:
        """Count a broken record; only the first hundred are named."""
        self.dropped[BROKEN] += 1
        if len(self.broken) < 100:
            self.broken.append(f"{path}, {place} {line}: {cause}")

    def width(self, requested: np.ndarray, allocated: np.ndarray) -> np.ndarray:
        """The processors requested, or with a note those allocated."""
        missing = np.isnan(requested)
        if (missing & (allocated > 0)).any():
            self.note(
                "where a job's requested width is missing, the allocated width stands in for it"
            )
        return np.where(missing, allocated, requested)

    def skip_columns(self, names: Iterable[str]) -> None:
        self.not_kept |= set(names) - {"", *self.keep}

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
