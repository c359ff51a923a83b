"""Which files are logs, and in which format, told from their content."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.formats import csv_table, parquet, pbs, sacct_json, sacct_text, swf, unread
from dcoral.logs.parsing import text
from dcoral.logs.parsing.sacct_lines import ADVICE

# A format is anything with `recognises(head)`, and a `read(paths, context)` that gives tables of
# records. The first match wins.
FORMATS: dict[str, Any] = {
    "Parquet": parquet,
    "sacct JSON": sacct_json,
    "PBS": pbs,
    "sacct": sacct_text,
    "SWF": swf,
    "CSV": csv_table,
}
# The first two lines each hold a date and time or a Unix time, as only rows do.
_NO_HEADER = re.compile(r"\s*(?:(?=.*(?:\d-\d\d[T ]\d\d:\d\d|\b1\d{9}\b)).*+\s*+|\Z){2}")


def files_by_format(given: list[Path], context: ReadContext) -> dict[str, list[Path]]:
    """A file that is named must be a log; a folder may hold other things, which are reported."""
    files = defaultdict(list)
    for path in dict.fromkeys(given):
        for file in _files(path, context):
            head = text.head(file)
            if kind := _format(head, any_table=file == path or bool(context.columns)):
                files[kind].append(file)
            elif file == path and (head.strip() or len(given) == 1):
                raise LogError(f"{file}: {_why_not(file, head)}")
            elif head.strip():
                context.note(f"{file} was skipped: {_why_not(file, head)}")
    if not files:
        where = ", ".join(map(str, given)) or "no path was given"
        raise LogError("; ".join([f"{where}: no log files found", *context.notes[:2]]))
    return files


def is_log(path: Path) -> bool:
    """Whether `read_log` might take this file, were it in a folder."""
    return path.is_file() and bool(_format(text.head(path), any_table=True))


def _files(path: Path, context: ReadContext) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        # The _metadata and _common_metadata of a Parquet dataset hold no rows.
        inside = sorted(set(path.glob("[!.]*")) - set(path.glob("_*metadata")))
        if any(map(Path.is_dir, inside)):
            context.note(
                f"the subfolders of {path} are not searched; "
                f"to read them, name each, as in {path}/*/ or {path}/*/*/"
            )
        yield from filter(Path.is_file, inside)
    elif path.exists():
        raise LogError(f"{path}: a pipe or device cannot be read twice; save the log to a file")
    else:
        raise LogError(f"{path}: no such file or folder")


def _format(head: str, any_table: bool) -> str | None:
    """With `any_table`, a table with unknown names is CSV, whose reader says what it lacks."""
    if unread.refusal(head):
        return None
    for kind, reader in FORMATS.items():
        if reader.recognises(head):
            return kind
    if any_table and csv_table.might_be(head) and not _NO_HEADER.match(head):
        return "CSV"
    return None


def _why_not(path: Path, head: str) -> str:
    if not head.strip():
        return "the file is empty"
    if refusal := unread.refusal(head):
        return refusal
    if re.search(r"[\0-\x08]", head):
        return "this is a binary file, not a log"
    if _NO_HEADER.match(head):
        return (
            "there is no header, and the columns are not in Open XDMoD's present order. "
            f"Add a line that names them, or, if this is from Slurm: {ADVICE}"
        )
    next(text.lines(path), None)  # an endless first line has a message of its own
    return f"not in a known format ({', '.join(FORMATS)})"
