"""`sacct --json`, in the schemas of Slurm 21.08 and later. Values are told by their shape, not by version."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.logs import columns, slurm, text
from dcoral.logs.fields import Fields
from dcoral.logs.reading import LogError, Reading

MAX_JOB = 64 * text.MAX_LINE  # characters; a job lists all of its steps
_JOBS = re.compile(r'"jobs"\s*:\s*\[')
_BETWEEN = re.compile(r"[\s,]*")
_NAMES = "job_id raw_id user group account queue qos cluster name status".split()
_NUMBERS = "submit start end requested runtime procs nodes gpus memory".split()


def recognises(head: str) -> bool:
    return head.lstrip().startswith("{") and bool(_JOBS.search(head))


def read(paths: Sequence[Path], reading: Reading) -> pd.DataFrame:
    positions = {name: at for at, name in enumerate(_NAMES + _NUMBERS)}
    units: dict[str, str | None] = {name: "minutes" if name == "requested" else "seconds" for name in _NUMBERS[:5]}
    tables = (columns.text_table(_rows(path, reading), positions, str(path)) for path in paths)
    parts = [columns.convert(Fields(table, reading), units) for table in tables]
    return slurm.one_record_each(pd.concat(parts, ignore_index=True), reading)


def _rows(path: Path, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    for line, job in _jobs(path):
        try:
            yield (line, ["" if value is None else str(value).encode(errors="replace").decode() for value in _row(job)])
        except (KeyError, TypeError, AttributeError, IndexError) as error:
            reading.reject(path, line, f"a job lacks a field, or has one of the wrong kind ({error})")


def _jobs(path: Path) -> Iterator[tuple[int, Any]]:
    """One job at a time: an export runs to gigabytes, and may be a single line."""
    decoder = json.JSONDecoder()
    with text.open_text(path) as file:
        buffer = file.read(text.MAX_LINE)
        at, line, counted = next(_JOBS.finditer(buffer)).end(), 1, 0
        while True:
            at = next(_BETWEEN.finditer(buffer, at)).end()
            line, counted = line + buffer.count("\n", counted, at), at
            if buffer.startswith("]", at):
                buffer = buffer[at:]  # further exports may have been appended
                while not (more_jobs := _JOBS.search(buffer)) and (more := file.read(text.MAX_LINE)):
                    line, buffer = line + buffer[:-50].count("\n"), buffer[-50:] + more
                if not more_jobs:
                    return
                at, counted = more_jobs.end(), 0
                continue
            try:
                job, at = decoder.raw_decode(buffer, at)
                yield line, job
            except (ValueError, RecursionError):
                more = file.read(max(text.MAX_LINE, len(buffer) - at)) if len(buffer) - at < MAX_JOB else ""
                if not more:
                    raise LogError(f"{path}, line {line}: the JSON is cut off or damaged in this job") from None
                buffer, at, counted = buffer[at:] + more, 0, 0


def _row(job: dict[str, Any]) -> list[Any]:
    time, required, array = job["time"], job.get("required", {}), job.get("array", {})
    asked = {(item["type"], item.get("name") or ""): item["count"] for item in job.get("tres", {}).get("requested", [])}
    parent, task = _number(array.get("job_id")), _number(array.get("task_id"))
    het, offset = (_number(job.get("het", {}).get(key)) for key in ("job_id", "job_offset"))
    job_id = f"{parent}_{task}" if parent and task is not None else f"{het}+{offset or 0}" if het else job["job_id"]
    state = job["state"]["current"]
    return [
        *(job_id, job["job_id"]),
        *(job.get(key) for key in ("user", "group", "account", "partition", "qos", "cluster", "name")),
        state if isinstance(state, str) else state[0],
        *(_number(time[key]) or None for key in ("submission", "start", "end", "limit")),
        _number(time["elapsed"]),
        _number(required.get("CPUs")) or asked.get(("cpu", "")),
        asked.get(("node", ""), job.get("allocation_nodes")),
        asked.get(("gres", "gpu"), 0),
        asked.get(("mem", "")),
    ]


def _number(value: Any) -> Any:
    if isinstance(value, dict):
        return value["number"] if value["set"] and not value["infinite"] else None
    return None if value in (0xFFFFFFFE, 0xFFFFFFFF) else value  # Slurm's "no value" and "infinite"
