"""sacct quotes nothing, so a delimiter inside a value has to be put back where it came from."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dcoral.logs.context import ReadContext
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
    sample: Sequence[str]  # some of its lines, which show what is usual in each column
    context: ReadContext

    @cached_property
    def columns(self) -> list[str]:
        return list(map(plain, self.names))

    @cached_property
    def _usual(self) -> set[tuple[int, str]]:
        rows = (line.split(self.delimiter) for line in self.sample)
        whole = (row for row in rows if len(row) == len(self.names))
        return {(at, value[:4]) for row in whole for at, value in enumerate(row)}

    def fit(self, fields: list[str]) -> list[str] | None:
        """A value for each column, with any surplus fields joined; None if no way makes sense."""
        if len(fields) == len(self.names) - 1 and not self.names[-1]:
            fields = [*fields, ""]  # -p, with the last delimiter trimmed
        surplus = len(fields) - len(self.names)
        if not 0 <= surplus <= 200:
            return None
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
                    least, _ = best.get(now_used, (math.inf, []))
                    if total < least:
                        best[now_used] = total, [*row, self.delimiter.join(pieces)]
        if surplus not in best:
            return None
        if surplus and len(FREE_TEXT.keys() & self.columns) > 1:
            self.context.note(
                "some values hold the delimiter, and were put in the likeliest column; "
                "to be sure, export with -P --delimiter='^|^'"
            )
        _, row = best[surplus]
        return row

    def _penalty(self, at: int, pieces: list[str]) -> float:
        column = self.columns[at]
        shapes = _WITH_DELIMITER if len(pieces) > 1 else _WITHOUT
        shape = shapes.get(column, "(?s).*" if column in FREE_TEXT else ".*")
        if not re.fullmatch(shape, self.delimiter.join(pieces).strip(" \t")):
            return math.inf
        penalty = FREE_TEXT.get(column, 0) * (len(pieces) - 1)
        return penalty if (at, pieces[0][:4]) in self._usual else penalty + _UNUSUAL
