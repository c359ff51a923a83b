"""`sacct --json`, in the schemas of Slurm 21.08 and later. Values are told by their shape, not by version."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import ijson
import pandas as pd

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import text
from dcoral.logs.parsing.job_columns import parse_jobs
from dcoral.logs.parsing.raw_records import RawRecords, text_table
from dcoral.logs.parsing.repeats import one_per_job

MAX_JOB = 64 * text.MAX_LINE  # characters; a job lists all of its steps
_MESSAGE = re.compile(
    r"\n(?!null|true|false)[A-Za-z].*"
)  # sacct's warnings, saved along with its output
_NOT_FINITE = re.compile(r'": ?(?:NaN|-?Infinity)\b')
_NAMES = {"raw_id": "job_id", "queue": "partition"} | {
    key: key for key in "user group account qos cluster name".split()
}
_TIMES = {"submit": "submission", "start": "start", "end": "end", "requested": "limit"}
_COLUMNS = [
    *_NAMES,
    *_TIMES,
    *"job_id status eligible runtime procs memory tres allocated_tres allocated_nodes".split(),
]
_UNITS: dict[str, str | None] = {
    **dict.fromkeys([*_TIMES, "runtime"], "seconds"),
    "requested": "minutes",
}


def recognises(head: str) -> bool:
    return _MESSAGE.sub("", "\n" + head).lstrip().startswith("{") and bool(
        re.search(r'"jobs"\s*:\s*\[', head)
    )


def read(paths: Sequence[Path], context: ReadContext) -> pd.DataFrame:
    positions = {name: at for at, name in enumerate(_COLUMNS)}
    tables = (text_table(_rows(path, context), positions, str(path)) for path in paths)
    parts = [parse_jobs(RawRecords(table, context, "job"), _UNITS, sacct=True) for table in tables]
    return one_per_job(parts, context)


def _rows(path: Path, context: ReadContext) -> Iterator[tuple[int, list[str]]]:
    for number, job in enumerate(_jobs(path), 1):
        try:
            record = _record(job)
            yield number, ["" if record[name] is None else str(record[name]) for name in _COLUMNS]
        except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
            context.reject(
                path, number, f"it lacks a field, or has one of the wrong kind ({error})", "job"
            )


def _jobs(path: Path) -> Iterator[Any]:
    """A few jobs at a time: an export runs to gigabytes, may be a single line, and may have others appended."""
    jobs, n_jobs, since_a_job, line_end = ijson.sendable_list(), 0, 0, "\n"
    parser = ijson.items_coro(jobs, "jobs.item", multiple_values=True)
    with text.open_text(path) as file:
        try:
            while chunk := file.read(text.MAX_LINE) + file.readline(text.MAX_LINE):
                parser.send(_NOT_FINITE.sub('": null', _MESSAGE.sub("", line_end + chunk)).encode())
                since_a_job, line_end = (
                    0 if jobs else since_a_job + len(chunk),
                    "\n" * chunk.endswith("\n"),
                )
                if since_a_job > MAX_JOB:
                    raise LogError(
                        f"{path}, job {n_jobs + 1}: longer than the limit of {MAX_JOB:,} characters"
                    )
                yield from jobs
                n_jobs += len(jobs)
                jobs.clear()
            parser.close()
        except (ijson.JSONError, UnicodeError):
            raise LogError(
                f"{path}, job {n_jobs + len(jobs) + 1}: the JSON is cut off or damaged"
            ) from None


def _record(job: dict[str, Any]) -> dict[str, Any]:
    time, required, array = job["time"], job.get("required", {}), job.get("array", {})
    parent, task = _number(array.get("job_id")), _number(array.get("task_id"))
    task = f"[{array['task']}]" if task is None and array.get("task") else task
    het, offset = (_number(job.get("het", {}).get(key)) for key in ("job_id", "job_offset"))
    job_id = (
        f"{parent}_{task}"
        if parent and task is not None
        else f"{het}+{offset or 0}"
        if het
        else job["job_id"]
    )
    state, runtime = job["state"]["current"], _number(time["elapsed"])
    times = {name: _number(time[key]) or None for name, key in _TIMES.items()}
    times["eligible"] = _number(time.get("eligible")) or None
    if isinstance(state, str) and runtime and times["end"] and times["start"] == times["eligible"]:
        # Up to 22.05.7, the eligible time is written in place of the start.
        times["start"] = max(
            times["start"] or 0, times["end"] - runtime - (_number(time.get("suspended")) or 0)
        )
    per_cpu, per_node = (_number(required.get(f"memory_per_{each}")) for each in ("cpu", "node"))
    asked, held = (_tres(job.get("tres", {}).get(role, [])) for role in ("requested", "allocated"))
    return {
        **{name: job.get(key) for name, key in _NAMES.items()},
        **times,
        "job_id": job_id,
        "status": state if isinstance(state, str) else ",".join(state),
        "runtime": runtime,
        "procs": _number(required.get("CPUs")) or None,
        "memory": None
        if "mem=" in asked
        else f"{per_cpu}c"
        if per_cpu
        else f"{per_node or required.get('memory')}n",
        "tres": asked,
        "allocated_tres": held,
        "allocated_nodes": job.get("allocation_nodes"),
    }


def _tres(items: list[dict[str, Any]]) -> str:
    """As sacct's text spells it."""
    return ",".join(
        f"{item['type']}/{item.get('name') or ''}".rstrip("/") + f"={item['count']}"
        for item in items
    )


def _number(value: Any) -> Any:
    if isinstance(value, dict):
        return value["number"] if value["set"] and not value["infinite"] else None
    value = int(value) if isinstance(value, str) else value
    return None if value in (0xFFFFFFFE, 0xFFFFFFFF) else value  # Slurm's "no value" and "infinite"
