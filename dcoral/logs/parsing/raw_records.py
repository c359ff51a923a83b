"""Records still in text, and their conversion by column, remembering where each came from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from dcoral.logs.context import KEPT, LogError, ReadContext
from dcoral.logs.parsing import scalars


@dataclass
class RawRecords:
    """Columns of text. A value that cannot be read breaks its record."""

    table: pd.DataFrame  # a row for each record, with its `path` and `line`
    context: ReadContext
    units: dict[str, str] = field(default_factory=dict)  # or date formats, where they are known
    comma_decimals: bool = False  # whether a point may stand between thousands
    place: str = "line"  # what the numbers in `line` count

    def __post_init__(self) -> None:
        self.absent = pd.Series(index=self.table.index, dtype="str")
        self.broken = np.zeros(len(self.table), bool)

    def __contains__(self, name: str) -> bool:
        return name in self.table

    def text(self, name: str) -> pd.Series:
        return self.table.get(name, self.absent)

    def ambiguous(self, name: str, rows: pd.Series | np.ndarray, problem: str) -> LogError:
        """The error for a column with two readings, which shows the first of `rows`."""
        row = self.table.iloc[np.argmax(rows)]
        return LogError(
            f"{row['path']}, {self.place} {row['line']}: {name} {row[name]!r} {problem}"
        )

    def parse(
        self, name: str, parser: Callable[[str], float] = scalars.number, *, needed: bool = True
    ) -> np.ndarray:
        """A column as floats. A bad value is NaN, and breaks its record if it is `needed`."""
        if name not in self:
            return np.full(len(self.table), np.nan)
        if parser is scalars.number and (numbers := plain_numbers(self.table[name])) is not None:
            return numbers
        # Each distinct value is parsed once. The code of a missing one, -1, finds a spare place.
        codes, distinct = pd.factorize(self.table[name])
        parsed = np.full(len(distinct) + 1, np.nan)
        bad = np.zeros(len(parsed), bool)
        for code, value in enumerate(distinct.tolist()):
            try:
                parsed[code] = parser(value)
            except (ValueError, IndexError, OverflowError):
                bad[code] = value.lower() not in scalars.NO_VALUE
        if needed:
            self.reject(bad[codes], name)
        return parsed[codes]

    def reject(self, rows: np.ndarray, name: str, cause: str | None = None) -> None:
        """Mark `rows` as broken, for their value of `name` unless another cause is given."""
        if rows.any():
            faulty = self.table.reindex(columns=["path", "line", name])[rows & ~self.broken]
            for path, line, value in faulty.itertuples(index=False):
                why = cause or f"{name} cannot be read: {str(value)[:40]!r}"
                self.context.reject(path, line, why, self.place)
            self.broken |= rows

    def records(self, **columns: object) -> pd.DataFrame:
        """The converted columns and the kept ones, without the broken records."""
        kept = self.table.filter(regex=f"^{KEPT}")
        return pd.DataFrame(columns | dict(kept), self.table.index, copy=False)[~self.broken]


def plain_numbers(column: pd.Series) -> np.ndarray | None:
    """The column as floats, if every value is a plain finite number or missing."""
    try:
        numbers = pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return None if np.isinf(numbers).any() else numbers


def first_known(known: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """For each row, the first of these columns' values that is not NaN."""
    for column in others:
        known = np.where(np.isnan(known), column, known)
    return known


def text_table(
    rows: Iterator[tuple[int, Sequence[str]]], positions: Mapping[str, int], path: str
) -> pd.DataFrame:
    """Numbered rows as compact columns of text. Python's own strings are held a batch at a time."""
    parts: list[pd.DataFrame] = []
    while (batch := dict(islice(rows, 20_000))) or not parts:
        columns = {
            name: pd.array([row[at].strip() or None for row in batch.values()], "str")
            for name, at in positions.items()
        }
        parts.append(pd.DataFrame(columns | {"line": np.fromiter(batch, int)}))
    return pd.concat(parts, ignore_index=True).assign(path=path)
