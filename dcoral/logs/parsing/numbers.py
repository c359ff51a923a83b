"""Columns of numbers and durations, as programs and spreadsheets spell them.

A column is read one way or not at all: where it has two readings, the error says how to choose.
"""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from dcoral.logs.context import LogError
from dcoral.logs.parsing import scalars
from dcoral.logs.parsing.raw_records import RawRecords, plain_numbers

SECONDS = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
NUMERIC = "[-+]?[0-9][0-9.,'’ \u00a0\u202f]*(?:[eE][-+]?[0-9]+)?"
_DATE_OR_PERIOD = r"^(?:1899|19\d\d)-\d\d-\d\d|\b19(?:00|04) \d|\dM [\d.]+S$"


def bare_numbers(raw: RawRecords, name: str) -> pd.Series:
    """Which of a column's values are a number and nothing else."""
    return raw.text(name).str.fullmatch(NUMERIC)


def number_parser(raw: RawRecords, name: str) -> Callable[[str], float]:
    """A function that reads one bare number, with the decimal mark that this column uses."""
    other_mark = "," if _decimal_mark(raw, name) == "." else "."
    grouping = re.compile(rf"(?<=\d)[ '’\u00a0\u202f](?=\d{{3}})|[{other_mark}](?=\d{{3}}(?!\d))")
    return lambda text: scalars.number(grouping.sub("", text).replace(",", "."))


def _decimal_mark(raw: RawRecords, name: str) -> str:
    """The column's own values must show whether its comma or its point marks decimals."""
    values = raw.text(name).where(bare_numbers(raw, name)).str
    for mark, other in ",.", ".,":
        comes_last_once = values.fullmatch(rf"[^{mark}]*[{mark}][\deE+-]*")
        may_be_thousands = values.fullmatch(rf"[-+]?[1-9]\d?\d?[{mark}]\d\d\d")
        other_repeats = values.contains(rf"[{other}].*[{other}]")
        if (comes_last_once & ~may_be_thousands | other_repeats).any():
            return mark
    marked = values.contains("[,.]" if raw.comma_decimals else ",")
    if marked.any():
        raise raw.ambiguous(
            name,
            marked,
            "may hold thousands or decimals; "
            "save the file without thousands separators, and without exactly three decimals",
        )
    return "."


def numbers(raw: RawRecords, name: str, needed: bool = True) -> np.ndarray:
    """A column as floats. A bad value is NaN, and breaks its record if it is `needed`."""
    doubtful = raw.comma_decimals and raw.text(name).str.contains(".", regex=False).any()
    if not doubtful and (values := plain_numbers(raw.text(name))) is not None:
        return values
    number = number_parser(raw, name)
    return raw.parse(
        name, lambda text: scalars.count(text) if text[-1] in "KM" else number(text), needed=needed
    )


def check_unit(name: str, unit: str, choices: Collection[str]) -> None:
    if unit not in choices:
        raise LogError(f"the unit of {name} is {unit!r}; choose from {', '.join(choices)}")


def durations(raw: RawRecords, name: str) -> np.ndarray:
    """A column in seconds. Its unit is that of a bare number, and of the first part of 10:30."""
    unit = raw.units.get(name, "seconds")
    check_unit(name, unit, SECONDS)
    scale = SECONDS[unit]
    if bare_numbers(raw, name).sum() == raw.text(name).count():
        return numbers(raw, name) * scale
    if (spelt_out := raw.text(name).str.contains(_DATE_OR_PERIOD)).any():
        raise raw.ambiguous(
            name,
            spelt_out,
            "is a date that a spreadsheet made of a duration, or a period from R; "
            "save the column as seconds",
        )
    two_parts = raw.text(name).str.fullmatch(r"\d+:\d\d")
    if two_parts.any() and unit not in ("minutes", "hours"):
        raise raw.ambiguous(
            name,
            two_parts,
            "may be hours:minutes or minutes:seconds; "
            f"say which with --columns {name}=COLUMN:hours or {name}=COLUMN:minutes",
        )
    number = number_parser(raw, name)

    def parse(text: str) -> float:
        if re.fullmatch(NUMERIC, text):
            return number(text) * scale
        if re.fullmatch(r"\d+:\d\d", text):
            return scalars.duration(text) * scale / 60
        if re.fullmatch(r"[-\d:.,]+", text):
            return scalars.duration(text.replace(",", "."))
        return pd.Timedelta(text).total_seconds()  # "1 days 02:00:00", "2h30m"

    return raw.parse(name, parse)


def job_ids(ids: pd.Series) -> pd.Series:
    """Ids as the scheduler spelled them, after pandas made 7 into 7.0, or R 100000 into 1e+05."""
    if ids.dropna().str.endswith(".0").all():  # they cannot all be steps
        return ids.str.removesuffix(".0")
    from_r = ids.str.fullmatch(r"\d(?:\.\d+)?e\+[01]\d")
    return ids.mask(from_r, ids[from_r].astype(float).map("{:.0f}".format))
