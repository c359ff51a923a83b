"""Tables of delimited text, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import text
from dcoral.logs.parsing.headers import plain
from dcoral.logs.parsing.numbers import job_ids, numbers
from dcoral.logs.parsing.raw_records import RawRecords, text_table

DELIMITERS = ",;\t|"


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(head: str, count_known: Callable[[list[str]], int], enough: int) -> Header:
    """The first line with `enough` known names, or else the likeliest: a title may stand above."""
    best = Header(1, ",", [""])
    best_merit = 0, 0
    for number, line in enumerate(head.split("\n", 30)[:30], 1):
        for mark in filter(line.count, DELIMITERS):
            cells = next(csv.reader([line[:20_000]], delimiter=mark, skipinitialspace=True))
            header = Header(number, mark, [cell.strip() for cell in cells])
            known = count_known(header.names)
            if known >= enough:
                return header
            merit = known, min(sum(map(bool, cells)), 4)  # a title fills fewer cells
            if merit > best_merit:
                best, best_merit = header, merit
    return best


def rows(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The line number and fields of each row below the header that is not blank."""
    lines = (line + "\n" for _, line in islice(text.lines(path), header.line, None))
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    delimiters_in_a_row = len(header.names) - 1
    number = header.line + 1
    try:
        for row in reader:
            following = header.line + reader.line_num + 1
            if following > number + 1 and any(
                value.count(header.delimiter) >= delimiters_in_a_row for value in row
            ):
                raise LogError(
                    f"{path}, line {number}: a quote is not closed, and swallows the rows after it"
                )
            if "".join(row).strip():
                yield number, row
            number = following
    except csv.Error:
        raise LogError(
            f"{path}, line {number}: a quote is not closed, or a field is too long"
        ) from None


def read_table(path: Path, numeric: str) -> pd.DataFrame:
    """A file of values by job, such as predictions, read as a log's table would be.

    The index is the line number. Names are in lower case, with `_` for a blank, and one is
    `job_id`. Columns whose names match the pattern `numeric` hold floats, NaN where a value is
    not a number; the others hold text. A file that has two readings raises `LogError`.
    """
    header = find_header(text.head(path), lambda names: "jobid" in map(plain, names), 1)
    names = [
        "job_id" if plain(name) == "jobid" else name.lower().replace(" ", "_")
        for name in header.names
    ]
    positions = {name: at for at, name in enumerate(names) if name}
    if "job_id" not in positions or len(positions) < sum(map(bool, names)):
        raise LogError(f"{path}, line {header.line}: the header needs job_id, and no name twice")
    numbered = list(rows(path, header))
    for line, row in numbered:
        if len(row) != len(names):
            raise LogError(
                f"{path}, line {line}: {len(row)} fields where the header has {len(names)}"
            )
    cells = text_table(numbered, positions, str(path))
    raw = RawRecords(cells, ReadContext(), comma_decimals=header.delimiter != ",")
    table = raw.table[list(positions)].assign(job_id=job_ids(raw.text("job_id")))
    for name in positions:
        if re.fullmatch(numeric, name):
            table[name] = numbers(raw, name, needed=False)
    return table.set_axis(raw.table["line"])
