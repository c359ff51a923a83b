"""A text file's rows as tables. Exports may have been joined, each under a header of its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from dcoral.logs.context import ReadContext
from dcoral.logs.parsing import headers
from dcoral.logs.parsing.raw_records import RawRecords, text_table

# The names in force, the line's number and its fields. A header is a row too, and comes first.
Row = tuple[Sequence[str], int, Sequence[str]]


def sections(
    rows: Iterable[Row], path: Path, context: ReadContext, advice: str = headers.ADVICE
) -> Iterator[tuple[Sequence[str], RawRecords]]:
    """The header and records of each run of rows under like headers.

    Each record's `header_line` tells which export it came from.
    """
    for header, group in groupby(rows, key=lambda row: row[0]):
        section = iter(group)
        _, first_line, _ = next(section)
        positions, units = headers.require(header, f"{path}, line {first_line}", context, advice)
        table = text_table(((line, fields) for _, line, fields in section), positions, str(path))
        is_header = table["submit"] == header[positions["submit"]]
        table["header_line"] = table["line"].where(is_header).ffill()
        yield header, RawRecords(table[~is_header], context, units)
