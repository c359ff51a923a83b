"""The lines of PBS and Torque accounting files, gathered into one record for each run of a job."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from dcoral.common.units import HOUR
from dcoral.logs.context import ReadContext
from dcoral.logs.parsing import text

STAMP = re.compile(r"\d\d/\d\d/(?P<year>\d{4}) \d\d:\d\d:\d\d;\w;")
_STAMP_LENGTH = len("04/01/2019 04:00:00")
_EVENT_TIME = re.compile(r";(?:Q;.*?\bqtime|S;.*?\bstart|E;.*?\bend)=(\d{9,10})\b")
_WHOLE_END = re.compile(r"resources_used\.walltime=(\d+:\d\d:\d\d|\d+ )|start=0 ")
_TOTALS = re.compile(r" Resource_List\.(ncpus|nodect|ngpus|mpiprocs|mem)=\S*")
_STATES = {"Q": "queued", "S": "running", "E": "ended"}
_STOPPED = {"queued": "cancelled", "running": "killed"}

Clock = dict[int, int]  # by Unix time, the seconds that the server was ahead of UTC


class Record(NamedTuple):
    job_id: str
    state: str  # a word of ours, or else the letter of the record's type
    body: str  # key=value key=value ...
    path: Path
    line: int


def batches(paths: Sequence[Path], context: ReadContext, clock: Clock) -> Iterator[list[Record]]:
    """End records as they come, then the last word on each job that has none. Fills `clock`."""
    batch = []
    open_jobs: dict[str, Record] = {}
    for path in paths:
        for record in _records(path, context, clock):
            job = record.job_id
            if record.state == "ended":
                batch.append(record)
            if record.state in ("ended", "cut off"):
                open_jobs.pop(job, None)
            elif job in open_jobs and record.state != "running":
                open_jobs[job] = _after(open_jobs[job], record)
            elif record.state in ("queued", "running"):
                open_jobs[job] = record
            if len(batch) == 20_000:
                yield batch
                batch = []
    yield batch + list(open_jobs.values())


def _records(path: Path, context: ReadContext, clock: Clock) -> Iterator[Record]:
    hour = "none yet"
    for number, line in text.lines(path):
        if (before := line.find(";") - _STAMP_LENGTH) > 0:
            line = line[before:]  # grep puts a file's name or a line's number in front
        parts = line.split(";", 3)
        if len(parts) < 4 or not STAMP.match(line):
            if line.strip(" \t\n-\0"):
                context.reject(path, number, "not of the form time;type;id;text")
            continue
        stamp, kind, job, body = parts
        if kind == "E" and not line.endswith("\n") and not _WHOLE_END.search(body):
            context.reject(path, number, "the last line is cut off")
            kind = "cut off"
        elif not stamp.startswith(hour) and (reading := _clock_reading(line)):
            hour = stamp.partition(":")[0]
            clock |= reading
        yield Record(job, _STATES.get(kind, kind), body.strip(), path, number)


def _after(job: Record, event: Record) -> Record:
    """A job with no end record yet, after it is altered, routed, requeued, stopped or moved."""
    if event.state == "R":
        return job._replace(state="queued")
    if event.state in ("D", "A", "M"):
        return job._replace(state=_STOPPED.get(job.state, job.state))
    if event.state not in ("a", "queued"):
        return job
    if event.state == "queued" and job.state != "running":
        job = job._replace(state="queued")
    # Of two values for a key the later counts, and a new select makes the totals out of date.
    body = _TOTALS.sub("", job.body) if "Resource_List.select=" in event.body else job.body
    return job._replace(body=f"{body} {event.body}")


def _clock_reading(line: str) -> Clock:
    """How far a record's stamp is ahead of its Unix time, if that is a possible offset."""
    if event := _EVENT_TIME.match(line, _STAMP_LENGTH):
        with suppress(ValueError):
            stamp = datetime.strptime(line[:_STAMP_LENGTH], "%m/%d/%Y %H:%M:%S")
            unix_time = int(event[1])
            ahead = stamp.replace(tzinfo=UTC).timestamp() - unix_time
            offset = 900 * round(ahead / 900)  # zones differ by quarters of an hour
            if abs(ahead - offset) < 120 and abs(offset) <= 14 * HOUR:
                return {unix_time: offset}
    return {}
