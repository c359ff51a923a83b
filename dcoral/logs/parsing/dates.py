"""Columns of dates and times. Like numbers, a column is read one way or not at all."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, HOUR, MINUTE
from dcoral.logs.clock import unix_seconds
from dcoral.logs.context import LogError
from dcoral.logs.parsing import scalars
from dcoral.logs.parsing.numbers import NUMERIC, SECONDS, numbers
from dcoral.logs.parsing.raw_records import RawRecords

_YEAR_LAST = r"^\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)\b"
_WHOLE_DATE = rf"{_YEAR_LAST}|[A-Za-z]{{3}}.*\d{{4}}|\d-[A-Za-z]{{3}}-\d\d |^\d{{4}}\D\d\d?\D\d"
_RELATIVE = r"(?:Ystday |Tomorr |[A-Z][a-z]{2} |\d\d? [A-Z][a-z]{2} )?\d\d?:\d\d(?::\d\d)?"
_CLOCK = r":\d\d(?:[.,]\d+)? ?(?:[AP]M )?"
_OFFSET = r"[-+]\d\d(?::?\d\d)?"
_EXCEL_1970 = 25_569  # the number that a spreadsheet gives to 1 January 1970


def day_comes_first(raw: RawRecords, names: Sequence[str]) -> bool:
    """Whether 01/02/2019 is in February, judged by these columns' dates together."""
    doubtful = [
        name
        for name in names
        if "%" not in raw.units.get(name, "") and raw.text(name).str.contains(_YEAR_LAST).any()
    ]
    if not doubtful:
        return False
    dates = pd.concat(map(raw.text, doubtful)).drop_duplicates()
    parts = dates.str.extract(r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.]").dropna()
    first = parts["first"].astype(int)
    second = parts["second"].astype(int)
    day_first = (first > 12).any() or (parts["mark"] == ".").all()
    month_first = (second > 12).any()
    if day_first != month_first or first.equals(second):
        return bool(day_first)
    name = doubtful[0]
    raise raw.ambiguous(
        name,
        raw.text(name).notna(),
        "may have the day or the month first; "
        f"give the format, as in --columns '{name}=COLUMN:%d/%m/%Y %H:%M:%S'",
    )


def times(
    raw: RawRecords, name: str, day_first: bool, not_before: np.ndarray | float = np.nan
) -> np.ndarray:
    """A column in Unix seconds.

    In the hour that a clock repeats each autumn, the first reading is taken unless it is earlier
    than `not_before`.
    """
    if name not in raw:
        return raw.parse(name)
    column = raw.text(name)
    column = column.mask(column.str.lower().isin(scalars.NO_VALUE))
    unit = raw.units.get(name, "").replace("%s", "")
    date_format = unit if "%" in unit else None
    if not date_format and 2 * column.str.fullmatch(NUMERIC).sum() >= column.count():
        return _counted_times(raw, name, unit)
    if (relative := column.str.fullmatch(_RELATIVE)).any():
        raise raw.ambiguous(
            name,
            relative,
            "is not a whole date and time; export with SLURM_TIME_FORMAT=%s, or write whole dates",
        )
    column = _plain_offsets(column)
    zoned = column.str.contains(rf"{_CLOCK}(?:Z|UTC|GMT|{_OFFSET})$")
    local = column.notna() & ~zoned
    timezone = raw.context.timezone
    if local.any() and not timezone:
        raw.context.note(
            "the log's times name no zone and are read as UTC; "
            "give --timezone if the clocks changed within it"
        )
    earlier, later = np.full((2, len(column)), np.nan)
    for rows, utc in (zoned, True), (local, False):
        if rows.any():
            dates = _dates(column[rows], date_format, day_first, utc)
            earlier[rows] = unix_seconds(dates, timezone)
            later[rows] = unix_seconds(dates, timezone, summer=False)
    raw.reject(np.isnan(earlier) & column.notna().to_numpy(), name)
    return np.where(earlier < not_before, later, earlier)


def offsets(raw: RawRecords, name: str) -> np.ndarray:
    """Seconds ahead of UTC, of the times that end in an offset such as +09 or -03:30."""
    column = _plain_offsets(raw.text(name))
    endings = column.str[-6:].where(column.str.contains(f"{_CLOCK}{_OFFSET}$"))
    seconds = {}
    for ending in endings.dropna().unique():
        sign, hours, minutes = re.findall(r"([-+])(\d\d):?(\d*)$", ending)[0]
        seconds[ending] = int(sign + hours) * HOUR + int(sign + "0" + minutes) * MINUTE
    return endings.map(seconds).to_numpy(float)


def _plain_offsets(column: pd.Series) -> pd.Series:
    """GMT+9 as +09, which pandas would otherwise read with the opposite sign."""
    if not column.str.contains("(?:UTC|GMT)[-+]").any():
        return column
    return column.str.replace(
        r"(?:UTC|GMT)([-+])(\d\d?)", lambda found: found[1] + found[2].zfill(2), regex=True
    )


def _dates(column: pd.Series, date_format: str | None, day_first: bool, utc: bool) -> pd.Series:
    dates = pd.to_datetime(column, format=date_format or "ISO8601", errors="coerce", utc=utc)
    if date_format or not dates.hasnans:
        return dates
    # Only a whole date and time goes to the lenient parser, which would guess what is missing.
    rest = dates.isna() & column.str.contains(_WHOLE_DATE) & column.str.contains(r"\d:\d\d")
    dates = dates.dt.as_unit("us")
    for year_first, values in column[rest].groupby(column.str.match(r"\d{4}")):
        with warnings.catch_warnings(action="ignore"):
            found = pd.to_datetime(
                values, "coerce", dayfirst=day_first and not year_first, format="mixed", utc=True
            )
        dates[found.index] = found.dt.tz_convert(dates.dt.tz).dt.as_unit("us")
    return dates


def _counted_times(raw: RawRecords, name: str, unit: str) -> np.ndarray:
    """Unix seconds, from a count of `unit`; with none, of seconds or of 1,000ths of them."""
    rounded = raw.text(name).str.contains(r"^\d[.,]\d{1,6}[eE]\+?(?:09|1\d)$")
    if rounded.sum() > raw.text(name).count() / 2:
        raise raw.ambiguous(name, rounded, "was rounded by a spreadsheet; export the log again")
    counts = numbers(raw, name)
    if unit == "excel":
        seconds = np.round((counts.clip(0, 1e5) - _EXCEL_1970) * DAY)
        return unix_seconds(pd.Series(pd.to_datetime(seconds, unit="s")), raw.context.timezone)
    if unit and unit not in SECONDS:
        raise LogError(
            f"the unit of {name} is {unit!r}; "
            f"choose from {', '.join(SECONDS)}, excel, or a date format"
        )
    known = counts[counts > 0]
    typical = np.median(known) if len(known) else 0
    like_digits_of_a_date = 1.9e13 < typical < 2.1e13
    like_excel = 30_000 < typical < 60_000 and (known % 1 > 0).any()
    if unit:
        seconds = counts * SECONDS[unit]
    elif like_digits_of_a_date or like_excel:
        raise raw.ambiguous(
            name,
            counts > 0,
            "may be a count of seconds or a date; "
            f"say which with --columns {name}=COLUMN:seconds, :excel or :%Y%m%d%H%M%S",
        )
    else:
        seconds = counts / 1000 ** np.searchsorted([1e11, 1e14, 1e17], typical)
    never = (seconds < 0) | ((seconds == 0) & (typical > 1e8))
    return np.where(never, np.nan, seconds)
