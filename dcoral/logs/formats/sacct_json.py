"""`sacct --json`, from Slurm 21.08 on. Values are told by their shape, not by the version."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import ijson
import pandas as pd

from dcoral.logs.context import KEPT, LogError, ReadContext
from dcoral.logs.parsing import text
from dcoral.logs.parsing.job_columns import parse_jobs
from dcoral.logs.parsing.raw_records import RawRecords, text_table

MAX_JOB = 64 * text.MAX_LINE  # characters; a job lists all of its steps
_MESSAGE = re.compile(r"\n(?!null|true|false)[A-Za-z].*")  # a warning, saved with the output
_NOT_FINITE = re.compile(r'": ?(?:NaN|-?Infinity)\b')
# Our names, and the JSON's.
_NAMES = {
    "raw_id": "job_id",
    "queue": "partition",
    "allocated_nodes": "allocation_nodes",
    "user": "user",
    "group": "group",
    "account": "account",
    "qos": "qos",
    "cluster": "cluster",
    "name": "name",
}
_TIMES = {
    "submit": "submission",
    "requested": "limit",
    "start": "start",
    "end": "end",
    "eligible": "eligible",
}
_COLUMNS = [*_NAMES, *_TIMES, *"job_id status runtime procs memory tres allocated_tres".split()]
_READ = {*_NAMES.values(), *"time required array het state tres".split()}
_UNITS = dict.fromkeys([*_TIMES, "runtime"], "seconds") | {"requested": "minutes"}


def recognises(head: str) -> bool:
    return bool(re.match(r'(?s)\s*\{.*"jobs"\s*:\s*\[', _MESSAGE.sub("", "\n" + head)))


def read(paths: Sequence[Path], context: ReadContext) -> Iterator[pd.DataFrame]:
    names = _COLUMNS + [KEPT + key for key in context.keep]
    positions = {name: at for at, name in enumerate(names)}
    for path in paths:
        keys: set[str] = set()
        table = text_table(_rows(path, keys, context), positions, str(path))
        table = table.drop(columns=[KEPT + key for key in context.keep if key not in keys])
        context.skip_columns(keys - _READ)
        yield parse_jobs(RawRecords(table, context, _UNITS, place="job"), sacct=True)


def _rows(path: Path, keys: set[str], context: ReadContext) -> Iterator[tuple[int, list[str]]]:
    """Each job's number and values, as text. Adds the jobs' keys to `keys`."""
    for number, job in enumerate(_jobs(path), 1):
        try:
            values = [*map(_record(job).get, _COLUMNS), *map(job.get, context.keep)]
            keys.update(job)
            yield number, ["" if value is None else str(value) for value in values]
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"it lacks a field, or has one of the wrong kind ({error})"
            context.reject(path, number, cause, "job")


def _jobs(path: Path) -> Iterator[Any]:
    """One job at a time: an export runs to gigabytes, on one line, with others appended."""
    jobs = ijson.sendable_list()
    parser = ijson.items_coro(jobs, "jobs.item", multiple_values=True)
    number = 1
    unparsed = 0  # characters since the last job
    line_end = "\n"
    with text.open_text(path) as file:
        try:
            while chunk := file.read(text.MAX_LINE) + file.readline(text.MAX_LINE):
                parser.send(_NOT_FINITE.sub('": null', _MESSAGE.sub("", line_end + chunk)).encode())
                line_end = "\n" if chunk.endswith("\n") else ""
                unparsed = 0 if jobs else unparsed + len(chunk)
                if unparsed > MAX_JOB:
                    raise LogError(
                        f"{path}, job {number}: longer than the limit of {MAX_JOB:,} characters"
                    )
                yield from jobs
                number += len(jobs)
                jobs.clear()
            parser.close()
        except (ijson.JSONError, UnicodeError):
            raise LogError(
                f"{path}, job {number + len(jobs)}: the JSON is cut off or damaged"
            ) from None


def _record(job: dict[str, Any]) -> dict[str, Any]:
    """A job under our names, with its values as sacct's text would spell them."""
    time = job["time"]
    state = job["state"]["current"]
    required = job.get("required", {})
    record = {name: job.get(key) for name, key in _NAMES.items()}
    record |= {name: _number(time.get(key)) or None for name, key in _TIMES.items()}
    runtime = _number(time["elapsed"])
    old_schema = isinstance(state, str)
    if old_schema and runtime and record["end"] and record["start"] == record["eligible"]:
        # Up to 22.05.7, the eligible time is written in place of the start.
        suspended = _number(time.get("suspended")) or 0
        record["start"] = max(record["start"] or 0, record["end"] - runtime - suspended)
    asked = _tres(job, "requested")
    if "mem=" not in asked:
        per_cpu = _number(required.get("memory_per_cpu"))
        per_node = _number(required.get("memory_per_node")) or required.get("memory")
        record["memory"] = f"{per_cpu}c" if per_cpu else f"{per_node}n"
    return record | {
        "job_id": _job_id(job),
        "status": state if old_schema else ",".join(state),
        "runtime": runtime,
        "procs": _number(required.get("CPUs")) or None,
        "tres": asked,
        "allocated_tres": _tres(job, "allocated"),
    }


def _job_id(job: dict[str, Any]) -> str:
    """7_3 for an array's task, 7_[3-9] for its pending range, 7+1 for a component, or else 7."""
    array = job.get("array", {})
    het = job.get("het", {})
    parent = _number(array.get("job_id"))
    task = _number(array.get("task_id"))
    if parent and task is not None:
        return f"{parent}_{task}"
    if parent and array.get("task"):
        return f"{parent}_[{array['task']}]"
    if leader := _number(het.get("job_id")):
        return f"{leader}+{_number(het.get('job_offset')) or 0}"
    return job["job_id"]


def _tres(job: dict[str, Any], role: str) -> str:
    return ",".join(
        f"{item['type']}/{item.get('name') or ''}".rstrip("/") + f"={item['count']}"
        for item in job.get("tres", {}).get(role, [])
    )


def _number(value: Any) -> Any:
    if isinstance(value, dict):
        return value["number"] if value["set"] and not value["infinite"] else None
    value = int(value) if isinstance(value, str) else value
    return None if value in (0xFFFFFFFE, 0xFFFFFFFF) else value  # Slurm's "no value" and "infinite"
