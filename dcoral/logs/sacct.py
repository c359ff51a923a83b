"""Slurm's `sacct` as text: with -P or -p, in fixed width, or in Open XDMoD's order with no header."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd

from dcoral.logs import columns, slurm, text
from dcoral.logs.fields import Fields
from dcoral.logs.reading import LogError, Reading

XDMOD = tuple(
    "JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End Elapsed ExitCode "
    "State NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList JobName".split()
)
ADVICE = f"Export the log with:\n  {slurm.EXPORT}"
_FREE_TEXT = {"jobname", "workdir", "comment", "admincomment", "submitline", "constraints", "extra"}
_HEADER = re.compile(r"^(?=.*\|)(?=.*\bJobID(Raw)?\b)\ufeff?[\w| ]+$", re.IGNORECASE | re.MULTILINE)
_RULE = re.compile(r"^ *-+( -+)+ *$", re.MULTILINE)
_BARE_ROW = re.compile(r"^\d[^|\n]*(\|[^|\n]*){3,}\|(\d{4}-\d\d-\d\dT[\d:]+|\d{10})\|", re.MULTILINE)
_JOB_ID = r"\d+(?:[_+.].*)?"
# What a column's values look like: enough to tell which free-text column holds a stray "|".
_SHAPES = {
    "": re.compile(""),  # after the last "|" of -p
    "jobid": re.compile(_JOB_ID),
    "submit": re.compile(r"\d[-\d:T /.]{8,}|Unknown"),
    "state": re.compile(r"[A-Z_]{4,}( by \d+)?"),
    "timelimit": re.compile(r"[-\d:]*|[A-Za-z_]+"),
}

Header = tuple[str, ...]
Row = tuple[Header, int, list[str]]


def recognises(head: str) -> bool:
    fixed_width = _RULE.search(head) and re.search(r"\bJobID", head, re.IGNORECASE)
    return bool(fixed_width or _HEADER.search(head) or _BARE_ROW.match(head.lstrip()))


def read(paths: Sequence[Path], reading: Reading) -> pd.DataFrame:
    parts = []
    for path in paths:
        head = text.head(path)
        fixed_width = _RULE.search(head) and not _HEADER.search(head)
        rows = _fixed_width_rows(path, reading) if fixed_width else _delimited_rows(path, head, reading)
        for header, section in groupby(rows, key=lambda row: row[0]):  # exports may have been joined
            found = columns.check(header, str(path), reading, ADVICE)
            if not found.keys() & {"end", "status"}:
                raise LogError(f"{path}: with neither End nor State, running jobs would look finished. {ADVICE}")
            positions = {name: at for name, (at, _) in found.items()}
            table = columns.text_table((row[1:] for row in section if row[2]), positions, str(path))
            fields = Fields(slurm.without_steps(table, reading), reading)
            fields.reject(~fields.text("job_id").str.fullmatch(_JOB_ID).to_numpy(), "job_id")
            if fixed_width and fields.text("user").str.endswith("+").any():
                reading.note("fixed-width output cut some user names short, so users may be merged; export with -P")
            units = {name: unit for name, (_, unit) in found.items()}
            for name in "requested", "runtime":
                if not units.get(name) and fields.text(name).str.contains(":", regex=False).any():
                    units[name] = "minutes"  # in sacct, 10:30 is minutes and seconds
            parts.append(columns.convert(fields, units, comma_decimals=True))
    return slurm.one_record_each(pd.concat(parts, ignore_index=True), reading)


def _delimited_rows(path: Path, head: str, reading: Reading) -> Iterator[Row]:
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
                _give_up(pending, header, path, reading)
                header = tuple(name.strip("\ufeff ") for name in line.split("|"))
                yield header, number, []  # a header alone is still checked
                continue
            if not header:  # a title
                continue
            fields = line.split("|")
            regular = len(fields) == len(header) and not pending and (header[-1] or not fields[-1])
            row = fields if regular else _fit(line, header)
            if row and not block.endswith("\n") and _may_be_cut(row, header):
                row = None
            elif not row and block.endswith("\n"):
                pending.append((number, line))
                for start in range(max(len(pending) - 50, 0), len(pending) - 1):
                    if row := _fit("\n".join(part for _, part in pending[start:]), header, joined=True):
                        number = pending[start][0]
                        del pending[start:]
                        break
                if not row and len(pending) < 100:
                    continue
                line = ""
            _give_up(pending, header, path, reading)
            if row:
                yield header, number, row
            elif line:
                reading.reject(path, number, "the last line is cut off")
    _give_up(pending, header, path, reading)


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


def _may_be_cut(row: list[str], header: Header) -> bool:
    """Whether an unterminated line ends in part of a duration or of a time."""
    last, value = header[-1].lower(), row[-1].strip()
    if last in ("timelimit", "elapsed"):
        return not re.fullmatch(r".*\d:\d\d:\d\d|[A-Za-z_]+", value)
    return last in ("submit", "start", "end") and not re.fullmatch(r"\d{10}|.*:\d\d:\d\d|Unknown|None", value)


def _give_up(pending: list[tuple[int, str]], header: Header, path: Path, reading: Reading) -> None:
    ends_in_text = any(name.lower() in _FREE_TEXT for name in header[-2 if header[-1:] == ("",) else -1 :][:1])
    for number, line in pending:
        if ends_in_text and not re.match(r"\d[^|\s]*\|", line) and line.count("|") < 3:
            reading.drop("further line of a job's name or comment", 1)
        else:
            reading.reject(path, number, f"{line.count('|') + 1} fields that do not fit the {len(header)} columns")
    pending.clear()


def _fixed_width_rows(path: Path, reading: Reading) -> Iterator[Row]:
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
                reading.reject(path, number, "the line is shorter than the header")
            elif any(raw[stop : stop + 1].strip() for _, stop in spans[:-1]):
                reading.reject(path, number, "the columns do not line up with the header")
            else:
                yield header, number, [raw[start:stop].decode(errors="replace") for start, stop in spans]
        before = line if line.strip() else before
