"""What one call of `read_log` carries to every format: its options, and the account of what was left out."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

BROKEN = "broken record"
REPEATED = "earlier record of the same job"
STAND_IN = "where a job's requested width is missing, the allocated width stands in for it"


class LogError(ValueError):
    """A log cannot be read, or cannot be read without guessing."""

    def __str__(self) -> str:
        return re.sub(
            r"[\0-\t\v-\x1f\x7f-\x9f]", "?", super().__str__()
        )  # a log's text must not drive a terminal


class LogWarning(UserWarning):
    """A log was read, but something in it limits what the results mean."""


@dataclass
class ReadContext:
    """One call of `read_log`: readers take its options and report to it."""

    timezone: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    broken: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    machine_procs: int | None = None
    unknown_waits: int = 0

    def drop(self, reason: str, count: int) -> None:
        if count:
            self.dropped[reason] += int(count)

    def keep(self, n_records: int, tests: dict[str, np.ndarray]) -> np.ndarray:
        """The records that pass every test. Each of the others is counted under the first that it fails."""
        keep = np.ones(n_records, bool)
        for reason, passed in tests.items():
            self.drop(reason, (keep & ~passed).sum())
            keep &= passed
        return keep

    def reject(self, path: str | Path, line: int, cause: str, place: str = "line") -> None:
        """Count a broken record; only the first hundred are named."""
        self.dropped[BROKEN] += 1
        if len(self.broken) < 100:
            self.broken.append(f"{path}, {place} {line}: {cause}")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
