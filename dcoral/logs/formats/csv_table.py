"""CSV, as programs and spreadsheets save it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from dcoral.logs.context import ReadContext
from dcoral.logs.parsing import delimited, headers, text
from dcoral.logs.parsing.job_columns import parse_jobs
from dcoral.logs.parsing.sacct_fields import Layout
from dcoral.logs.parsing.sections import Row, sections


def recognises(head: str) -> bool:
    if "\0" in head:
        return False
    names = _find_header(head, ReadContext()).names
    return len(names) > 3 and _count_known(names, ReadContext()) >= 3


def might_be(head: str) -> bool:
    """Whether the text is a table, though with names that are not known."""
    lines = [line for line in head.split("\n", 30)[:30] if line.strip()]
    return "\0" not in head and any(
        sum(line.count(mark) >= 3 for line in lines) > len(lines) / 2
        for mark in delimited.DELIMITERS
    )


def read(paths: Sequence[Path], context: ReadContext) -> list[pd.DataFrame]:
    parts = []
    for path in paths:
        header = _find_header(text.head(path), context)
        for names, raw in sections(_rows(path, header, context), path, context):
            raw.comma_decimals = header.delimiter != ","
            parts.append(parse_jobs(raw, headers.is_sacct(names)))
    return parts


def _count_known(names: Sequence[str], context: ReadContext) -> int:
    positions, _ = headers.match(names, context)
    return len(positions)


def _find_header(head: str, context: ReadContext) -> delimited.Header:
    return delimited.find_header(head, lambda names: _count_known(names, context), enough=5)


def _rows(path: Path, header: delimited.Header, context: ReadContext) -> Iterator[Row]:
    sample = text.head(path).split("\n")
    layout = Layout(header.names, header.delimiter, sample, context)
    yield layout.names, header.line, layout.names
    for number, row in delimited.rows(path, header):
        width = len(layout.names)
        # A header runs on from the row before it, if that export had no last newline.
        if (_only_words(row) or _only_words(row[width:])) and _count_known(row, context) >= 3:
            row = [name.strip('\ufeff" ') for name in row]
            layout = Layout(row, header.delimiter, sample, context)
        elif len(row) != width:
            row = _fitted(row, layout, path, number)
        if row:
            yield layout.names, number, row


def _only_words(cells: list[str]) -> bool:
    """Whether these cells could be a header: there are several, and none begins with a digit."""
    for cell in cells:
        if cell[:1].isdigit():
            return False
    return sum(map(bool, cells)) > 3


def _fitted(row: list[str], layout: Layout, path: Path, number: int) -> list[str]:
    """A row that is not as wide as its header, mended; or else counted as broken, and empty."""
    width = len(layout.names)
    padded = not "".join(row[width:]).strip() and not any(layout.names[len(row) :])
    if len(row) > width and {"jobid", "submit"} <= {*layout.columns}:
        # sacct quotes nothing, whatever its delimiter.
        fitted = (padded and layout.fit(row[:width])) or layout.fit(row)
        if fitted:
            return fitted
    if padded:
        return row
    layout.context.reject(path, number, f"{len(row)} fields where the header has {width}")
    return []
