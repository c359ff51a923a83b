"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa

from dcoral.logs.clock import EARLIEST, utc_offsets
from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import text

FIELDS = (
    "job_id submit wait runtime used_procs used_cpu used_memory procs requested memory "
    "status user group name queue partition preceding think"
).split()
_TEXT = "job_id user group name queue partition".split()
_STATUSES = {1: "completed", 0: "failed", 5: "cancelled"}
_HEADER = re.compile(r";[ \t]*(\w+):[ \t]*(\S+)")
_NUMBER = re.compile(r"(?i)[-+]?(\d{1,15}(\.\d*)?|\.\d+)(e-\d+|e\+?0?\d)?")
_ROW = re.compile(r"^[ \t]*(?:-?[\d.]+[ \t]+){17}-?[\d.]+(?!\S)[^;\n]*", re.MULTILINE)


def recognises(head: str) -> bool:
    return bool(re.search(rf"(?m){_ROW.pattern}|^;\s*(Version|MaxJobs|UnixStartTime):", head))


def read(paths: Sequence[Path], context: ReadContext) -> list[pd.DataFrame]:
    return [_read_file(path, context) for path in paths]


def _read_file(path: Path, context: ReadContext) -> pd.DataFrame:
    head = text.head(path)
    header: dict[str, str] = dict(reversed(_HEADER.findall(head)))
    size = header.get("MaxProcs", header.get("MaxNodes", ""))
    if re.fullmatch(r"[1-9]\d{0,17}", size):
        context.machine_procs = int(size)

    # Some converters add columns of their own.
    widths = [len(row[0].split()) for row in islice(_ROW.finditer(head), 25)]
    width = mode(widths or [len(FIELDS)])
    numbers = np.hstack([_numbers(*block, width, path, context) for block in text.blocks(path)])
    numbers[numbers < 0] = np.nan
    jobs = pd.DataFrame(numbers.T, columns=FIELDS, copy=False)
    jobs = _join_parts(jobs, header.get("Preemption", "").lower(), context)

    submit = jobs["submit"]
    origin = header.get("UnixStartTime", "")
    # Some converters have added the origin already.
    if origin.isdecimal() and (submit > EARLIEST).mean() < 0.5:
        submit = submit + float(origin)
    procs = context.width(jobs["procs"].replace(0, np.nan), jobs["used_procs"])
    status = pd.Index(_STATUSES).get_indexer(jobs["status"])  # -1, for any other, is the last
    columns = {name: _as_text(jobs[name]) for name in _TEXT}
    columns |= jobs[["requested", "runtime", "used_procs", "used_cpu"]]
    columns |= {
        "submit": submit,
        "start": submit + jobs["wait"],
        "procs": procs,
        "allocated": jobs["used_procs"],
        "memory": jobs["memory"] * procs / 1024,
        "used_memory": jobs["used_memory"] * procs / 1024,
        "status": pd.array([*_STATUSES.values(), "unknown"], "str").take(status),
        "utc_offset": _offsets(submit.to_numpy(), header),
    }
    return pd.DataFrame(columns, copy=False)


def _numbers(
    first: int, lines: list[str], width: int, path: Path, context: ReadContext
) -> np.ndarray:
    """The values of each field. Only lines with a fault among them are read one by one."""
    extras = [("", "U1")] * (width - len(FIELDS))
    for usual_type in int, float:  # most fields are whole numbers, which parse much faster
        types = [(name, float if name == "used_cpu" else usual_type) for name in FIELDS]
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            records = np.loadtxt(lines, types + extras, comments=";", ndmin=1)
            fields = np.array([records[name] for name in FIELDS], float)
            if np.abs(fields).max() < 1e15:
                return fields
    good = []
    for number, line in enumerate(lines, first):
        values = line.partition(";")[0].split()
        if len(values) not in (0, width):
            context.reject(path, number, f"{len(values)} fields where the other lines have {width}")
        elif all(map(_NUMBER.fullmatch, values[: len(FIELDS)])):
            good += values[: len(FIELDS)]
        else:
            context.reject(path, number, "a field is not a number")
    return np.array(good, float).reshape(-1, len(FIELDS)).T


def _join_parts(rows: pd.DataFrame, preemption: str, context: ReadContext) -> pd.DataFrame:
    """One row for each preempted job. Statuses 2 to 4 mean "part" only if the header says so."""
    jobs = rows
    if preemption == "double":
        jobs = rows[~rows["status"].isin([2, 3, 4])]
    elif preemption == "yes":
        rules = dict.fromkeys(FIELDS[1:], "first") | {"runtime": "sum", "status": "last"}
        jobs = rows.groupby("job_id", as_index=False, dropna=False).agg(rules)
        jobs["status"] = jobs["status"].replace({3: 1, 4: 0})
    context.drop("part of a preempted job", len(rows) - len(jobs))
    return jobs


def _offsets(submit: np.ndarray, header: dict[str, str]) -> np.ndarray | int:
    try:
        return utc_offsets(submit, header["TimeZoneString"])
    except (KeyError, LogError):
        fixed = header.get("TimeZone", "")
        return int(fixed) if re.fullmatch(r"-?\d{1,5}", fixed) else 0


def _as_text(numbers: pd.Series) -> pd.api.extensions.ExtensionArray:
    """Whole numbers, spelt by Arrow, which is many times faster at it than pandas."""
    whole = pa.array(numbers).cast(pa.int64(), safe=False)
    return pd.array(whole.cast(pa.large_string()), "str")
