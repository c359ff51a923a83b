"""Split sacct's text into rows: with any delimiter, in fixed width, or in Open XDMoD's order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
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
# Names, with the same delimiter between each two.
_HEADER = re.compile(
    r"^(?=.*jobid)(?=.*(?:\||submit|state))\ufeff? *"
    r"[^\W_]++ *(?P<delimiter>[\W_].{0,20}?)(?> *[^\W_]++ *(?P=delimiter))+ *[^\W_]* *$",
    re.IGNORECASE | re.MULTILINE,
)
_RULE = re.compile(r"^ *-+( -+)+ *$", re.MULTILINE)
# What a whole value looks like, in the columns where a part of one could pass for another.
_WHOLE = dict.fromkeys(("timelimit", "elapsed"), r".*\d:\d\d:\d\d|[A-Za-z_]+")
_WHOLE |= dict.fromkeys(("submit", "start", "end"), r"\d{10}|.*:\d\d:\d\d|Unknown|None")


def recognises(head: str) -> bool:
    head = head[:20_000]
    if _RULE.search(head) and "jobid" in head.lower():
        return True
    if header := _HEADER.search(head):
        # These are left to the reader of CSV, since a spreadsheet may have added quotes.
        return header["delimiter"] not in (",", ";", "\t")
    return bool(_XDMOD_ROW.search(head))


def rows(path: Path, context: ReadContext) -> Iterator[Row]:
    head = text.head(path)
    header = _HEADER.search(head)
    if _RULE.search(head) and not (header and header["delimiter"].strip()):
        yield from _fixed_width_rows(path, context)
        return
    export = None
    if not header:
        export = _Export(XDMOD, "|", path, context)
        yield export, 1, XDMOD
    for number, line in text.lines(path):
        if not line[0].isdigit() and (header := _HEADER.match(line)):
            if export:
                export.give_up()
            names = [name.strip("\ufeff \n") for name in line.split(header["delimiter"])]
            export = _Export(names, header["delimiter"], path, context)
            yield export, number, names
        elif export and (row := export.add(number, line)):
            yield row
    if export:
        export.give_up()


@dataclass
class _Export(Layout):
    """Makes rows of the lines under one header. A value with line breaks spreads over several."""

    pending: dict[int, str] = field(default_factory=dict, compare=False)  # not yet a whole row

    def add(self, number: int, line: str) -> Row | None:
        """The row that this line completes, if any."""
        if not line.strip(self.delimiter + " \t\n"):
            return None
        fields = self._split(line)
        regular = len(fields) == len(self.names) and (self.names[-1] or not fields[-1])
        row = fields if regular and not self.pending else self.fit(fields)
        whole = _WHOLE.get(self.columns[-1], ".*")
        if not (line.endswith("\n") or row and re.fullmatch(whole, row[-1].strip())):
            self.context.reject(self.path, number, "the last line is cut off")
        elif row:
            self.give_up()
            return self, number, row
        else:
            if len(fields) > len(self.names) or len(self.pending) == 30:
                self.give_up()  # or a free text would swallow whole rows
            self.pending[number] = line
            if row := self.fit(self._split("".join(self.pending.values()))):
                first_line = min(self.pending)
                self.pending.clear()
                return self, first_line, row
        return None

    def _split(self, line: str) -> list[str]:
        return line.removesuffix("\n").split(self.delimiter)

    def give_up(self) -> None:
        """Count the pending lines as left out."""
        for number, line in self.pending.items():
            *_, last_column = filter(None, self.columns)
            fields = self._split(line)
            like_a_row = len(fields) > 3 or line[0].isdigit()
            if last_column in FREE_TEXT and not like_a_row:
                self.context.drop("further line of a job's name or comment", 1)
            else:
                self.reject(number, fields)
        self.pending.clear()


def _fixed_width_rows(path: Path, context: ReadContext) -> Iterator[Row]:
    """Columns lie under the runs of dashes. sacct pads by bytes, not by characters."""
    spans: list[slice] = []
    lines = ((number, line) for number, line in text.lines(path) if line.strip())
    for (number, line), (_, below) in pairwise(chain(lines, [(0, "")])):
        # An editor may have trimmed the blanks at the end.
        data = line.encode().replace(b"\n", b"  ")
        if _RULE.match(below):
            spans = [slice(*dashes.span()) for dashes in re.finditer("-+", below)]
            names = [line[span].strip() for span in spans]
            layout = Layout(names, " ", path, context)
            yield layout, number, names
        elif not spans or _RULE.match(line):
            continue
        elif data[spans[-1]] and all(data[span.stop] == ord(" ") for span in spans[:-1]):
            yield layout, number, [data[span].decode(errors="replace") for span in spans]
        else:
            context.reject(path, number, "the columns do not line up with the header")
