"""Columns of dates and times. Like numbers, a column is read one way or not at all."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcoral.logs.clock import unix_seconds
from dcoral.logs.context import LogError
from dcoral.logs.parsing import scalars
from dcoral.logs.parsing.numbers import NUMERIC, SECONDS, numbers
from dcoral.logs.parsing.raw_records import RawRecords

_DAY_AND_MONTH = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d\d)\b"
_CLOCK, _OFFSET = r":\d\d(?:[.,]\d+)? ?(?:[AP]M )?", r"[-+]\d\d(?::?\d\d)?"


def day_comes_first(raw: RawRecords, names: Sequence[str]) -> bool:
    """Whether 01/02/2019 is in February, judged by all of a table's dates together."""
    for name in names:
        dates = raw.text(name)
        if not dates.str.contains(_DAY_AND_MONTH.replace("(", "(?:")).any():
            continue
        parts = pd.concat(
            [raw.text(one).drop_duplicates().str.extract(_DAY_AND_MONTH) for one in names]
        ).dropna()
        first, second = parts[0].astype(int), parts[2].astype(int)
        day_first, month_first = (first > 12).any() or (parts[1] == ".").all(), (second > 12).any()
        if day_first != month_first or (first == second).all():
            return bool(day_first)
        fix = f"give the format, as in --columns '{name}=COLUMN:%d/%m/%Y %H:%M:%S'"
        raise raw.ambiguous(name, dates.notna(), "may have the day or the month first", fix)
    return False


def times(
    raw: RawRecords, name: str, spelling: str | None, day_first: bool, comma_decimals: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Unix seconds, twice: they differ in the hour that a clock repeats each autumn."""
    if name not in raw:
        return raw.parse(name), raw.parse(name)
    column = raw.text(name)
    column = column.mask(column.str.lower().isin(scalars.NO_VALUE))
    is_format = spelling is not None and "%" in spelling and spelling != "%s"
    if not is_format and 2 * column.str.fullmatch(NUMERIC).sum() >= column.count():
        seconds = _counted_times(raw, name, None if spelling == "%s" else spelling, comma_decimals)
        return seconds, seconds
    column = _plain_offsets(column)
    relative = column.str.contains(
        r"^(?:Ystday |Tomorr |[A-Z][a-z]{2} |\d\d? [A-Z][a-z]{2} )?\d\d?:\d\d(?::\d\d)?$"
    )
    if relative.any():
        fix = "export with SLURM_TIME_FORMAT=%s, or write whole dates"
        raise raw.ambiguous(name, relative, "is not a whole date and time", fix)
    zoned = column.str.contains(rf"{_CLOCK}(?:Z|UTC|GMT|{_OFFSET})$")
    earlier, later = np.full((2, len(column)), np.nan)
    for rows, utc in (zoned.to_numpy(), True), ((~zoned & column.notna()).to_numpy(), False):
        if rows.any():
            dates = _dates(column[rows], spelling if is_format else None, day_first, utc)
            earlier[rows] = unix_seconds(dates, raw.context.timezone)
            later[rows] = unix_seconds(dates, raw.context.timezone, summer=False)
            if not utc and not raw.context.timezone:
                raw.context.note(
                    "the log's times name no zone and are read as UTC; give --timezone if the clocks changed within it"
                )
    raw.reject(np.isnan(earlier) & column.notna().to_numpy(), name)
    return earlier, later


def offsets(raw: RawRecords, name: str) -> np.ndarray:
    """Seconds ahead of UTC, of the times that end in an offset such as +09 or -03:30."""
    column = _plain_offsets(raw.text(name))
    codes, endings = pd.factorize(column.str[-6:].where(column.str.contains(f"{_CLOCK}{_OFFSET}$")))
    parts = [re.findall(r"([-+])(\d\d):?(\d*)$", ending)[0] for ending in endings]
    return np.array(
        [*(int(sign + h) * 3600 + int(sign + "0" + m) * 60 for sign, h, m in parts), np.nan]
    )[codes]


def _plain_offsets(column: pd.Series) -> pd.Series:
    """GMT+9 as +09, which pandas would otherwise read with the opposite sign."""
    if not column.str.contains("(?:UTC|GMT)[-+]").any():
        return column
    return column.str.replace(
        r"(?:UTC|GMT)([-+])(\d\d?)", lambda found: found[1] + found[2].zfill(2), regex=True
    )


def _dates(column: pd.Series, spelling: str | None, day_first: bool, utc: bool) -> pd.Series:
    if spelling:
        return pd.to_datetime(column, format=spelling, errors="coerce", utc=utc)
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=utc).dt.as_unit("us")
    # Only what holds a day, a month, a year and a time goes to the lenient parser, which would guess the rest.
    whole = rf"(?:{_DAY_AND_MONTH.replace('(', '(?:')}|[A-Za-z]{{3}}.*\d{{4}}|\d-[A-Za-z]{{3}}-\d\d |^\d{{4}}\D\d\d?\D\d)"
    rest = dates.isna() & column.str.contains(whole) & column.str.contains(r"\d:\d\d")
    for rows, first in (
        (rest & column.str.match(r"\d{4}"), False),
        (rest & ~column.str.match(r"\d{4}"), day_first),
    ):
        if rows.any():
            with warnings.catch_warnings(action="ignore"):
                found = pd.to_datetime(
                    column[rows], format="mixed", dayfirst=first, errors="coerce", utc=True
                )
            dates[rows] = (found if utc else found.dt.tz_localize(None)).dt.as_unit("us")
    return dates


def _counted_times(
    raw: RawRecords, name: str, unit: str | None, comma_decimals: bool
) -> np.ndarray:
    rounded = raw.text(name).str.contains(r"^\d[.,]\d{1,6}[eE]\+?(?:09|1\d)$")
    if rounded.sum() > raw.text(name).count() / 2:
        raise raw.ambiguous(name, rounded, "was rounded by a spreadsheet", "export the log again")
    counts = numbers(raw, name, comma_decimals)
    known = counts[counts > 0]
    typical = np.median(known) if len(known) else 0
    if unit == "excel":
        dates = pd.Series(
            pd.to_datetime(np.round((counts.clip(0, 1e5) - 25_569) * 86_400), unit="s")
        )
        return unix_seconds(dates, raw.context.timezone)
    if unit is not None and unit not in SECONDS:
        raise LogError(
            f"the unit of {name} is {unit!r}; choose from {', '.join(SECONDS)}, excel, or a date format"
        )
    if unit is None and (
        1.9e13 < typical < 2.1e13 or (30_000 < typical < 60_000 and (known % 1 > 0).any())
    ):
        fix = f"say which with --columns {name}=COLUMN:seconds, :excel or :%Y%m%d%H%M%S"
        raise raw.ambiguous(name, counts > 0, "may be a count of seconds or a date", fix)
    seconds = (
        counts * SECONDS[unit]
        if unit
        else counts / 1000 ** np.searchsorted([1e11, 1e14, 1e17], typical)
    )
    return np.where(
        (seconds < 0) | ((seconds == 0) & (typical > 1e8)), np.nan, seconds
    )  # 0 and -1 mean "never"
