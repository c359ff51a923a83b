"""CSV, as programs and spreadsheets save it."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from dcoral.logs import columns, frames, text
from dcoral.logs.reading import LogError, Reading

DELIMITERS = ",;\t|"


def recognises(head: str) -> bool:
    return "\0" not in head and _find_header(head, Reading())[0] >= 3


def might_be(head: str) -> bool:
    """Whether the text is a table, though with names that are not known."""
    lines = [line for line in head.split("\n", 30)[:30] if line.strip()]
    return "\0" not in head and any(
        sum(line.count(mark) >= 3 for line in lines) > len(lines) / 2 for mark in DELIMITERS
    )


def read(paths: Sequence[Path], reading: Reading) -> pd.DataFrame:
    parts = []
    for path in paths:
        _, line, delimiter, header = _find_header(text.head(path), reading)
        found = columns.check(header, f"{path}, line {line}", reading, frames.ADVICE)
        positions = {name: at for name, (at, _) in found.items()}
        table = columns.text_table(_rows(path, line, delimiter, header, reading), positions, str(path))
        units = {name: unit for name, (_, unit) in found.items()}
        parts.append(frames.convert(table, header, units, reading, comma_decimals=delimiter != ","))
    return frames.join(parts, reading)


def _find_header(head: str, reading: Reading) -> tuple[int, int, str, list[str]]:
    """Of the first lines, the one with the most known names: how many, its number, delimiter and names."""
    candidates = [(0, 1, ",", [""])]
    for number, line in enumerate(head.split("\n", 30)[:30], 1):
        for delimiter in DELIMITERS:
            if line.count(delimiter) >= 3:
                header = next(csv.reader([line[:20_000]], delimiter=delimiter, skipinitialspace=True))
                candidates.append((len(columns.match(header, reading)), number, delimiter, header))
    return max(candidates, key=lambda found: (found[0], sum(map(bool, found[3])) >= 4))


def _rows(
    path: Path, after: int, delimiter: str, header: list[str], reading: Reading
) -> Iterator[tuple[int, list[str]]]:
    width = max(at for at, name in enumerate(header) if name.strip()) + 1
    lines = (line + "\n" for _, line in islice(text.lines(path), after, None))
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), after
    try:
        for row in reader:
            first, number = number + 1, after + reader.line_num
            if not "".join(row).strip() or row == header:
                continue
            if number > first and any(value.count(delimiter) >= width - 1 for value in row):
                raise LogError(f"{path}, line {first}: a quote is not closed, and swallows the rows after it")
            if len(row) < width or "".join(row[len(header) :]).strip():
                reading.reject(path, first, f"{len(row)} fields where the header has {len(header)}")
            else:
                yield first, row
    except csv.Error:
        raise LogError(f"{path}, line {number + 1}: a quote is not closed, or a field is too long") from None
