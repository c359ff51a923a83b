"""Records still in text, and their conversion column by column, remembering where each came from."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import scalars


class RawRecords:
    """`table` has a row per record, with its `path` and `line`. A value that cannot be read breaks its record."""

    def __init__(self, table: pd.DataFrame, context: ReadContext, place: str = "line") -> None:
        self.table, self.context, self.place = table, context, place
        self.absent = pd.Series(index=table.index, dtype="str")
        self.broken = np.zeros(len(table), bool)

    def __contains__(self, name: str) -> bool:
        return name in self.table

    def text(self, name: str) -> pd.Series:
        return self.table[name] if name in self else self.absent

    def where(self, row: int) -> str:
        return f"{self.table['path'].iloc[row]}, {self.place} {self.table['line'].iloc[row]}"

    def ambiguous(
        self, name: str, rows: pd.Series | np.ndarray, problem: str, fix: str
    ) -> LogError:
        row = int(np.argmax(rows))
        return LogError(
            f"{self.where(row)}: {name} {str(self.table[name].iloc[row])!r} {problem}; {fix}"
        )

    def parse(
        self, name: str, parser: Callable[[str], float] = scalars.number, *, needed: bool = True
    ) -> np.ndarray:
        """A column as floats. Each distinct value is parsed once; a bad one that is not `needed` is unknown."""
        if name not in self:
            return np.full(len(self.table), np.nan)
        if parser is scalars.number and (numbers := plain_numbers(self.table[name])) is not None:
            return numbers
        codes, distinct = pd.factorize(self.table[name])
        parsed, bad = np.full(len(distinct) + 1, np.nan), np.zeros(len(distinct) + 1, bool)
        for code, value in enumerate(distinct.tolist()):
            try:
                parsed[code] = parser(value)
            except (ValueError, IndexError, OverflowError):
                bad[code] = value.lower() not in scalars.NO_VALUE
        if needed:
            self.reject(bad[codes], name)
        return parsed[codes]

    def reject(self, rows: np.ndarray, name: str, cause: str | None = None) -> None:
        for row in np.flatnonzero(rows & ~self.broken):
            why = cause or f"{name} cannot be read: {str(self.table[name].iloc[row])[:40]!r}"
            self.context.reject(
                self.table["path"].iloc[row], self.table["line"].iloc[row], why, self.place
            )
        self.broken |= rows

    def records(self, columns: dict[str, object]) -> pd.DataFrame:
        """The converted columns, without the broken records."""
        records = pd.DataFrame(columns, self.table.index, copy=False)
        return records[~self.broken] if self.broken.any() else records


def plain_numbers(column: pd.Series) -> np.ndarray | None:
    """The column as floats, if every value is a plain finite number or missing."""
    try:
        numbers = pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return None if np.isinf(numbers).any() else numbers


def first_known(*columns: np.ndarray) -> np.ndarray:
    known = columns[0]
    for column in columns[1:]:
        known = np.where(np.isnan(known), column, known)
    return known


def text_table(
    rows: Iterable[tuple[int, Sequence[str]]], positions: dict[str, int], path: str
) -> pd.DataFrame:
    """Numbered rows as compact columns of text. Python's own strings are held only a batch at a time."""
    parts: list[pd.DataFrame] = []
    rows = iter(rows)
    while (batch := list(islice(rows, 20_000))) or not parts:
        columns = {
            name: pd.array([row[at].strip() or None for _, row in batch], "str")
            for name, at in positions.items()
        }
        parts.append(
            pd.DataFrame(columns | {"line": np.array([line for line, _ in batch], np.int64)})
        )
    return pd.concat(parts, ignore_index=True).assign(path=path)
