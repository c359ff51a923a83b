"""`read_log`: find the files, tell their format from their content, and build the job table."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.logs.clock import zone
from dcoral.logs.context import BROKEN, LogError, LogWarning, ReadContext
from dcoral.logs.doubts import doubts
from dcoral.logs.formats import parquet
from dcoral.logs.formats.detect import FORMATS, files_by_format
from dcoral.logs.parsing.headers import column_names
from dcoral.logs.parsing.repeats import one_per_job
from dcoral.logs.selection import selection
from dcoral.logs.usable import usable_jobs


def read_log(
    path: str | os.PathLike | Sequence[str | os.PathLike] | pd.DataFrame,
    *,
    unfinished: bool = False,
    queue: str | Sequence[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    columns: Mapping[str, str] | str | None = None,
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
    columns : mapping or str
        For tables and sacct exports: our name to the file's, with a unit or date format after
        a colon where needed, as in ``{"requested": "limit:minutes", "submit": "t:%d/%m/%Y %H:%M"}``,
        or as on the command line, ``"user=login,requested=limit:minutes"``.
    timezone : str
        The site's zone, such as "Europe/Brussels", where the log does not give it.

    Returns
    -------
    DataFrame
        `job_id` and `user` (text); `submit`, `start` and `end` (Unix seconds); `requested` and
        `runtime` (seconds); `procs`; `status`; `utc_offset`; and what else the log holds.
        ``attrs["dropped"]`` counts the records left out by reason, ``attrs["broken"]`` names the
        broken lines, ``attrs["unknown_waits"]`` counts the jobs whose wait was taken as 0, and
        ``attrs["notes"]`` repeats the warnings.
    """
    if timezone is not None:
        zone(timezone)
    context = ReadContext(timezone, column_names(columns or {}))
    if isinstance(path, pd.DataFrame):
        name, formats, records = "the DataFrame", ["DataFrame"], parquet.from_frame(path, context)
    else:
        given = [
            Path(one).expanduser()
            for one in ([path] if isinstance(path, str | os.PathLike) else path)
        ]
        name = ", ".join(map(str, given[:3])) + (", ..." if len(given) > 3 else "")
        files = files_by_format(given, context)
        formats = list(files)
        parts = [FORMATS[kind].read(files[kind], context) for kind in files]
        records = one_per_job(parts, context) if len(parts) > 1 else parts[0]

    broken = context.dropped[BROKEN]
    if broken > len(records) + context.dropped.total() - broken:
        raise LogError(
            f"{name}: most records are broken ({broken:,}); the first is {context.broken[0]}"
        )
    if broken:
        context.note(f"{broken:,} broken records were left out: " + "; ".join(context.broken[:5]))
    jobs = usable_jobs(records, context, unfinished, queue)
    in_period = _kept(
        jobs, selection(jobs, None, since, until), ReadContext()
    )  # one queue may well be idle for days
    jobs = _kept(jobs, selection(jobs, queue, since, until) if len(jobs) else {}, context)
    if jobs.empty:
        why = "; ".join(f"{reason}: {count:,}" for reason, count in context.dropped.most_common())
        raise LogError(f"{name}: no usable job ({why or 'it holds no job records'})")

    if "cluster" in jobs and jobs["cluster"].nunique() > 1:
        context.note(
            f"the log mixes {jobs['cluster'].nunique()} clusters, which are treated as one machine"
        )
    context.notes += doubts(in_period, context.machine_procs)
    for note in context.notes:
        warnings.warn(note, LogWarning, stacklevel=2)
    jobs.attrs = {
        "format": ", ".join(formats),
        "dropped": dict(context.dropped),
        "broken": context.broken,
        "notes": context.notes,
        "machine_procs": context.machine_procs,
        "unknown_waits": context.unknown_waits,
    }
    return jobs


def _kept(jobs: pd.DataFrame, keeps: dict[str, np.ndarray], context: ReadContext) -> pd.DataFrame:
    keep = context.keep(len(jobs), keeps)
    return jobs if keep.all() else jobs[keep].reset_index(drop=True)
