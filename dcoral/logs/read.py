"""`read_log`: find the files, tell their format from their content, and build the job table."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcoral.logs import delimited, frames, pbs, sacct, sacct_json, swf, text
from dcoral.logs.clock import zone
from dcoral.logs.reading import BROKEN, LogError, LogWarning, Reading
from dcoral.logs.table import UNFINISHED, job_table, selection

# A format is anything with `recognises(head)` and `read(paths, reading)`. The first match wins.
FORMATS: dict[str, Any] = {
    "Parquet": frames,
    "sacct JSON": sacct_json,
    "PBS": pbs,
    "sacct": sacct,
    "SWF": swf,
    "CSV": delimited,
}


def read_log(
    path: str | os.PathLike | Sequence[str | os.PathLike] | pd.DataFrame,
    *,
    unfinished: bool = False,
    queue: str | Sequence[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
) -> pd.DataFrame:
    """Read a scheduler's log into a table with one row per usable job, in submit order.

    Parameters
    ----------
    path : a file, a folder, a list of them, or a DataFrame
        SWF, PBS or Torque accounting, Slurm sacct, CSV or Parquet; plain, gzip, bzip2 or xz.
    unfinished : bool
        Also return the jobs still queued or running, with no `runtime` and no `end`.
    queue, since, until
        Keep one queue or several, and submissions from `since` up to but not including
        `until`, both on the site's clock.
    columns : mapping
        For tables and sacct exports: our name to the file's, with a unit or date format after
        a colon where needed, as in ``{"requested": "limit:minutes", "submit": "t:%d/%m/%Y %H:%M"}``.
    timezone : str
        The site's zone, such as "Europe/Brussels", where the log does not give it.

    Returns
    -------
    DataFrame
        `job_id` and `user` (text); `submit`, `start` and `end` (Unix seconds); `requested` and
        `runtime` (seconds); `procs`; `status`; `utc_offset`; and what else the log holds.
        ``attrs["dropped"]`` counts the records left out by reason, ``attrs["broken"]`` names the
        broken lines, and ``attrs["notes"]`` repeats the warnings.
    """
    if timezone is not None:
        zone(timezone)
    reading = Reading(timezone, dict(columns or {}))
    if isinstance(path, pd.DataFrame):
        name, formats, records = "the DataFrame", ["DataFrame"], frames.from_frame(path, reading)
    else:
        given = [Path(one).expanduser() for one in ([path] if isinstance(path, str | os.PathLike) else path)]
        name = ", ".join(map(str, given[:3])) + (", ..." if len(given) > 3 else "")
        files = _files_by_format(given, reading)
        formats = list(files)
        records = _merge([FORMATS[kind].read(files[kind], reading) for kind in files], reading)

    broken = reading.dropped[BROKEN]
    if broken > len(records) + reading.dropped.total() - broken:
        raise LogError(f"{name}: most records are broken ({broken:,}); the first is {reading.broken[0]}")
    if broken:
        reading.note(f"{broken:,} broken records were left out: " + "; ".join(reading.broken[:5]))
    jobs = job_table(records, reading, unfinished)
    if len(jobs) and (keeps := selection(jobs, queue, since, until)):
        keep = np.ones(len(jobs), bool)
        for reason, kept in keeps.items():
            reading.drop(reason, (keep & ~kept).sum())
            keep &= kept
        jobs = jobs[keep].reset_index(drop=True)
    if jobs.empty:
        why = "; ".join(f"{reason}: {count:,}" for reason, count in reading.dropped.most_common())
        raise LogError(f"{name}: no usable job ({why or 'it holds no job records'})")

    for note in reading.notes:
        warnings.warn(note, LogWarning, stacklevel=2)
    jobs.attrs = {
        "format": ", ".join(formats),
        "dropped": dict(reading.dropped),
        "broken": reading.broken,
        "notes": reading.notes,
        "machine_procs": reading.machine_procs,
    }
    return jobs


def _merge(parts: list[pd.DataFrame], reading: Reading) -> pd.DataFrame:
    """Join the formats' records. A job that two of them hold is taken from one where it has finished."""
    if len(parts) == 1:
        return parts[0].reset_index(drop=True)
    records = pd.concat([part.assign(part=index) for index, part in enumerate(parts)], ignore_index=True)
    finished_first = records.iloc[records["status"].isin(UNFINISHED).argsort(kind="stable")]
    chosen = finished_first.groupby(["job_id", "submit"], dropna=False)["part"].transform("first").sort_index()
    repeated = records.pop("part") != chosen
    reading.drop("earlier record of the same job", repeated.sum())
    return records[~repeated]


def _files_by_format(given: list[Path], reading: Reading) -> dict[str, list[Path]]:
    """A file that is named must be a log; a folder may hold other things, which are reported."""
    files = defaultdict(list)
    for path in dict.fromkeys(given):
        if not path.exists():
            raise LogError(f"{path}: no such file or folder")
        if not (path.is_file() or path.is_dir()):
            raise LogError(f"{path}: a pipe or device cannot be read twice; save the log to a file first")
        inside = sorted(file for file in path.glob("[!.]*") if file.is_file()) if path.is_dir() else [path]
        for file in inside:
            head = text.head(file)
            kind = next((kind for kind, reader in FORMATS.items() if reader.recognises(head)), None)
            if not kind and (file == path or reading.columns) and delimited.might_be(head):
                kind = "CSV"  # its reader says which columns it could not find
            if kind and not _looks_like_html(head):
                files[kind].append(file)
            elif file == path and (head.strip() or len(given) == 1):
                raise LogError(f"{file}: {_why_not(file, head)}")
            elif head.strip():
                reading.note(f"{file} was skipped: {_why_not(file, head)}")
    if not files:
        raise LogError(f"{', '.join(map(str, given)) or 'no path was given'}: no log files found")
    return files


def _looks_like_html(head: str) -> bool:
    return bool(re.match(r"\s*<(!doctype|html|head|body|\?xml|!--)", head, re.IGNORECASE))


def _why_not(path: Path, head: str) -> str:
    if not head.strip():
        return "the file is empty"
    if _looks_like_html(head):
        return "this is an HTML page, not a log; a download may have failed"
    if head.startswith("PK\x03\x04"):
        return "this is a zip archive or a spreadsheet; unpack it, or save it as CSV"
    if "\0" in head:
        return "this is a binary file, not a log"
    next(text.blocks(path), None)  # an endless first line has a message of its own
    return f"not in a known format ({', '.join(FORMATS)})"
