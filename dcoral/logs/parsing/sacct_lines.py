"""Split sacct's text into rows of fields: with any delimiter, in fixed width, or in Open XDMoD's order."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import text
from dcoral.logs.parsing.headers import plain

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
_NAMES = re.compile(
    r"jobid(?:raw)?|jobname|user|submit|start|end|elapsed|timelimit|state|partition|cpus",
    re.IGNORECASE,
)
_RULE = re.compile(r"^ *-+( -+)+ *$", re.MULTILINE)
_BARE_ROW = re.compile(
    r"^\d[^|\n]*(\|[^|\n]*){3,}\|(\d{4}-\d\d-\d\dT[\d:]+|\d{10})\|", re.MULTILINE
)
JOB_ID = r"\d+(?:[_+.].*)?"
_HOST, _TRES = r"(?:[\w.-]|\[[\d,-]+\])+", r"[\w/:.-]+=[\w.-]+"
# Columns that may hold the delimiter, and what their values then look like. A TRES list begins with billing or cpu.
_LISTS = {
    "jobid": r"\d+_\[[-\d,:%]*(?:\]|\.\.\.\]?)",
    "state": r"CANCELLED by \d+",
    "partition": r"[\w.-]+(?:,[\w.-]+)+",
    "nodelist": rf"{_HOST}(?:,{_HOST})*|None assigned",
} | dict.fromkeys(
    ("reqtres", "alloctres"), rf"(?:billing=[\w.]+,)?{_TRES}(?:,(?!billing=|cpu=){_TRES})*"
)
# What other values look like: enough to tell which column holds a stray delimiter.
_SHAPES = {
    "": "",  # after the last delimiter of -p
    "jobid": r"\d+(?:[_+.][^\[]*|_\[.*[\].+])?",
    "state": r"[A-Z_]{4,}\+?( by \d+)?",
    "timelimit": r"[-\d:]*|[A-Za-z_]+",
    "nodelist": r"[^\[\]]*|" + _LISTS["nodelist"],
    "submit": r"\d[-\d:T /.]{8,}|.*\d\d:\d\d.*|Unknown",
} | dict.fromkeys(("reqtres", "alloctres"), r".*=.*|")
_SHAPES |= dict.fromkeys(
    ("start", "end", "elapsed", "elapsedraw", "reqcpus", "ncpus"), r".*\d.*|Unknown|None|INVALID|"
)

Header = tuple[str, ...]
Row = tuple[Header, int, list[str]]


def recognises(head: str) -> bool:
    fixed_width = _RULE.search(head) and re.search(r"\bJobID", head, re.IGNORECASE)
    delimiter = _delimiter(
        head
    )  # those of CSV are left to its reader, since their files may have been quoted since
    return bool(
        fixed_width or delimiter not in (None, ",", ";", "\t") or _BARE_ROW.match(head.lstrip())
    )


def rows(path: Path, context: ReadContext) -> Iterator[Row]:
    """Each row's header, line number and fields. A header also yields an empty row, so that it is checked."""
    head = text.head(path)
    fixed_width = _RULE.search(head) and not (_delimiter(head) or "").strip()
    return _fixed_width_rows(path, context) if fixed_width else _delimited_rows(path, head, context)


def _delimiter(lines: str) -> str | None:
    """That of the first header among `lines`: the shortest text that stands between two of sacct's column names."""
    for line in (line for line in lines.split("\n") if "jobid" in line.lower()):
        gaps = sorted(filter(None, _NAMES.split(line)[1:-1]), key=len)
        for delimiter in "|", *(gap.strip(" ") or " " for gap in gaps[:1]):
            names = [name.strip("\ufeff ").lower() for name in line.split(delimiter)]
            many = len(names) > (1 if delimiter == "|" else 5)
            if (
                many
                and {"jobid", "jobidraw"} & set(names)
                and re.fullmatch(r"[\w ]+", "".join(names))
            ):
                return delimiter
    return None


def _delimited_rows(path: Path, head: str, context: ReadContext) -> Iterator[Row]:
    """Nothing is quoted, so a delimiter or a line break inside a value has to be worked out."""
    header: Header = ()
    mark = "|"
    if not _delimiter(head):
        if max(line.count("|") for line in head.split("\n", 20)[:20]) + 1 < len(XDMOD):
            raise LogError(
                f"{path}: there is no header, and the columns are not Open XDMoD's. {ADVICE}"
            )
        header = XDMOD
        yield header, 0, []
    pending: list[tuple[int, str]] = []  # lines that are not yet a whole record
    for first, block in text.blocks(path):
        for number, line in enumerate(block.split("\n"), first):
            if not line.strip(mark + " \t"):
                continue
            if not line[0].isdigit() and (delimiter := _delimiter(line)):
                _give_up(pending, header, mark, path, context)
                header, mark = (
                    tuple(name.strip("\ufeff ") for name in line.split(delimiter)),
                    delimiter,
                )
                yield header, number, []
                continue
            if not header:  # a title
                continue
            fields = line.split(mark)
            regular = len(fields) == len(header) and not pending and (header[-1] or not fields[-1])
            row = fields if regular else fit(fields, header, mark)
            if not block.endswith("\n") and (not row or _may_be_cut(row, header)):
                context.reject(path, number, "the last line is cut off")
                continue
            if not row:
                pending.append((number, line))
                number, row = _rejoin(pending, header, mark)
            if row or len(pending) == 30:
                _give_up(pending, header, mark, path, context)
            if row:
                yield header, number, row
    _give_up(pending, header, mark, path, context)


def fit(fields: list[str], header: Sequence[str], mark: str) -> list[str] | None:
    """A line's fields, with any surplus put back into the columns that it came from, if all then make sense."""
    names = [plain(name) for name in header]
    if len(fields) == len(names) - 1 and names[-1] == "":  # -p, with the last delimiter trimmed
        fields = [*fields, ""]
    surplus = len(fields) - len(names)
    waiting = any(
        field.startswith(("PENDING", "CANCELLED")) for field in fields
    )  # only then are partitions a list
    # By the surplus used so far: the best row, and how much went into free text, which fits anything.
    best: dict[int, tuple[int, list[str]]] = {0: (0, [])} if 0 <= surplus <= 200 else {}
    for at, name in enumerate(names):
        free, listed = name in _FREE_TEXT, name in _LISTS and (waiting or name != "partition")
        before, best = best, {}
        for used, (cost, row) in sorted(before.items(), reverse=True):
            for extra in range(surplus - used + 1 if free or listed else 1):
                value = mark.join(fields[at + used : at + used + extra + 1])
                fits = free or re.fullmatch(
                    _LISTS[name] if extra else _SHAPES.get(name, ".*"), value.strip(" \t")
                )
                if fits and cost + extra * free < best.get(used + extra, (len(fields),))[0]:
                    best[used + extra] = cost + extra * free, [*row, value]
    return best[surplus][1] if surplus in best else None


def _rejoin(
    pending: list[tuple[int, str]], header: Header, mark: str
) -> tuple[int, list[str] | None]:
    """Take a record, and its first line's number, from the end of `pending` if those lines make one."""
    for start, (number, _) in enumerate(pending[:-1]):
        if row := fit("\n".join(line for _, line in pending[start:]).split(mark), header, mark):
            del pending[start:]
            return number, row
    return 0, None


def _may_be_cut(row: list[str], header: Header) -> bool:
    """Whether an unterminated line ends in part of a duration or of a time."""
    last, value = header[-1].lower(), row[-1].strip()
    if last in ("timelimit", "elapsed"):
        return not re.fullmatch(r".*\d:\d\d:\d\d|[A-Za-z_]+", value)
    return last in ("submit", "start", "end") and not re.fullmatch(
        r"\d{10}|.*:\d\d:\d\d|Unknown|None", value
    )


def _give_up(
    pending: list[tuple[int, str]], header: Header, mark: str, path: Path, context: ReadContext
) -> None:
    ends_in_text = "|".join(header).rstrip("|").rpartition("|")[2].lower() in _FREE_TEXT
    for number, line in pending:
        if (
            ends_in_text
            and not re.match(rf"\d\S*?{re.escape(mark)}", line)
            and line.count(mark) < 3
        ):
            context.drop("further line of a job's name or comment", 1)
        else:
            context.reject(
                path,
                number,
                f"{line.count(mark) + 1} fields that do not fit the {len(header)} columns",
            )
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
        elif (
            spans
            and line.strip()
            and not re.search(r"\bJobID(Raw)?\b.*\b(State|End)\b", line, re.IGNORECASE)
        ):
            raw = line.encode()
            if len(raw) <= spans[-1][0] and header[-1].lower() not in _FREE_TEXT:
                context.reject(path, number, "the line is shorter than the header")
            elif any(raw[stop : stop + 1].strip() for _, stop in spans[:-1]):
                context.reject(path, number, "the columns do not line up with the header")
            else:
                yield (
                    header,
                    number,
                    [raw[start:stop].decode(errors="replace") for start, stop in spans],
                )
        before = line if line.strip() else before
