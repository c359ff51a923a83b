"""Split sacct's text into rows: with any delimiter, in fixed width, or in Open XDMoD's order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dcoral.logs.context import ReadContext
from dcoral.logs.parsing import text
from dcoral.logs.parsing.sacct_fields import FREE_TEXT, Layout
from dcoral.logs.parsing.sections import Row

EXPORT = (
    "SLURM_TIME_FORMAT=%s sacct -a -X -P --noconvert -S 2025-01-01 -E now -o JobID,JobIDRaw,User,"
    "Account,Partition,QOS,Submit,Eligible,Start,End,ElapsedRaw,Timelimit,ReqNodes,ReqCPUS,"
    "AllocCPUS,ReqTRES,ReqMem,State,ExitCode,JobName > jobs.txt"
)
ADVICE = f"Export the log with:\n  {EXPORT}"
XDMOD = (
    "JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End "
    "Elapsed ExitCode State NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList "
    "JobName"
).split()
# The same order, from the id through Submit to State.
_XDMOD_ROW = re.compile(
    r"^\d(?:[^|\n]*\|){10}\d[-\d:T]{9,}\|(?:[^|\n]*\|){4}\d+:\d+\|[A-Z_]{4}", re.MULTILINE
)
_NAMES = re.compile(
    r"jobid(?:raw)?|jobname|user|submit|start|end|elapsed|timelimit|state|partition|cpus",
    re.IGNORECASE,
)
_RULE = re.compile(r"^ *-+( -+)+ *$", re.MULTILINE)
# What a whole value looks like, in the columns where a part of one could pass for another.
_WHOLE = dict.fromkeys(("timelimit", "elapsed"), r".*\d:\d\d:\d\d|[A-Za-z_]+")
_WHOLE |= dict.fromkeys(("submit", "start", "end"), r"\d{10}|.*:\d\d:\d\d|Unknown|None")


def recognises(head: str) -> bool:
    if _RULE.search(head) and re.search(r"\bJobID", head, re.IGNORECASE):
        return True
    if delimiter := _delimiter(head):
        # These are left to the reader of CSV, since a spreadsheet may have added quotes.
        return delimiter not in (",", ";", "\t")
    return bool(_XDMOD_ROW.search(head))


def rows(path: Path, context: ReadContext) -> Iterator[Row]:
    head = text.head(path)
    delimiter = _delimiter(head)
    if _RULE.search(head) and delimiter in (None, " "):
        yield from _fixed_width_rows(path, context)
        return
    export = None
    if not delimiter:
        export = _Export(Layout(XDMOD, "|", head.split("\n"), context), path)
        yield XDMOD, 1, XDMOD
    for first, block in text.blocks(path):
        lines = block.split("\n")
        for at, line in enumerate(lines):
            if not line[:1].isdigit() and (delimiter := _delimiter(line)):
                if export:
                    export.give_up()
                names = [name.strip("\ufeff ") for name in line.split(delimiter)]
                export = _Export(Layout(names, delimiter, lines[at : at + 2000], context), path)
                yield names, first + at, names
            elif export and (row := export.add(first + at, line, len(lines) > 1)):
                yield row
    if export:
        export.give_up()


def _delimiter(lines: str) -> str | None:
    """That of the first header in `lines`: "|", or the shortest text between two known names."""
    for line in (line for line in lines.split("\n") if "jobid" in line.lower()):
        fewest_names = {"|": 2}
        if gaps := list(filter(None, _NAMES.split(line)[1:-1])):
            fewest_names.setdefault(min(gaps, key=len).strip(" ") or " ", 6)
        for delimiter, fewest in fewest_names.items():
            names = [name.strip("\ufeff ").lower() for name in line.split(delimiter)]
            only_words = re.fullmatch(r"[\w ]+", "".join(names))
            if only_words and len(names) >= fewest and {"jobid", "jobidraw"} & set(names):
                return delimiter
    return None


@dataclass
class _Export:
    """Makes rows of the lines under one header. A value with line breaks spreads over several."""

    layout: Layout
    path: Path
    pending: list[tuple[int, str]] = field(default_factory=list)  # lines not yet a whole record

    def add(self, number: int, line: str, terminated: bool) -> Row | None:
        """The row that this line completes, if any."""
        names = self.layout.names
        if not line.strip(self.layout.delimiter + " \t"):
            return None
        fields = line.split(self.layout.delimiter)
        regular = len(fields) == len(names) and (names[-1] or not fields[-1])
        row = fields if regular and not self.pending else self.layout.fit(fields)
        if not (terminated or row and re.fullmatch(self._last_value(), row[-1].strip())):
            self.layout.context.reject(self.path, number, "the last line is cut off")
            return None
        if not row:
            self.pending.append((number, line))
            return self._rejoin()
        if self.pending:
            self.give_up()
        return names, number, row

    def _last_value(self) -> str:
        return _WHOLE.get(self.layout.columns[-1], ".*")

    def _rejoin(self) -> Row | None:
        """The row that the last few pending lines make together, if any."""
        for start, (number, _) in enumerate(self.pending[:-1]):
            joined = "\n".join(line for _, line in self.pending[start:])
            if row := self.layout.fit(joined.split(self.layout.delimiter)):
                del self.pending[start:]
                self.give_up()
                return self.layout.names, number, row
        if len(self.pending) == 30:
            self.give_up()
        return None

    def give_up(self) -> None:
        """Count the pending lines as left out."""
        context = self.layout.context
        *_, last_column = filter(None, self.layout.columns)
        for number, line in self.pending:
            fields = line.split(self.layout.delimiter)
            like_a_row = len(fields) > 3 or (len(fields) > 1 and re.fullmatch(r"\d\S*", fields[0]))
            if last_column in FREE_TEXT and not like_a_row:
                context.drop("further line of a job's name or comment", 1)
            else:
                cause = f"{len(fields)} fields that do not fit the {len(self.layout.names)} columns"
                context.reject(self.path, number, cause)
        self.pending.clear()


def _fixed_width_rows(path: Path, context: ReadContext) -> Iterator[Row]:
    """Columns lie under the runs of dashes. sacct pads by bytes, not by characters."""
    names: list[str] = []
    spans: list[tuple[int, int]] = []
    before = ""
    for number, line in text.lines(path):
        if not line.strip():
            continue
        data = line.encode()
        if _RULE.match(line):
            spans = [dashes.span() for dashes in re.finditer("-+", line)]
            names = [before[start:stop].strip() for start, stop in spans]
            yield names, number - 1, names
        elif not spans or re.search(r"(?i)^(?=.*\bJobID(Raw)?\b).*\bSubmit\b", line):
            before = line
        elif len(data) <= spans[-1][0] and names[-1].lower() not in FREE_TEXT:
            context.reject(path, number, "the line is shorter than the header")
        elif any(data[stop : stop + 1].strip() for _, stop in spans[:-1]):
            context.reject(path, number, "the columns do not line up with the header")
        else:
            yield (
                names,
                number,
                [data[start:stop].decode(errors="replace") for start, stop in spans],
            )
