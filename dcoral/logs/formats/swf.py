"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.recfunctions import structured_to_unstructured

from dcoral.logs.clock import EARLIEST, utc_offsets
from dcoral.logs.context import STAND_IN, LogError, ReadContext
from dcoral.logs.occupancy import LARGEST_MACHINE
from dcoral.logs.parsing import text

FIELDS = (
    "job_id submit wait runtime used_procs used_cpu used_memory procs requested memory "
    "status user group name queue partition preceding think"
).split()
_TEXT = "job_id user group name queue partition".split()
_STATUSES = {1: "completed", 0: "failed", 5: "cancelled"}
_HEADER = re.compile(r";[ \t]*(\w+):[ \t]*(\S+)")
_ROW = re.compile(r"^[ \t]*(-?[\d.]+[ \t]+){17}-?[\d.]+([ \t].*)?$", re.MULTILINE)


def recognises(head: str) -> bool:
    return bool(
        _ROW.search(head) or re.search(r"^;\s*(Version|MaxJobs|UnixStartTime):", head, re.MULTILINE)
    )


def read(paths: Sequence[Path], context: ReadContext) -> list[pd.DataFrame]:
    return [_read_file(path, context) for path in paths]


def _read_file(path: Path, context: ReadContext) -> pd.DataFrame:
    header: dict[str, str] = {}
    parts = [np.empty((len(FIELDS), 0))]
    for first, block in text.blocks(path):
        if ";" in block:
            header = dict(reversed(_HEADER.findall(block))) | header
        parts.append(_numbers(block, first, path, context).T)
    field = dict(zip(FIELDS, np.hstack(parts)))
    field = _join_parts(field, header.get("Preemption", "").lower(), context)
    context.machine_procs = _machine_size(header, path, context) or context.machine_procs

    submit = _known(field["submit"])
    origin = header.get("UnixStartTime", "")
    # Some converters have added the origin already.
    if origin.isdecimal() and 2 * (submit > EARLIEST).sum() < len(submit):
        submit += float(origin)
    procs = np.where(field["procs"] > 0, field["procs"], _known(field["used_procs"]))
    if ((field["procs"] <= 0) & (procs > 0)).any():
        context.note(STAND_IN)
    status = pd.Index(_STATUSES).get_indexer(field["status"])  # -1, for any other, is the last
    columns = {name: _as_text(field[name]) for name in _TEXT}
    for name in "requested", "runtime", "used_procs", "used_cpu":
        columns[name] = _known(field[name])
    columns |= {
        "submit": submit,
        "start": submit + _known(field["wait"]),
        "procs": procs,
        "allocated": field["used_procs"],
        "memory": _known(field["memory"]) * procs / 1024,
        "used_memory": _known(field["used_memory"]) * procs / 1024,
        "status": pd.array([*_STATUSES.values(), "unknown"], "str").take(status),
        "utc_offset": _offsets(submit, header),
    }
    return pd.DataFrame(columns, copy=False)


def _machine_size(header: dict[str, str], path: Path, context: ReadContext) -> int | None:
    size = header.get("MaxProcs", header.get("MaxNodes", ""))
    if not size.isdecimal():
        return None
    if float(size) > LARGEST_MACHINE:
        context.note(f"{path}: no machine has {size[:30]} processors, so the header is ignored")
        return None
    return int(float(size))


def _numbers(block: str, first: int, path: Path, context: ReadContext) -> np.ndarray:
    """A block's rows. Only a block with a fault in it is read line by line, to name the line."""
    lines = block.split("\n")
    widths = [len(row[0].partition(";")[0].split()) for row in islice(_ROW.finditer(block), 25)]
    width = mode(widths or [len(FIELDS)])  # some converters add columns of their own
    extras = [(f"extra {at}", "U1") for at in range(len(FIELDS), width)]
    if widths:
        for usual_type in int, float:  # most fields are whole numbers, which parse much faster
            types = [(name, float if name == "used_cpu" else usual_type) for name in FIELDS]
            with suppress(ValueError):
                records = np.loadtxt(lines, types + extras, comments=";", ndmin=1)
                rows = structured_to_unstructured(records[FIELDS], float)
                if np.abs(rows).max() < 1e15:
                    return rows
    good = []
    for number, line in enumerate(lines, first):
        values = line.partition(";")[0].split()
        try:
            row = [float(value) for value in values[: len(FIELDS)]]
        except ValueError:
            row = [np.nan]
        if not all(abs(value) < 1e15 for value in row):
            context.reject(path, number, "a field is not a number")
        elif len(values) == width:
            good.append(row)
        elif row:
            context.reject(path, number, f"{len(values)} fields where the other lines have {width}")
    return np.array(good).reshape(-1, len(FIELDS))


def _join_parts(
    field: dict[str, np.ndarray], preemption: str, context: ReadContext
) -> dict[str, np.ndarray]:
    """One row for each preempted job. Statuses 2 to 4 mean "part" only if the header says so."""
    if preemption not in ("double", "yes"):
        return field
    rows = pd.DataFrame(field)
    if preemption == "double":
        whole = rows[~rows["status"].isin([2, 3, 4])]
    else:
        rules = dict.fromkeys(FIELDS[1:], "first") | {"runtime": "sum", "status": "last"}
        rows["runtime"] = rows["runtime"].clip(lower=0)
        whole = rows.groupby("job_id", as_index=False).agg(rules)
        whole["status"] = whole["status"].replace({3: 1, 4: 0})
    context.drop("part of a preempted job", len(rows) - len(whole))
    return {name: whole[name].to_numpy() for name in FIELDS}


def _offsets(submit: np.ndarray, header: dict[str, str]) -> np.ndarray:
    try:
        return utc_offsets(submit, header["TimeZoneString"])
    except (KeyError, LogError):
        fixed = header.get("TimeZone", "")
        return np.full(len(submit), int(fixed) if re.fullmatch(r"-?\d{1,5}", fixed) else np.nan)


def _known(values: np.ndarray) -> np.ndarray:
    return np.where(values < 0, np.nan, values)


def _as_text(numbers: np.ndarray) -> pd.api.extensions.ExtensionArray:
    spelled = pa.array(numbers.astype(np.int64), mask=numbers < 0).cast(pa.large_string())
    return pd.array(spelled, "str")
