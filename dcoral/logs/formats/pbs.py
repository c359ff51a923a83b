"""Accounting logs of PBS Pro, OpenPBS and Torque."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.common.units import DAY
from dcoral.logs.context import KEPT, REPEATED, ReadContext
from dcoral.logs.parsing import scalars, text
from dcoral.logs.parsing.key_values import split_pairs
from dcoral.logs.parsing.pbs_records import STAMP, Clock, Record, batches
from dcoral.logs.parsing.raw_records import RawRecords, first_known

_RECORD = re.compile(rf"^([^;\n]*[-:\0])?{STAMP.pattern}", re.MULTILINE)
_ASKED = "Resource_List."
_NAMES = {
    "user": "user",
    "group": "group",
    "name": "jobname",
    "queue": "queue",
    "account": "account",
    "project": "project",
    "place": "Resource_List.place",
    "partition": "Resource_List.partition",
    "qos": "Resource_List.qos",
}
_RESOURCES = "walltime ncpus procs nodect ngpus mpiprocs mem pmem cput select nodes".split()
_KEYS = {
    *_NAMES.values(),
    *(_ASKED + name for name in _RESOURCES),
    *"ctime qtime etime start end Exit_status owner resources_used.walltime exec_host "
    "total_execution_slots".split(),
}


def recognises(head: str) -> bool:
    # Looking for the rare letter between semicolons first is much faster.
    return bool(re.search(r";\w;", head) and _RECORD.search(head))


def read(paths: Sequence[Path], context: ReadContext) -> list[pd.DataFrame]:
    clock: Clock = {}
    in_order = sorted(paths, key=_first_stamp)
    parts = [_parse_records(batch, context) for batch in batches(in_order, context, clock)]
    jobs = pd.concat(parts, ignore_index=True)

    # Of a job's several records the latest counts. Jobs submitted in one second are put in the
    # order of their numbers, not of their ends.
    order = {"digits": jobs["job_id"].str.len(), "time": jobs["end"].fillna(jobs["start"])}
    jobs = jobs.assign(**order).sort_values(["digits", "job_id", "time"], na_position="first")
    repeated = jobs.duplicated(["job_id", "submit"], keep="last")
    # Until an array starts, its parent is the only record of it.
    parent = jobs["job_id"].str.contains("[]", regex=False) & (jobs["status"] != "queued")
    # A log with gaps has starts whose ends are lost; those jobs must not run for ever.
    log_ends = max(clock, default=0)
    overdue = (jobs["status"] == "running") & (jobs["start"] + jobs["requested"] + DAY < log_ends)
    tests = {
        "array parent": ~parent,
        REPEATED: ~repeated,
        "started, with no end record": ~overdue & (jobs["status"] != "killed"),
    }
    jobs = context.passing(jobs, tests)
    if clock:
        times, offsets = np.array(sorted(clock.items())).T
        last_reading = np.searchsorted(times, jobs["submit"], side="right") - 1
        jobs["utc_offset"] = offsets[last_reading.clip(0)]
    return [jobs]


def _first_stamp(path: Path) -> str:
    """The time of a file's first record, as text that sorts by it."""
    stamp = STAMP.search(text.head(path))
    return stamp["year"] + stamp.group() if stamp else ""


def _parse_records(batch: list[Record], context: ReadContext) -> pd.DataFrame:
    records = pd.DataFrame(batch, columns=Record._fields).astype({"job_id": "str", "body": "str"})
    pairs, others = split_pairs(records.pop("body"), list(_KEYS.union(context.keep)))
    context.skip_columns(others)
    kept = {KEPT + key: pairs[key] for key in context.keep if key in pairs}
    raw = RawRecords(pd.DataFrame(pairs | kept | dict(records), copy=False), context)

    state = records["state"].to_numpy(str)
    ended = state == "ended"
    submit = first_known(raw.parse("ctime"), raw.parse("qtime"))
    start = raw.parse("start")
    end = raw.parse("end")
    undated = ended & np.isnan(submit + end) & (start != 0)
    raw.reject(undated, "end", "an end record with no ctime or no end")
    started = (start > 0) & np.isin(state, ["ended", "running", "killed"])
    exit_status = raw.parse("Exit_status", needed=False)
    # A failed launch has a start, and no time used.
    span = np.where(exit_status < 0, np.nan, end - start)
    used = first_known(raw.parse("resources_used.walltime", scalars.duration), span)
    runtime = np.where(ended & started, used, np.nan)
    requested = raw.parse(_ASKED + "walltime", scalars.duration)

    walltime_kill = np.where(raw.text("owner").notna(), -11, -29)  # only Torque writes an owner
    outcomes = {
        "completed": exit_status == 0,
        "timeout": (exit_status == walltime_kill) | (runtime >= requested),
        "cancelled": exit_status == 271,
        "failed": ~np.isnan(exit_status),
    }
    outcome = np.select(list(outcomes.values()), list(outcomes), "unknown")
    return raw.records(
        job_id=raw.text("job_id"),
        status=np.where(ended, outcome, state),
        submit=submit,
        start=np.where(started, start, np.nan),
        end=end,
        requested=requested,
        runtime=runtime,
        eligible=raw.parse("etime", needed=False),
        **{name: raw.text(key) for name, key in _NAMES.items()},
        **_resources(raw),
    )


def _resources(raw: RawRecords) -> dict[str, object]:
    """A job's totals where its record has them, or else sums over its select or nodes."""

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
    raw.table["exec_host"] = raw.text("exec_host").where(np.isnan(allocated))  # it is slow to count
    allocated = first_known(allocated, raw.parse("exec_host", scalars.slots, needed=False))
    procs = raw.context.width(procs, allocated)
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
