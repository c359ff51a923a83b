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
    names = delimited.find_header(head, {}).names
    return len(names) > 3 and len(headers.recognised(names)) >= 3


def might_be(head: str) -> bool:
    """Whether the text is a table, though with names that are not known."""
    lines = [line for line in head.split("\n", 30)[:30] if line.strip()]
    return "\0" not in head and any(
        sum(line.count(mark) >= 3 for line in lines) > len(lines) / 2
        for mark in delimited.DELIMITERS
    )


def read(paths: Sequence[Path], context: ReadContext) -> Iterator[pd.DataFrame]:
    for path in paths:
        for layout, raw in sections(_rows(path, context)):
            yield parse_jobs(raw, headers.is_sacct(layout.names))


def _rows(path: Path, context: ReadContext) -> Iterator[Row]:
    header = delimited.find_header(text.head(path), context.columns)
    layout = Layout(header.names, header.delimiter, path, context)
    yield layout, header.line, header.names
    for number, row in delimited.rows(path, header):
        width = len(layout.names)
        # A header runs on from the row before it, if that export had no last newline.
        could_be_header = _only_words(row) or _only_words(row[width:])
        if could_be_header and headers.count_known(row, context.columns) >= 3:
            row = [name.strip('\ufeff" ') for name in row]
            layout = Layout(row, header.delimiter, path, context)
        elif len(row) != width:
            row = _fitted(row, layout, number)
        if row:
            yield layout, number, row


def _only_words(cells: list[str]) -> bool:
    """Whether these cells could be a header: there are several, and none begins with a digit."""
    for cell in cells:
        if cell[:1].isdigit():
            return False
    return sum(map(bool, cells)) > 3


def _fitted(row: list[str], layout: Layout, number: int) -> list[str]:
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
    layout.reject(number, row)
    return []
