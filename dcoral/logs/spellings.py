"""Numbers, durations and dates in tables, as programs and spreadsheets spell them.

A column is read one way or not at all: where two readings are possible, the error says how to choose.
"""

import re
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from dcoral.logs import values
from dcoral.logs.clock import unix_seconds
from dcoral.logs.fields import Fields, plain_numbers
from dcoral.logs.reading import LogError

SECONDS = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
_GROUPING = re.compile(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3})")
_NUMERIC = "[-+]?[0-9][0-9.,'’ \u00a0\u202f]*(?:[eE][-+]?[0-9]+)?"
_DAY_AND_MONTH = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d\d)\b"


def ambiguous(fields: Fields, name: str, rows: pd.Series | np.ndarray, problem: str, fix: str) -> LogError:
    row = int(np.argmax(rows))
    return LogError(f"{fields.where(row)}: {name} {str(fields.table[name].iloc[row])!r} {problem}; {fix}")


def number_parser(fields: Fields, name: str, comma_decimals: bool) -> Callable[[str], float]:
    """The column's own values must show whether its comma, or its point, marks decimals or thousands."""
    column = fields.text(name)
    numeric = column.where(column.str.fullmatch(_NUMERIC))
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
                fix = "save the file without thousands separators, and without exactly three decimals"
                raise ambiguous(fields, name, marked[mark], "may hold thousands or decimals", fix)
    thousands = re.compile(rf"[{',' if decimal == '.' else '.'}](?=\d{{3}}(\D|$))")
    return lambda text: values.number(thousands.sub("", _GROUPING.sub("", text)).replace(",", "."))


def numbers(fields: Fields, name: str, comma_decimals: bool, needed: bool = True) -> np.ndarray:
    doubtful = comma_decimals and fields.text(name).str.contains(".", regex=False).any()
    if not doubtful and (plain_values := plain_numbers(fields.text(name))) is not None:
        return plain_values
    plain = number_parser(fields, name, comma_decimals)
    return fields.parse(name, lambda text: values.count(text) if text[-1] in "KM" else plain(text), needed=needed)


def bare_numbers(fields: Fields, name: str) -> pd.Series:
    return fields.text(name).str.fullmatch(_NUMERIC)


def durations(fields: Fields, name: str, unit: str | None, comma_decimals: bool) -> np.ndarray:
    """Seconds. `unit` is that of a bare number (else seconds), and of the first part of a value like 10:30."""
    if unit is not None and unit not in SECONDS:
        raise LogError(f"the unit of {name} is {unit!r}; choose from {', '.join(SECONDS)}")
    scale = SECONDS[unit or "seconds"]
    if name not in fields or bare_numbers(fields, name).sum() == fields.text(name).count():
        return numbers(fields, name, comma_decimals) * scale
    two_parts = fields.text(name).str.fullmatch(r"\d+:\d\d")
    if two_parts.any() and unit not in ("minutes", "hours"):
        fix = f"say which with --columns {name}=COLUMN:hours or {name}=COLUMN:minutes"
        raise ambiguous(fields, name, two_parts, "may be hours:minutes or minutes:seconds", fix)
    plain = number_parser(fields, name, comma_decimals)

    def parse(text: str) -> float:
        if re.fullmatch(_NUMERIC, text):
            return plain(text) * scale
        if re.fullmatch(r"\d+:\d\d", text):
            return values.duration(text) * scale / 60
        if re.fullmatch(r"[-\d:.,]+", text):
            return values.duration(text.replace(",", "."))
        if text.lower() in values.NO_VALUE:
            return np.nan
        return pd.Timedelta(text).total_seconds()  # "1 days 02:00:00", "2h30m"

    return fields.parse(name, parse)


def day_comes_first(fields: Fields, names: Sequence[str]) -> bool:
    """Whether 01/02/2019 is in February, judged by all of a table's dates together."""
    for name in names:
        dates = fields.text(name)
        if not dates.str.contains(_DAY_AND_MONTH.replace("(", "(?:")).any():
            continue
        parts = pd.concat([fields.text(one).drop_duplicates().str.extract(_DAY_AND_MONTH) for one in names]).dropna()
        first, second = parts[0].astype(int), parts[2].astype(int)
        day_first, month_first = (first > 12).any() or (parts[1] == ".").all(), (second > 12).any()
        if day_first != month_first or (first == second).all():
            return bool(day_first)
        fix = f"give the format, as in --columns '{name}=COLUMN:%d/%m/%Y %H:%M:%S'"
        raise ambiguous(fields, name, dates.notna(), "may have the day or the month first", fix)
    return False


def times(
    fields: Fields, name: str, spelling: str | None, day_first: bool, comma_decimals: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Unix seconds, twice: they differ in the hour that a clock repeats each autumn."""
    column = fields.text(name)
    column = column.mask(column.str.lower().isin(values.NO_VALUE))
    is_format = spelling is not None and "%" in spelling and spelling != "%s"
    if not is_format and 2 * column.str.fullmatch(_NUMERIC).sum() >= column.count():
        seconds = _counted_times(fields, name, None if spelling == "%s" else spelling, comma_decimals)
        return seconds, seconds
    relative = column.str.contains(r"^(?:Ystday |Tomorr |[A-Z][a-z]{2} |\d\d? [A-Z][a-z]{2} )?\d\d?:\d\d(?::\d\d)?$")
    if relative.any():
        fix = "export with SLURM_TIME_FORMAT=%s, or write whole dates"
        raise ambiguous(fields, name, relative, "is not a whole date and time", fix)
    zoned = column.str.contains(r":\d\d(?:[.,]\d+)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$")
    earlier, later = np.full((2, len(column)), np.nan)
    for rows, utc in (zoned.to_numpy(), True), ((~zoned & column.notna()).to_numpy(), False):
        if rows.any():
            dates = _dates(column[rows], spelling if is_format else None, day_first, utc)
            earlier[rows] = unix_seconds(dates, fields.reading.timezone)
            later[rows] = unix_seconds(dates, fields.reading.timezone, summer=False)
            if not utc and not fields.reading.timezone:
                fields.reading.note(
                    "the log's times name no zone and are read as UTC; give --timezone if the clocks changed within it"
                )
    fields.reject(np.isnan(earlier) & column.notna().to_numpy(), name)
    return earlier, later


def _dates(column: pd.Series, spelling: str | None, day_first: bool, utc: bool) -> pd.Series:
    if spelling:
        return pd.to_datetime(column, format=spelling, errors="coerce", utc=utc)
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=utc).dt.as_unit("us")
    # Only what holds a day, a month, a year and a time goes to the lenient parser, which would guess the rest.
    whole = (
        rf"(?:{_DAY_AND_MONTH.replace('(', '(?:')}|[A-Za-z]{{3}}.*\d{{4}}|\d-[A-Za-z]{{3}}-\d\d |^\d{{4}}\D\d\d?\D\d)"
    )
    rest = dates.isna() & column.str.contains(whole) & column.str.contains(r"\d:\d\d")
    for rows, first in ((rest & column.str.match(r"\d{4}"), False), (rest & ~column.str.match(r"\d{4}"), day_first)):
        if rows.any():
            with warnings.catch_warnings(action="ignore"):
                found = pd.to_datetime(column[rows], format="mixed", dayfirst=first, errors="coerce", utc=True)
            dates[rows] = (found if utc else found.dt.tz_localize(None)).dt.as_unit("us")
    return dates


def _counted_times(fields: Fields, name: str, unit: str | None, comma_decimals: bool) -> np.ndarray:
    rounded = fields.text(name).str.contains(r"^\d[.,]\d{1,6}[eE]\+?(?:09|1\d)$")
    if rounded.sum() > fields.text(name).count() / 2:
        raise ambiguous(fields, name, rounded, "was rounded by a spreadsheet", "export the log again")
    counts = numbers(fields, name, comma_decimals)
    known = counts[counts > 0]
    typical = np.median(known) if len(known) else 0
    if unit == "excel":
        dates = pd.Series(pd.to_datetime(np.round((counts.clip(0, 1e5) - 25_569) * 86_400), unit="s"))
        return unix_seconds(dates, fields.reading.timezone)
    if unit is not None and unit not in SECONDS:
        raise LogError(f"the unit of {name} is {unit!r}; choose from {', '.join(SECONDS)}, excel, or a date format")
    if unit is None and (1.9e13 < typical < 2.1e13 or (30_000 < typical < 60_000 and (known % 1 > 0).any())):
        fix = f"say which with --columns {name}=COLUMN:seconds, :excel or :%Y%m%d%H%M%S"
        raise ambiguous(fields, name, counts > 0, "may be a count of seconds or a date", fix)
    seconds = counts * SECONDS[unit] if unit else counts / 1000 ** np.searchsorted([1e11, 1e14, 1e17], typical)
    return np.where((seconds < 0) | ((seconds == 0) & (typical > 1e8)), np.nan, seconds)  # 0 and -1 mean "never"
