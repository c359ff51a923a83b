"""CSV, as programs and spreadsheets save it."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import headers, text
from dcoral.logs.parsing.job_columns import parse_jobs
from dcoral.logs.parsing.raw_records import RawRecords, text_table
from dcoral.logs.parsing.repeats import one_per_job
from dcoral.logs.parsing.sacct_lines import fit

DELIMITERS = ",;\t|"


def recognises(head: str) -> bool:
    return "\0" not in head and _find_header(head, ReadContext())[0] >= 3


def might_be(head: str) -> bool:
    """Whether the text is a table, though with names that are not known."""
    lines = [line for line in head.split("\n", 30)[:30] if line.strip()]
    return "\0" not in head and any(
        sum(line.count(mark) >= 3 for line in lines) > len(lines) / 2 for mark in DELIMITERS
    )


def read(paths: Sequence[Path], context: ReadContext) -> pd.DataFrame:
    parts = []
    for path in paths:
        _, line, delimiter, header = _find_header(text.head(path), context)
        found = headers.require(header, f"{path}, line {line}", context)
        positions = {name: at for name, (at, _) in found.items()}
        joins: list[int] = []
        table = text_table(
            _rows(path, line, delimiter, header, joins, context), positions, str(path)
        )
        units = {name: unit for name, (_, unit) in found.items()}
        jobs = parse_jobs(
            RawRecords(table, context), units, delimiter != ",", headers.is_sacct(header)
        )
        parts += [export for _, export in jobs.groupby(np.searchsorted(joins, jobs["line"]))] or [
            jobs
        ]
    return one_per_job(parts, context)


def _find_header(head: str, context: ReadContext) -> tuple[int, int, str, list[str]]:
    """Of the first lines, the one with the most known names: how many, its number, delimiter and names."""
    candidates = [(0, 1, ",", [""])]
    for number, line in enumerate(head.split("\n", 30)[:30], 1):
        for delimiter in DELIMITERS:
            if line.count(delimiter) >= 3:
                header = next(
                    csv.reader([line[:20_000]], delimiter=delimiter, skipinitialspace=True)
                )
                candidates.append((len(headers.match(header, context)), number, delimiter, header))
        if candidates[-1][0] >= 6:
            break
    return max(candidates, key=lambda found: (found[0], sum(map(bool, found[3])) >= 4))


def _rows(
    path: Path,
    after: int,
    delimiter: str,
    header: list[str],
    joins: list[int],
    context: ReadContext,
) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows. Fills `joins` with the lines at which the header comes again, as another export begins."""
    sacct = headers.is_sacct(header)
    width = max(at for at, name in enumerate(header) if name.strip()) + 1
    lines = (line + "\n" for _, line in islice(text.lines(path), after, None))
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), after
    try:
        for row in reader:
            first, number = number + 1, after + reader.line_num
            if row == header:
                joins.append(first)
            if not "".join(row).strip() or row == header:
                continue
            if sacct and len(row) > len(header):  # sacct quotes nothing, whatever its delimiter
                padded = not "".join(row[len(header) :]).strip() and fit(
                    row[: len(header)], header, delimiter
                )
                row = padded or fit(row, header, delimiter) or row
            if number > first and any(value.count(delimiter) >= width - 1 for value in row):
                raise LogError(
                    f"{path}, line {first}: a quote is not closed, and swallows the rows after it"
                )
            if len(row) < width or "".join(row[len(header) :]).strip():
                context.reject(path, first, f"{len(row)} fields where the header has {len(header)}")
            else:
                yield first, row
    except csv.Error:
        raise LogError(
            f"{path}, line {number + 1}: a quote is not closed, or a field is too long"
        ) from None
