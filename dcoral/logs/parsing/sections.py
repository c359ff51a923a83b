"""A text file's rows as tables. Exports may have been joined, each under a header of its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from dcoral.logs.parsing import headers
from dcoral.logs.parsing.raw_records import RawRecords, text_table
from dcoral.logs.parsing.sacct_fields import Layout

# The layout in force, the line's number and its fields. A header is a row too, and comes first.
Row = tuple[Layout, int, Sequence[str]]


def sections(
    rows: Iterable[Row], advice: str = headers.ADVICE
) -> Iterator[tuple[Layout, RawRecords]]:
    """The layout and records of each run of rows under like headers.

    Each record's `export` counts the headers above it.
    """
    for layout, group in groupby(rows, key=itemgetter(0)):
        section = iter(group)
        _, first_line, header = next(section)
        where = f"{layout.path}, line {first_line}"
        positions, units = headers.require(header, where, layout.context, advice)
        table = text_table(
            ((line, fields) for _, line, fields in section), positions, str(layout.path)
        )
        is_header = table["submit"] == header[positions["submit"]]
        table["export"] = is_header.cumsum()
        comma_decimals = layout.delimiter != ","
        yield layout, RawRecords(table[~is_header], layout.context, units, comma_decimals)
