"""Columns of numbers and durations, as programs and spreadsheets spell them.

A column is read one way or not at all: where two readings are possible, the error says how to choose.
"""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from dcoral.logs.context import LogError
from dcoral.logs.parsing import scalars
from dcoral.logs.parsing.raw_records import RawRecords, plain_numbers

SECONDS = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
_GROUPING = re.compile(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3})")
NUMERIC = "[-+]?[0-9][0-9.,'’ \u00a0\u202f]*(?:[eE][-+]?[0-9]+)?"


def number_parser(raw: RawRecords, name: str, comma_decimals: bool) -> Callable[[str], float]:
    """The column's own values must show whether its comma, or its point, marks decimals or thousands."""
    column = raw.text(name)
    numeric = column.where(column.str.fullmatch(NUMERIC))
    marked = {mark: numeric.str.contains(mark, regex=False) for mark in ",."}
    grouped = {mark: numeric.str.fullmatch(rf"[-+]?[1-9]\d?\d?[{mark}]\d\d\d") for mark in ",."}
    last_mark = {mark: numeric.str.contains(rf"[{mark}][\deE+-]*$") for mark in ",."}
    repeated = {mark: numeric.str.contains(rf"[{mark}].*[{mark}]") for mark in ",."}
    for mark, other in ",.", ".,":
        if (last_mark[mark] & ~grouped[mark] & ~repeated[mark]).any() or repeated[other].any():
            decimal = mark
            break
    else:
        decimal = "."
        for mark in ",." if comma_decimals else ",":
            if marked[mark].any():
                fix = (
                    "save the file without thousands separators, and without exactly three decimals"
                )
                raise raw.ambiguous(name, marked[mark], "may hold thousands or decimals", fix)
    thousands = re.compile(rf"[{',' if decimal == '.' else '.'}](?=\d{{3}}(\D|$))")
    return lambda text: scalars.number(thousands.sub("", _GROUPING.sub("", text)).replace(",", "."))


def numbers(raw: RawRecords, name: str, comma_decimals: bool, needed: bool = True) -> np.ndarray:
    if name not in raw:
        return raw.parse(name)
    doubtful = comma_decimals and raw.text(name).str.contains(".", regex=False).any()
    if not doubtful and (plain_values := plain_numbers(raw.text(name))) is not None:
        return plain_values
    plain = number_parser(raw, name, comma_decimals)
    return raw.parse(
        name, lambda text: scalars.count(text) if text[-1] in "KM" else plain(text), needed=needed
    )


def bare_numbers(raw: RawRecords, name: str) -> pd.Series:
    return raw.text(name).str.fullmatch(NUMERIC)


def durations(raw: RawRecords, name: str, unit: str | None, comma_decimals: bool) -> np.ndarray:
    """Seconds. `unit` is that of a bare number (else seconds), and of the first part of a value like 10:30."""
    if unit is not None and unit not in SECONDS:
        raise LogError(f"the unit of {name} is {unit!r}; choose from {', '.join(SECONDS)}")
    scale = SECONDS[unit or "seconds"]
    if name not in raw or bare_numbers(raw, name).sum() == raw.text(name).count():
        return numbers(raw, name, comma_decimals) * scale
    two_parts = raw.text(name).str.fullmatch(r"\d+:\d\d")
    if two_parts.any() and unit not in ("minutes", "hours"):
        fix = f"say which with --columns {name}=COLUMN:hours or {name}=COLUMN:minutes"
        raise raw.ambiguous(name, two_parts, "may be hours:minutes or minutes:seconds", fix)
    plain = number_parser(raw, name, comma_decimals)

    def parse(text: str) -> float:
        if re.fullmatch(NUMERIC, text):
            return plain(text) * scale
        if re.fullmatch(r"\d+:\d\d", text):
            return scalars.duration(text) * scale / 60
        if re.fullmatch(r"[-\d:.,]+", text):
            return scalars.duration(text.replace(",", "."))
        if text.lower() in scalars.NO_VALUE:
            return np.nan
        return pd.Timedelta(text).total_seconds()  # "1 days 02:00:00", "2h30m"

    return raw.parse(name, parse)


def job_ids(ids: pd.Series) -> pd.Series:
    """Ids as the scheduler spelled them, after pandas made 7 into 7.0, or R 100000 into 1e+05."""
    if ids.dropna().str.endswith(".0").all():  # they cannot all be steps
        return ids.str.removesuffix(".0")
    from_r = ids[ids.str.fullmatch(r"\d(?:\.\d+)?e\+[01]\d")]
    return ids.replace({spelled: f"{float(spelled):.0f}" for spelled in from_r})
