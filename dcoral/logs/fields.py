"""Records still in text, and their conversion column by column, remembering where each came from."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from dcoral.logs import values
from dcoral.logs.reading import Reading


class Fields:
    """`table` has a row per record, with its `path` and `line`. A value that cannot be read breaks its record."""

    def __init__(self, table: pd.DataFrame, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.broken = np.zeros(len(table), bool)

    def __contains__(self, name: str) -> bool:
        return name in self.table

    def text(self, name: str) -> pd.Series:
        return self.table[name] if name in self else pd.Series(index=self.table.index, dtype="str")

    def where(self, row: int) -> str:
        return f"{self.table['path'].iloc[row]}, line {self.table['line'].iloc[row]}"

    def parse(self, name: str, parser: Callable[[str], float] = values.number, *, needed: bool = True) -> np.ndarray:
        """A column as floats. Each distinct value is parsed once; a bad one that is not `needed` is unknown."""
        if name not in self:
            return np.full(len(self.table), np.nan)
        if parser is values.number and (numbers := plain_numbers(self.table[name])) is not None:
            return numbers
        codes, distinct = pd.factorize(self.table[name])
        parsed, bad = np.full(len(distinct) + 1, np.nan), np.zeros(len(distinct) + 1, bool)
        for code, value in enumerate(distinct.tolist()):
            try:
                parsed[code] = parser(value)
            except (ValueError, IndexError, OverflowError):
                bad[code] = value.lower() not in values.NO_VALUE
        if needed:
            self.reject(bad[codes], name)
        return parsed[codes]

    def reject(self, rows: np.ndarray, name: str, cause: str | None = None) -> None:
        for row in np.flatnonzero(rows & ~self.broken):
            why = cause or f"{name} cannot be read: {str(self.table[name].iloc[row])[:40]!r}"
            self.reading.reject(self.table["path"].iloc[row], self.table["line"].iloc[row], why)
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
