"""Which files are logs, and in which format, told from their content."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.formats import csv_table, parquet, pbs, sacct_json, sacct_text, swf, unread
from dcoral.logs.parsing import text

# A format is anything with `recognises(head)` and `read(paths, context)`. The first match wins.
FORMATS: dict[str, Any] = {
    "Parquet": parquet,
    "sacct JSON": sacct_json,
    "PBS": pbs,
    "sacct": sacct_text,
    "SWF": swf,
    "CSV": csv_table,
}


def files_by_format(given: list[Path], context: ReadContext) -> dict[str, list[Path]]:
    """A file that is named must be a log; a folder may hold other things, which are reported."""
    files = defaultdict(list)
    for path in dict.fromkeys(given):
        if not path.exists():
            raise LogError(f"{path}: no such file or folder")
        if not (path.is_file() or path.is_dir()):
            raise LogError(
                f"{path}: a pipe or device cannot be read twice; save the log to a file first"
            )
        inside = (
            sorted(file for file in path.glob("[!.]*") if file.is_file())
            if path.is_dir()
            else [path]
        )
        for file in inside:
            head = text.head(file)
            if kind := _format(head, any_table=file == path or bool(context.columns)):
                files[kind].append(file)
            elif file == path and (head.strip() or len(given) == 1):
                raise LogError(f"{file}: {_why_not(file, head)}")
            elif head.strip():
                context.note(f"{file} was skipped: {_why_not(file, head)}")
    if not files:
        why = "".join(f"; {note}" for note in context.notes[:1])
        raise LogError(
            f"{', '.join(map(str, given)) or 'no path was given'}: no log files found{why}"
        )
    return files


def is_log(path: Path) -> bool:
    """Whether `read_log` might take this file, were it in a folder."""
    return path.is_file() and bool(_format(text.head(path), any_table=True))


def _format(head: str, any_table: bool) -> str | None:
    """With `any_table`, a table with unknown names is CSV too, whose reader says which columns it could not find."""
    if _looks_like_html(head) or unread.refusal(head):
        return None
    kind = next((kind for kind, reader in FORMATS.items() if reader.recognises(head)), None)
    return kind or ("CSV" if any_table and csv_table.might_be(head) else None)


def _looks_like_html(head: str) -> bool:
    return bool(re.match(r"\s*<(!doctype|html|head|body|\?xml|!--)", head, re.IGNORECASE))


def _why_not(path: Path, head: str) -> str:
    if not head.strip():
        return "the file is empty"
    if refusal := unread.refusal(head):
        return refusal
    if _looks_like_html(head):
        return "this is an HTML page, not a log; a download may have failed"
    if head.startswith("PK\x03\x04"):
        return "this is a zip archive or a spreadsheet; unpack it, or save it as CSV"
    if re.search(r"[\0-\x08]", head):
        return "this is a binary file, not a log"
    next(text.blocks(path), None)  # an endless first line has a message of its own
    return f"not in a known format ({', '.join(FORMATS)})"
