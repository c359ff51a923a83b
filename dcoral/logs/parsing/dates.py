"""Columns of dates and times. Like numbers, a column is read one way or not at all."""

import re
import warnings

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, HOUR, MINUTE
from dcoral.logs.clock import unix_seconds
from dcoral.logs.parsing import scalars
from dcoral.logs.parsing.numbers import NUMERIC, SECONDS, check_unit, numbers
from dcoral.logs.parsing.raw_records import RawRecords

_YEAR_LAST = r"^\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)\b"
_OVER_12 = r"(?:1[3-9]|[23]\d)"
_DAY_FIRST = rf"{_OVER_12}[-/]\d\d?[-/]|\d\d?\.\d\d?\.\d"
_MONTH_FIRST = rf"\d\d?[-/.]{_OVER_12}[-/.]"
_WHOLE_DATE = rf"{_YEAR_LAST}|[A-Za-z]{{3}}.*\d{{4}}|\d-[A-Za-z]{{3}}-\d\d |^\d{{4}}\D\d\d?\D\d"
_RELATIVE = r"(?:Ystday |Tomorr |[A-Z][a-z]{2} |\d\d? [A-Z][a-z]{2} )?\d\d?:\d\d(?::\d\d)?"
_CLOCK = r":\d\d(?:[.,]\d+)? ?(?:[AP]M )?"
_OFFSET = r"(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?"
_EXCEL_1970 = 25_569  # the number that a spreadsheet gives to 1 January 1970


def times(raw: RawRecords, name: str, not_before: np.ndarray | float = np.nan) -> np.ndarray:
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
    zoned = column.str.contains(f"{_CLOCK}(?:Z|UTC|GMT|{_OFFSET})$") | ("%z" in unit)
    timezone = raw.context.timezone
    if not timezone and column[~zoned].count():
        raw.context.note(
            "the log's times name no zone and are read as UTC; "
            "give --timezone if the clocks changed within it"
        )
    dates = _dates(raw, name, date_format)
    raw.reject((dates.isna() & column.notna()).to_numpy(), name)
    earlier = unix_seconds(dates, timezone)
    local = np.where(earlier < not_before, unix_seconds(dates, timezone, summer=False), earlier)
    return np.where(zoned, unix_seconds(dates, "UTC"), local)


def offsets(raw: RawRecords, name: str) -> np.ndarray:
    """Seconds ahead of UTC, of the times that end in an offset such as +09 or -03:30."""
    column = raw.text(name)
    endings = column.str[-6:].where(column.str.contains(f"{_CLOCK}{_OFFSET}$"))
    seconds = {}
    for ending in endings.dropna().unique():
        sign, hours, minutes = re.findall(r"([-+])(\d\d?):?(\d\d|)$", ending)[0]
        seconds[ending] = int(sign + hours) * HOUR + int(sign + "0" + minutes) * MINUTE
    return endings.map(seconds).to_numpy(float)


def _dates(raw: RawRecords, name: str, date_format: str | None) -> pd.Series:
    """Datetimes with no zone: in UTC where the text names one, and otherwise as written."""
    column = raw.text(name)
    dates = pd.to_datetime(column, "coerce", format=date_format or "ISO8601", utc=True)
    # Only a whole date and time goes to the lenient parser, which would guess what is missing.
    rest = column[dates.isna()]
    rest = rest[rest.str.contains(_WHOLE_DATE) & rest.str.contains(r"\d:\d\d")]
    if len(rest) and not date_format:
        dates = dates.dt.as_unit("us")
        # That parser would also read GMT+9 with the opposite sign.
        rest = rest.str.replace(r"(?:UTC|GMT)([-+])", r"\1", regex=True)
        for year_last, values in rest.groupby(rest.str.match(_YEAR_LAST)):
            day_first = year_last and _day_comes_first(raw, name)
            with warnings.catch_warnings(action="ignore"):
                found = pd.to_datetime(values, "coerce", day_first, format="mixed", utc=True)
            dates[found.index] = found.dt.as_unit("us")
    return dates.dt.tz_localize(None)


def _day_comes_first(raw: RawRecords, name: str) -> bool:
    """Whether 01/02/2019 is in February, judged by the table's dates together."""
    dates = pd.concat(map(raw.text, ["submit", "start", "end"]))
    day_first = dates.str.match(_DAY_FIRST).any()
    if day_first == dates.str.match(_MONTH_FIRST).any():
        raise raw.ambiguous(
            name,
            raw.text(name).str.match(_YEAR_LAST),
            "may have the day or the month first; "
            f"give the format, as in --columns '{name}=COLUMN:%d/%m/%Y %H:%M:%S'",
        )
    return day_first


def _counted_times(raw: RawRecords, name: str, unit: str) -> np.ndarray:
    """Unix seconds, from a count of `unit`; with none, of seconds or of 1,000ths of them."""
    column = raw.text(name)
    rounded = column.str.contains(r"^\d[.,]\d{1,6}[eE]\+?(?:09|1\d)$")
    if rounded.sum() > column.count() / 2:
        raise raw.ambiguous(name, rounded, "was rounded by a spreadsheet; export the log again")
    counts = numbers(raw, name)
    if unit == "excel":
        seconds = np.round((counts.clip(0, 1e5) - _EXCEL_1970) * DAY)
        return unix_seconds(pd.Series(pd.to_datetime(seconds, unit="s")), raw.context.timezone)
    known = pd.Series(counts[counts > 0])
    typical = known.median()
    like_digits_of_a_date = 1.9e13 < typical < 2.1e13
    like_excel = 30_000 < typical < 60_000 and (known % 1 > 0).any()
    if unit:
        check_unit(name, unit, [*SECONDS, "excel"])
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
