"""sacct quotes nothing, so a delimiter inside a value has to be put back where it came from."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dcoral.logs.context import ReadContext
from dcoral.logs.parsing import text
from dcoral.logs.parsing.headers import plain

# Columns that may hold any text, and the penalty for each delimiter that is put into one.
FREE_TEXT = {
    "constraints": 1,
    "submitline": 1,
    "comment": 2,
    "admincomment": 2,
    "systemcomment": 2,
    "extra": 2,
    "jobname": 3,
    "workdir": 4,
}
_UNUSUAL = 1000  # the penalty for a value that begins unlike any other in its column
_NO_FIT: tuple[float, list[str]] = math.inf, []
_HOST = r"(?:[\w.-]|\[[\d,-]+\])+"
_HOSTS = rf"{_HOST}(?:,{_HOST})*|None assigned"
_TRES = r"[\w/:.-]+=[\w.-]+"
_TRES_LIST = rf"(?:billing=[\w.]+,)?{_TRES}(?:,(?!billing=|cpu=){_TRES})*"
# What a value looks like if it holds the delimiter.
_WITH_DELIMITER = {
    "jobid": r"\d+_\[[-\d,:%]*(?:\]|\.\.\.\]?)",
    "state": r"CANCELLED by \d+",
    "partition": r"[\w.-]+(?:,[\w.-]+)+",
    "nodelist": _HOSTS,
    "reqtres": _TRES_LIST,
    "alloctres": _TRES_LIST,
    "constraints": r"[^|]+(\|[^|]+)*",
}
# What it looks like otherwise: enough to notice that the columns have shifted.
_WITHOUT = {
    "": "",  # after the last delimiter of -p
    "jobid": r"\d+(?:[_+.][^\[]*|_\[.*[\].+])?",
    "state": r"[A-Z_]{4,}\+?( by \d+)?",
    "timelimit": r"[-\d:]*|[A-Za-z_]+",
    "nodelist": r"[^\[\]]*|" + _HOSTS,
    "submit": r"\d[-\d:T /.]{8,}|.*\d\d:\d\d.*|Unknown",
    "reqtres": r".*=.*|",
    "alloctres": r".*=.*|",
} | dict.fromkeys(
    "start end elapsed elapsedraw reqcpus ncpus".split(), r".*\d.*|Unknown|None|INVALID|"
)


@dataclass
class Layout:
    """The columns of one export."""

    names: Sequence[str]
    delimiter: str
    path: Path
    context: ReadContext

    @cached_property
    def columns(self) -> list[str]:
        return list(map(plain, self.names))

    @cached_property
    def _usual(self) -> set[tuple[int, str]]:
        """How the values of each column begin, in the file's first whole rows."""
        rows = (line.split(self.delimiter) for line in text.head(self.path).split("\n"))
        whole = (row for row in rows if len(row) == len(self.names))
        return {(at, value[:4]) for row in whole for at, value in enumerate(row)}

    def reject(self, number: int, fields: list[str]) -> None:
        """Count a row that does not fit as broken."""
        cause = f"{len(fields)} fields where the header has {len(self.names)}"
        if len(fields) == len(self.names) + 1:
            cause += " (if the first holds R's row names, save with row.names=FALSE)"
        self.context.reject(self.path, number, cause)

    def fit(self, fields: list[str]) -> list[str]:
        """A value for each column, with any surplus fields joined; none if no way makes sense."""
        if len(fields) == len(self.names) - 1 and not self.names[-1]:
            fields = [*fields, ""]  # -p, with the last delimiter trimmed
        surplus = len(fields) - len(self.names)
        row_name_first = surplus == 1 and fields[0].isdecimal() and self.fit(fields[1:])
        if row_name_first or not 0 <= surplus <= 200:
            return []
        wide = FREE_TEXT.keys() | _WITH_DELIMITER.keys()
        if not any(field.startswith(("PENDING", "CANCELLED")) for field in fields):
            wide.remove("partition")  # only a job that has not started has several
        # By the surplus used so far: the least penalty, and the values that have it.
        best: dict[int, tuple[float, list[str]]] = {0: (0, [])}
        for at, column in enumerate(self.columns):
            before, best = best, {}
            for used, (penalty, row) in sorted(before.items(), reverse=True):
                for now_used in range(used, (surplus if column in wide else used) + 1):
                    pieces = fields[at + used : at + now_used + 1]
                    total = penalty + self._penalty(at, pieces)
                    least, _ = best.get(now_used, _NO_FIT)
                    if total < least:
                        best[now_used] = total, [*row, self.delimiter.join(pieces)]
        _, row = best.get(surplus, _NO_FIT)
        if row and surplus and len(FREE_TEXT.keys() & self.columns) > 1:
            self.context.note(
                "some values hold the delimiter, and were put in the likeliest column; "
                "to be sure, export with -P --delimiter='^|^'"
            )
        return row

    def _penalty(self, at: int, pieces: list[str]) -> float:
        column = self.columns[at]
        shapes = _WITH_DELIMITER if len(pieces) > 1 else _WITHOUT
        shape = shapes.get(column, "(?s).*" if column in FREE_TEXT else ".*")
        if not re.fullmatch(shape, self.delimiter.join(pieces).strip(" \t")):
            return math.inf
        penalty = FREE_TEXT.get(column, 0) * (len(pieces) - 1)
        return penalty if (at, pieces[0][:4]) in self._usual else penalty + _UNUSUAL
