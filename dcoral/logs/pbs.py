"""Accounting logs of PBS Pro, OpenPBS and Torque."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.logs import text, values
from dcoral.logs.fields import Fields, first_known
from dcoral.logs.pbs_text import split_pairs
from dcoral.logs.reading import Reading

_RECORD = re.compile(r"^(\d\d)/(\d\d)/(\d{4}) (\d\d):(\d\d):(\d\d);\w;", re.MULTILINE)
_EVENT_TIME = {kind: re.compile(rf"\b{key}=(\d{{9,10}})\b") for kind, key in zip("QSE", ("qtime", "start", "end"))}
_WHOLE_END = re.compile(r"resources_used\.walltime=(\d+:\d\d:\d\d|\d+ )|start=0 ")
_ASKED = "Resource_List."
_NAMES = {"user": "user", "group": "group", "name": "jobname", "queue": "queue", "account": "account"}
_NAMES |= {"project": "project"} | {name: _ASKED + name for name in ("place", "partition", "qos")}
_RESOURCES = "walltime ncpus procs nodect ngpus mpiprocs mem pmem cput select nodes".split()
_KEYS = [*_NAMES.values(), *(_ASKED + name for name in _RESOURCES)]
_KEYS += "ctime qtime start end Exit_status owner resources_used.walltime".split()
_BATCH = 20_000

Record = tuple[str, str, str, str, int]  # job id, state, key=value text, path, line


def recognises(head: str) -> bool:
    return bool(_RECORD.search(head))


def read(paths: Sequence[Path], reading: Reading) -> pd.DataFrame:
    clock: list[tuple[int, float]] = []
    in_order = sorted(paths, key=_first_stamp) if len(paths) > 1 else paths
    jobs = pd.concat([_convert(batch, reading) for batch in _batches(in_order, reading, clock)], ignore_index=True)

    parent = jobs["job_id"].str.contains("[]", regex=False)
    repeated = jobs.duplicated(["job_id", "submit"], keep="last") & ~parent
    reading.drop("array parent", parent.sum())
    reading.drop("earlier record of the same job", repeated.sum())
    # A log with gaps has starts whose ends are lost; those jobs must not run for ever.
    latest = max(clock, default=(0, 0))[0]
    lost = (jobs["status"] == "running") & (jobs["start"] + jobs["requested"] + 86_400 < latest) & ~parent
    reading.drop("started, with no end record", lost.sum())
    jobs = jobs[~(parent | repeated | lost)]
    if clock:
        times, offsets = np.array(sorted(clock)).T
        jobs["utc_offset"] = offsets[np.maximum(np.searchsorted(times, jobs["submit"], side="right") - 1, 0)]
    # Jobs submitted in one second are put in the order of their numbers, not of their ends.
    return jobs.iloc[np.lexsort((jobs["job_id"].argsort().argsort(), jobs["job_id"].str.len()))]


def _first_stamp(path: Path) -> tuple[str, ...]:
    stamp = _RECORD.search(text.head(path))
    return stamp.group(3, 1, 2, 4, 5, 6) if stamp else ()


def _batches(paths: Sequence[Path], reading: Reading, clock: list[tuple[int, float]]) -> Iterator[list[Record]]:
    """End records as they come, then the last word on each job that has none. Fills `clock`."""
    batch: list[Record] = []
    open_jobs: dict[str, Record] = {}
    hour = ""
    for path in map(str, paths):
        for first, block in text.blocks(Path(path)):
            for number, line in enumerate(block.split("\n"), first):
                parts = line.split(";", 3)
                if len(parts) < 4 or len(parts[0]) != 19 or len(parts[1]) != 1:
                    parts = line.lstrip("\ufeff \t").split(";", 3)
                    if not _RECORD.match(";".join(parts)) or len(parts) < 4:
                        if line.strip():
                            reading.reject(path, number, "not of the form time;type;id;text")
                        continue
                stamp, kind, job, body = parts
                if not block.endswith("\n") and kind == "E" and not _WHOLE_END.search(body):
                    reading.reject(path, number, "the last line is cut off")
                    open_jobs.pop(job, None)
                    continue
                if stamp[:13] != hour and (offset := _offset(line, kind)):
                    hour = stamp[:13]
                    clock.append(offset)
                if kind == "E":
                    batch.append((job, "ended", body.strip(), path, number))
                    open_jobs.pop(job, None)
                elif kind in "QS":
                    open_jobs[job] = job, "queued" if kind == "Q" else "running", body.strip(), path, number
                elif kind == "R" and job in open_jobs:
                    open_jobs[job] = job, "queued", *open_jobs[job][2:]
                elif kind in "DAM" and job in open_jobs and open_jobs[job][1] == "queued":
                    open_jobs[job] = job, "cancelled", "", path, number  # an end record may yet follow
            if len(batch) >= _BATCH:
                yield batch
                batch = []
    yield batch + list(open_jobs.values())


def _offset(line: str, kind: str) -> tuple[int, float] | None:
    """A record's Unix time, and how far the server's clock was ahead of UTC."""
    stamp, event = _RECORD.match(line), _EVENT_TIME[kind].search(line) if kind in _EVENT_TIME else None
    if not (stamp and event):
        return None
    month, day, year, hour, minute, second = map(int, stamp.groups())
    try:
        ahead = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() - int(event[1])
    except ValueError:
        return None
    offset = 900 * round(ahead / 900)
    return (int(event[1]), offset) if abs(ahead - offset) < 120 and abs(offset) <= 14 * 3600 else None


def _convert(batch: list[Record], reading: Reading) -> pd.DataFrame:
    job_id, states, bodies, path, line = zip(*batch) if batch else ((),) * 5
    columns = split_pairs(bodies, _KEYS) | {"job_id": pd.array(job_id, "str"), "path": path, "line": np.array(line)}
    fields, state = Fields(pd.DataFrame(columns, copy=False), reading), np.array(states, str)
    ended = state == "ended"
    submit = first_known(fields.parse("ctime"), fields.parse("qtime"))
    start, end = fields.parse("start"), fields.parse("end")
    fields.reject(ended & np.isnan(submit + end) & (start != 0), "end", "an end record with no ctime or no end")
    start = np.where((start > 0) & (ended | (state == "running")), start, np.nan)
    code = fields.parse("Exit_status", needed=False)
    launched = np.where(code < 0, np.nan, end - start)  # a failed launch has a start, and no time used
    used = first_known(fields.parse("resources_used.walltime", values.duration), launched)
    runtime = np.where(ended & ~np.isnan(start), used, np.nan)
    requested = fields.parse(_ASKED + "walltime", values.duration)

    walltime_kill = np.where(fields.text("owner").notna(), -11, -29)  # only Torque writes an owner
    outcomes = {
        "queued": state == "queued",
        "running": state == "running",
        "completed": code == 0,
        "timeout": (code == walltime_kill) | (runtime >= requested),
        "cancelled": (code == 271) | ~ended,
        "failed": ~np.isnan(code),
    }
    status = pd.array([*outcomes, "unknown"], "str").take(np.select(list(outcomes.values()), range(6), 6))
    times = {"submit": submit, "start": start, "end": end, "requested": requested, "runtime": runtime}
    names = {name: fields.text(key) for name, key in _NAMES.items()}
    return fields.records({"job_id": fields.text("job_id"), "status": status, **times, **names, **_resources(fields)})


def _resources(fields: Fields) -> dict[str, object]:
    """A job's totals where the record has them, else sums over its select or nodes statement."""

    def asked(name: str, parser: Callable[[str], float] = values.number) -> np.ndarray:
        return fields.parse(_ASKED + name, parser, needed=name == "ncpus")

    def total(statement: str, resource: str | None) -> np.ndarray:
        return asked(statement, partial(values.chunk_total, resource=resource))

    # In Torque ncpus is a leftover default, while PBS's total is the authority.
    torque = np.where(fields.text(_ASKED + "select").isna(), total("nodes", "ppn"), np.nan)
    procs = first_known(np.fmax(torque, asked("ncpus")), total("select", "ncpus"), asked("procs"))
    per_process = asked("pmem", values.mebibytes) * procs
    return {
        "procs": procs,
        "nodes": first_known(asked("nodect"), total("select", None), total("nodes", None)),
        "gpus": first_known(asked("ngpus"), total("select", "ngpus"), total("nodes", "gpus")),
        "mpi_procs": first_known(asked("mpiprocs"), total("select", "mpiprocs")),
        "memory": first_known(asked("mem", values.mebibytes), per_process, total("select", "mem")),
        "cpu_time": asked("cput", values.duration),
        "select": fields.text(_ASKED + "select").fillna(fields.text(_ASKED + "nodes")),
        "array": fields.text("job_id").str.contains(r"^\d+[-\[]\d").to_numpy(float),
    }
