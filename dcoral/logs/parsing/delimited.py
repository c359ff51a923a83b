"""Tables of delimited text, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import text
from dcoral.logs.parsing.headers import count_known, plain
from dcoral.logs.parsing.numbers import job_ids, numbers
from dcoral.logs.parsing.raw_records import RawRecords, text_table

DELIMITERS = ",;\t|"


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(head: str, given: Mapping[str, str]) -> Header:
    """The line with the most names that are usual or `given`: a title may stand above it."""
    by_merit = {(0, 0): Header(1, ",", [""])}
    for number, line in enumerate(head.split("\n", 30)[:30], 1):
        for mark in filter(line.count, DELIMITERS):
            cells = next(csv.reader([line[:20_000]], delimiter=mark, skipinitialspace=True))
            header = Header(number, mark, [cell.strip() for cell in cells])
            known = count_known(header.names, given)
            if known >= 5:
                return header
            filled = min(sum(map(bool, cells)), 4)  # a title fills fewer cells
            by_merit.setdefault((known, filled), header)
    return by_merit[max(by_merit)]


def rows(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The line number and fields of each row below the header that is not blank."""
    lines = (line for _, line in islice(text.lines(path), header.line, None))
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
    header = find_header(text.head(path), {"job_id": "job_id"})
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
    cells = text_table(iter(numbered), positions, str(path))
    raw = RawRecords(cells, ReadContext(), comma_decimals=header.delimiter != ",")
    table = cells[list(positions)].assign(job_id=job_ids(cells["job_id"]))
    for name in positions:
        if re.fullmatch(numeric, name):
            table[name] = numbers(raw, name, needed=False)
    return table.set_axis(cells["line"])
