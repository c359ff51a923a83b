"""Split sacct's text into rows of fields: with -P or -p, in fixed width, or in Open XDMoD's order with no header."""

import re
from collections.abc import Iterator
from pathlib import Path

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import text

EXPORT = (
    "SLURM_TIME_FORMAT=%s sacct -a -X -P --noconvert -S 2025-01-01 -E now -o JobID,JobIDRaw,User,Account,"
    "Partition,QOS,Submit,Eligible,Start,End,ElapsedRaw,Timelimit,ReqNodes,ReqCPUS,AllocCPUS,ReqTRES,ReqMem,State,"
    "ExitCode,JobName > jobs.txt"
)
ADVICE = f"Export the log with:\n  {EXPORT}"
XDMOD = tuple(
    "JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End Elapsed ExitCode "
    "State NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList JobName".split()
)
_FREE_TEXT = {"jobname", "workdir", "comment", "admincomment", "submitline", "constraints", "extra"}
_HEADER = re.compile(r"^(?=.*\|)(?=.*\bJobID(Raw)?\b)\ufeff?[\w| ]+$", re.IGNORECASE | re.MULTILINE)
_RULE = re.compile(r"^ *-+( -+)+ *$", re.MULTILINE)
_BARE_ROW = re.compile(r"^\d[^|\n]*(\|[^|\n]*){3,}\|(\d{4}-\d\d-\d\dT[\d:]+|\d{10})\|", re.MULTILINE)
JOB_ID = r"\d+(?:[_+.].*)?"
# What a column's values look like: enough to tell which free-text column holds a stray "|".
_SHAPES = {
    "": re.compile(""),  # after the last "|" of -p
    "jobid": re.compile(JOB_ID),
    "submit": re.compile(r"\d[-\d:T /.]{8,}|Unknown"),
    "state": re.compile(r"[A-Z_]{4,}( by \d+)?"),
    "timelimit": re.compile(r"[-\d:]*|[A-Za-z_]+"),
}

Header = tuple[str, ...]
Row = tuple[Header, int, list[str]]


def recognises(head: str) -> bool:
    fixed_width = _RULE.search(head) and re.search(r"\bJobID", head, re.IGNORECASE)
    return bool(fixed_width or _HEADER.search(head) or _BARE_ROW.match(head.lstrip()))


def rows(path: Path, context: ReadContext) -> Iterator[Row]:
    """Each row's header, line number and fields. A header also yields an empty row, so that it is checked."""
    head = text.head(path)
    fixed_width = _RULE.search(head) and not _HEADER.search(head)
    return _fixed_width_rows(path, context) if fixed_width else _delimited_rows(path, head, context)


def _delimited_rows(path: Path, head: str, context: ReadContext) -> Iterator[Row]:
    """Nothing is quoted, so a "|" or a line break inside a free-text column has to be worked out."""
    header: Header = ()
    if not _HEADER.search(head):
        if max(line.count("|") for line in head.split("\n", 20)[:20]) + 1 < len(XDMOD):
            raise LogError(f"{path}: there is no header, and the columns are not Open XDMoD's. {ADVICE}")
        header = XDMOD
        yield header, 0, []
    pending: list[tuple[int, str]] = []  # lines that are not yet a whole record
    for first, block in text.blocks(path):
        for number, line in enumerate(block.split("\n"), first):
            if not line.strip("| \t"):
                continue
            if not line[0].isdigit() and _HEADER.match(line):
                _give_up(pending, header, path, context)
                header = tuple(name.strip("\ufeff ") for name in line.split("|"))
                yield header, number, []
                continue
            if not header:  # a title
                continue
            fields = line.split("|")
            regular = len(fields) == len(header) and not pending and (header[-1] or not fields[-1])
            row = fields if regular else _fit(line, header)
            if not block.endswith("\n") and (not row or _may_be_cut(row, header)):
                context.reject(path, number, "the last line is cut off")
                continue
            if not row:
                pending.append((number, line))
                number, row = _rejoin(pending, header)
            if row or len(pending) == 30:
                _give_up(pending, header, path, context)
            if row:
                yield header, number, row
    _give_up(pending, header, path, context)


def _fit(line: str, header: Header, joined: bool = False) -> list[str] | None:
    """The line's fields, with any surplus put back into the free-text column where the rest make sense."""
    fields, names = line.split("|"), [name.lower() for name in header]
    if len(fields) == len(names) - 1 and names[-1] == "":  # -p, with the last "|" trimmed
        fields.append("")
    surplus = len(fields) - len(names)
    places = [at for at, name in enumerate(names) if name in _FREE_TEXT] if surplus > 0 else [0] * (surplus == 0)
    for at in places:
        row = [*fields[:at], "|".join(fields[at : at + surplus + 1]), *fields[at + surplus + 1 :]]
        shaped = all(_SHAPES[name].fullmatch(value.strip()) for name, value in zip(names, row) if name in _SHAPES)
        breaks_fit = not joined or all(name in _FREE_TEXT for name, value in zip(names, row) if "\n" in value)
        if shaped and breaks_fit:
            return row
    return None


def _rejoin(pending: list[tuple[int, str]], header: Header) -> tuple[int, list[str] | None]:
    """Take a record, and its first line's number, from the end of `pending` if those lines make one."""
    for start, (number, _) in enumerate(pending[:-1]):
        if row := _fit("\n".join(line for _, line in pending[start:]), header, joined=True):
            del pending[start:]
            return number, row
    return 0, None


def _may_be_cut(row: list[str], header: Header) -> bool:
    """Whether an unterminated line ends in part of a duration or of a time."""
    last, value = header[-1].lower(), row[-1].strip()
    if last in ("timelimit", "elapsed"):
        return not re.fullmatch(r".*\d:\d\d:\d\d|[A-Za-z_]+", value)
    return last in ("submit", "start", "end") and not re.fullmatch(r"\d{10}|.*:\d\d:\d\d|Unknown|None", value)


def _give_up(pending: list[tuple[int, str]], header: Header, path: Path, context: ReadContext) -> None:
    ends_in_text = "|".join(header).rstrip("|").rpartition("|")[2].lower() in _FREE_TEXT
    for number, line in pending:
        if ends_in_text and not re.match(r"\d[^|\s]*\|", line) and line.count("|") < 3:
            context.drop("further line of a job's name or comment", 1)
        else:
            context.reject(path, number, f"{line.count('|') + 1} fields that do not fit the {len(header)} columns")
    pending.clear()


def _fixed_width_rows(path: Path, context: ReadContext) -> Iterator[Row]:
    """Columns lie under the runs of dashes. sacct pads by bytes, not by characters."""
    header: Header = ()
    spans: list[tuple[int, int]] = []
    before = ""
    for number, line in text.lines(path):
        if _RULE.match(line):
            spans = [dashes.span() for dashes in re.finditer("-+", line)]
            header = tuple(before[start:stop].strip() for start, stop in spans)
            yield header, number, []
        elif spans and line.strip() and not re.search(r"\bJobID(Raw)?\b.*\b(State|End)\b", line, re.IGNORECASE):
            raw = line.encode()
            if len(raw) <= spans[-1][0] and header[-1].lower() not in _FREE_TEXT:
                context.reject(path, number, "the line is shorter than the header")
            elif any(raw[stop : stop + 1].strip() for _, stop in spans[:-1]):
                context.reject(path, number, "the columns do not line up with the header")
            else:
                yield header, number, [raw[start:stop].decode(errors="replace") for start, stop in spans]
        before = line if line.strip() else before
