"""Accounting logs of PBS Pro, OpenPBS and Torque."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.logs.context import REPEATED, STAND_IN, ReadContext
from dcoral.logs.parsing import scalars, text
from dcoral.logs.parsing.key_values import split_pairs
from dcoral.logs.parsing.raw_records import RawRecords, first_known

_RECORD = re.compile(r"(\d\d)/(\d\d)/(\d{4}) (\d\d):(\d\d):(\d\d);\w;")
_EVENT_TIME = {
    kind: re.compile(rf"\b{key}=(\d{{9,10}})\b")
    for kind, key in zip("QSE", ("qtime", "start", "end"))
}
_WHOLE_END = re.compile(r"resources_used\.walltime=(\d+:\d\d:\d\d|\d+ )|start=0 ")
_ASKED = "Resource_List."
_NAMES = {
    "user": "user",
    "group": "group",
    "name": "jobname",
    "queue": "queue",
    "account": "account",
}
_NAMES |= {"project": "project"} | {name: _ASKED + name for name in ("place", "partition", "qos")}
_RESOURCES = "walltime ncpus procs nodect ngpus mpiprocs mem pmem cput select nodes".split()
_KEYS = [*_NAMES.values(), *(_ASKED + name for name in _RESOURCES)]
_KEYS += "ctime qtime etime start end Exit_status owner resources_used.walltime exec_host total_execution_slots".split()
_TOTALS = re.compile(r" Resource_List\.(ncpus|nodect|ngpus|mpiprocs|mem)=\S*")
_BATCH = 20_000

Record = tuple[str, str, str, str, int]  # job id, state, key=value text, path, line


def recognises(head: str) -> bool:
    return (
        ";" in head
        and "/" in head
        and bool(re.search(rf"^([^;\n]*[-:])?{_RECORD.pattern}", head, re.MULTILINE))
    )


def read(paths: Sequence[Path], context: ReadContext) -> pd.DataFrame:
    clock: list[tuple[int, float]] = []
    in_order = sorted(paths, key=_first_stamp) if len(paths) > 1 else paths
    jobs = pd.concat(
        [_parse_records(batch, context) for batch in _batches(in_order, context, clock)],
        ignore_index=True,
    )

    # Until an array starts, its parent is the only record of it.
    parent = jobs["job_id"].str.contains("[]", regex=False) & (jobs["status"] != "queued")
    by_time = jobs[["job_id", "submit"]].iloc[
        jobs["end"].fillna(jobs["start"]).fillna(0).argsort(kind="stable")
    ]
    repeated = by_time.duplicated(keep="last").sort_index() & ~parent
    context.drop("array parent", parent.sum())
    context.drop(REPEATED, repeated.sum())
    # A log with gaps has starts whose ends are lost; those jobs must not run for ever.
    latest = max(clock, default=(0, 0))[0]
    overdue = (jobs["status"] == "running") & (jobs["start"] + jobs["requested"] + 86_400 < latest)
    lost = (overdue | (jobs["status"] == "killed")) & ~(parent | repeated)
    context.drop("started, with no end record", lost.sum())
    jobs = jobs[~(parent | repeated | lost)]
    if clock:
        times, offsets = np.array(sorted(clock)).T
        jobs["utc_offset"] = offsets[
            np.maximum(np.searchsorted(times, jobs["submit"], side="right") - 1, 0)
        ]
    # Jobs submitted in one second are put in the order of their numbers, not of their ends.
    return jobs.iloc[np.lexsort((jobs["job_id"].argsort().argsort(), jobs["job_id"].str.len()))]


def _first_stamp(path: Path) -> tuple[str, ...]:
    stamp = _RECORD.search(text.head(path))
    return stamp.group(3, 1, 2, 4, 5, 6) if stamp else ()


def _batches(
    paths: Sequence[Path], context: ReadContext, clock: list[tuple[int, float]]
) -> Iterator[list[Record]]:
    """End records as they come, then the last word on each job that has none. Fills `clock`."""
    batch: list[Record] = []
    open_jobs: dict[str, Record] = {}
    hour = ""
    for path in map(str, paths):
        for first, block in text.blocks(Path(path)):
            for number, line in enumerate(block.split("\n"), first):
                parts = line.split(";", 3)
                if len(parts) < 4 or len(parts[0]) != 19 or len(parts[1]) != 1:
                    line = line[
                        max(line.find(";") - 19, 0) :
                    ]  # grep puts a file's name or a line's number in front
                    parts = line.split(";", 3)
                    if not _RECORD.match(line) or len(parts) < 4:
                        if line.strip(" \t-"):
                            context.reject(path, number, "not of the form time;type;id;text")
                        continue
                stamp, kind, job, body = parts
                if not block.endswith("\n") and kind == "E" and not _WHOLE_END.search(body):
                    context.reject(path, number, "the last line is cut off")
                    open_jobs.pop(job, None)
                    continue
                if stamp[:13] != hour and (offset := _offset(line, kind)):
                    hour = stamp[:13]
                    clock.append(offset)
                if kind == "E":
                    batch.append((job, "ended", body.strip(), path, number))
                    open_jobs.pop(job, None)
                elif kind == "S" or (kind == "Q" and job not in open_jobs):
                    open_jobs[job] = (
                        job,
                        "queued" if kind == "Q" else "running",
                        body.strip(),
                        path,
                        number,
                    )
                elif kind in "aQRDAM" and job in open_jobs:
                    open_jobs[job] = _after(kind, body.strip(), open_jobs[job])
            if len(batch) >= _BATCH:
                yield batch
                batch = []
    yield batch + list(open_jobs.values())


def _after(kind: str, change: str, record: Record) -> Record:
    """A job that has no end record yet, after it is altered, routed, requeued, deleted, aborted or moved."""
    job, state, body, path, line = record
    if kind in "aQ":  # of two values for a key, the later counts
        state = state if state == "running" or kind == "a" else "queued"
        body = f"{_TOTALS.sub('', body) if _ASKED + 'select=' in change else body} {change}"
    else:
        state = (
            "queued"
            if kind == "R"
            else {"queued": "cancelled", "running": "killed"}.get(state, state)
        )
    return job, state, body, path, line


def _offset(line: str, kind: str) -> tuple[int, float] | None:
    """A record's Unix time, and how far the server's clock was ahead of UTC."""
    stamp, event = (
        _RECORD.match(line),
        _EVENT_TIME[kind].search(line) if kind in _EVENT_TIME else None,
    )
    if not (stamp and event):
        return None
    month, day, year, hour, minute, second = map(int, stamp.groups())
    try:
        ahead = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() - int(
            event[1]
        )
    except ValueError:
        return None
    offset = 900 * round(ahead / 900)
    return (
        (int(event[1]), offset) if abs(ahead - offset) < 120 and abs(offset) <= 14 * 3600 else None
    )


def _parse_records(batch: list[Record], context: ReadContext) -> pd.DataFrame:
    job_id, states, bodies, path, line = zip(*batch) if batch else ((),) * 5
    columns = split_pairs(bodies, _KEYS) | {
        "job_id": pd.array(job_id, "str"),
        "path": path,
        "line": np.array(line),
    }
    raw, state = RawRecords(pd.DataFrame(columns, copy=False), context), np.array(states, str)
    ended = state == "ended"
    submit = first_known(raw.parse("ctime"), raw.parse("qtime"))
    start, end = raw.parse("start"), raw.parse("end")
    raw.reject(
        ended & np.isnan(submit + end) & (start != 0),
        "end",
        "an end record with no ctime or no end",
    )
    start = np.where(
        (start > 0) & (ended | (state == "running") | (state == "killed")), start, np.nan
    )
    code = raw.parse("Exit_status", needed=False)
    launched = np.where(
        code < 0, np.nan, end - start
    )  # a failed launch has a start, and no time used
    used = first_known(raw.parse("resources_used.walltime", scalars.duration), launched)
    runtime = np.where(ended & ~np.isnan(start), used, np.nan)
    requested = raw.parse(_ASKED + "walltime", scalars.duration)

    walltime_kill = np.where(raw.text("owner").notna(), -11, -29)  # only Torque writes an owner
    outcomes = {
        **{name: state == name for name in ("queued", "running", "killed")},
        "completed": code == 0,
        "timeout": (code == walltime_kill) | (runtime >= requested),
        "cancelled": (code == 271) | ~ended,
        "failed": ~np.isnan(code),
    }
    status = pd.array([*outcomes, "unknown"], "str").take(
        np.select(list(outcomes.values()), range(7), 7)
    )
    times = {
        "submit": submit,
        "start": start,
        "end": end,
        "requested": requested,
        "runtime": runtime,
    }
    times["eligible"] = raw.parse("etime", needed=False)
    names = {name: raw.text(key) for name, key in _NAMES.items()}
    return raw.records(
        {"job_id": raw.text("job_id"), "status": status, **times, **names, **_resources(raw)}
    )


def _resources(raw: RawRecords) -> dict[str, object]:
    """A job's totals where the record has them, else sums over its select or nodes statement."""

    def asked(name: str, parser: Callable[[str], float] = scalars.number) -> np.ndarray:
        return raw.parse(_ASKED + name, parser, needed=name == "ncpus")

    def total(statement: str, resource: str | None) -> np.ndarray:
        return asked(statement, partial(scalars.chunk_total, resource=resource))

    # In Torque ncpus is a leftover default, while PBS's total is the authority.
    processes = asked("procs")
    torque = np.where(
        raw.text(_ASKED + "select").isna(), np.fmax(total("nodes", "ppn"), processes), np.nan
    )
    procs = first_known(np.fmax(torque, asked("ncpus")), total("select", "ncpus"), processes)
    allocated = raw.parse("total_execution_slots", needed=False)
    if np.isnan(allocated).any():
        allocated = first_known(allocated, raw.parse("exec_host", scalars.slots, needed=False))
    if (np.isnan(procs) & (allocated > 0)).any():
        raw.context.note(STAND_IN)
    procs = first_known(procs, allocated)
    per_process = asked("pmem", scalars.mebibytes) * procs
    return {
        "procs": procs,
        "allocated": allocated,
        "nodes": first_known(asked("nodect"), total("select", None), total("nodes", None)),
        "gpus": first_known(asked("ngpus"), total("select", "ngpus"), total("nodes", "gpus")),
        "mpi_procs": first_known(asked("mpiprocs"), total("select", "mpiprocs")),
        "memory": first_known(asked("mem", scalars.mebibytes), per_process, total("select", "mem")),
        "cpu_time": asked("cput", scalars.duration),
        "select": raw.text(_ASKED + "select").fillna(raw.text(_ASKED + "nodes")),
        "array": raw.text("job_id").str.contains(r"^\d+(?:-\d|\[)").to_numpy(float),
    }
