"""`read_log`: find the files, tell their format from their content, and build the job table."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from dcoral.logs.clock import zone
from dcoral.logs.context import BROKEN, KEPT, LogError, LogWarning, ReadContext
from dcoral.logs.doubts import doubts
from dcoral.logs.formats import parquet
from dcoral.logs.formats.detect import FORMATS, files_by_format
from dcoral.logs.parsing.headers import column_names
from dcoral.logs.parsing.repeats import one_per_job
from dcoral.logs.selection import as_names, selection
from dcoral.logs.table import COLUMNS, OPTIONAL_COLUMNS
from dcoral.logs.usable import usable_jobs

Source: TypeAlias = str | os.PathLike | Sequence[str | os.PathLike] | pd.DataFrame


def read_log(
    path: Source,
    *,
    unfinished: bool = False,
    queue: str | Sequence[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    columns: Mapping[str, str] | str | None = None,
    timezone: str | None = None,
    keep: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Read a scheduler's log into a table with one row per usable job, in submit order.

    A job is usable if it ran for more than 0 s, with a request above 0 s and at least one
    processor. A request of ten years or more stands for "no limit", and is no request.

    Parameters
    ----------
    path : a file, a folder, a list of them, or a DataFrame
        SWF, PBS or Torque accounting, Slurm sacct, CSV or Parquet; plain, gzip, bzip2, xz or zstd.
    unfinished : bool
        Also return the jobs still queued or running, with no `runtime` and no `end`. Features
        are then the same for an export taken at any moment as for the full log, reruns apart.
    queue : str or list of str
        Keep only these queues. A job that waits in ``short,long`` is in both.
    since, until : str
        Keep submissions from `since` up to but not including `until`, on the site's clock.
    columns : mapping or str
        For tables and sacct exports: our name to the file's, with a unit or date format after
        a colon where needed, as in ``{"requested": "limit:minutes", "submit": "t:%d/%m/%Y"}``,
        or as on the command line, ``"user=login,requested=limit:minutes"``.
    timezone : str
        The site's zone, such as "Europe/Brussels", where the log does not give it.
    keep : str or list of str
        Further columns of the log (keys, in PBS and JSON) to add under these names. They are
        text, unless they come from Parquet or a DataFrame. No built-in feature reads them.

    Returns
    -------
    DataFrame
        `job_id` and `user` (text); `submit`, `start` and `end` (Unix seconds); `requested` and
        `runtime` (seconds); `procs`; `status`; `utc_offset` (seconds ahead of UTC); and what
        else the log holds. With no id, a job is known by its line, or by ``file:line``.
        In ``attrs``, "dropped" counts the records left out by reason, "broken" names the first
        100 broken lines, "unknown_waits" counts the jobs whose wait was taken as 0, "kept" and
        "not_kept" list the log's further columns (200 at most), and "notes" repeats the warnings.

    Raises
    ------
    LogError
        If a file is not a log, is cut off within its compression or JSON, or has two readings;
        if most records are broken, or no job is usable; or if a line has over 1,000,000
        characters (in JSON, a job over 64,000,000).

    Notes
    -----
    **Slurm.** Requests come from the ``Req`` columns, or else from ``ReqTRES``. GPUs of several
    models are added up, and ``ReqGRES`` counts for each node. `allocated` is ``AllocCPUS``,
    ``NCPUS`` or the CPUs of ``AllocTRES``. ``UNLIMITED`` and ``Partition_Limit`` are no request.
    A pending range such as ``38_[1-8]`` is one queued row. An interrupted attempt with no later
    record counts as failed, unless it is pending again. JSON from before 22.05.8 gives the
    eligible time as the start, so a finished job's start is worked out from its end. sacct
    quotes nothing: a delimiter inside a value is put back where the other columns then make
    sense, and so is a line break unless the delimiter is a comma, semicolon or tab. The
    delimiter may not be a character of the times, such as a colon.

    **PBS and Torque.** `submit` is ``ctime`` and `eligible` is ``etime``. A job with ``start=0``,
    or a failed launch with no time used, never ran. Processors and memory come from the totals,
    or else from the ``select`` or ``nodes`` statement; `allocated` is ``total_execution_slots``
    or the size of ``exec_host``. An array is one queued row until it starts, and then only its
    subjobs count. An ``a`` record alters a job that has not ended. A job with no end record is
    counted as lost if it was stopped while running, or started over a day plus its request
    before the log ends. The site's clock is worked out from the records' stamps.

    **SWF.** Statuses 2 to 4 mark parts of a job only where the header's ``Preemption`` is ``Yes``
    or ``Double``. Columns after the 18th are ignored. Submit times that are already Unix seconds
    are not shifted by ``UnixStartTime``.

    **Tables.** A bare number is seconds under ``requested``, ``requested_time``,
    ``wallclock_req`` or any name for the runtime, and is refused if the other columns cast doubt
    on that. Bare memory gives way to a TRES column's amount, and otherwise needs a unit, except
    in a job table. An offset in the submit times gives `utc_offset`. slurmdbd's job table is told
    by ``id_job`` or ``time_submit``: its numbered states are decoded, ``time_suspended`` is taken
    off the runtime, and ``mem_req`` is for each node or, with bit 63 set, each CPU. Under other
    names, write ``status=COLUMN:slurmdbd``, and likewise for `memory`.

    A last line with no newline that is cut within a bare number, in its last column, cannot be
    told from a whole one.
    """
    if timezone is not None:
        zone(timezone)
    context = ReadContext(timezone, column_names(columns or {}), as_names(keep or ()))
    name, formats, parts = _records(path, context)
    records = one_per_job(parts, context)
    _check_damage(name, len(records), context)
    jobs = usable_jobs(records, context, unfinished, queue)
    # One queue may well be idle for days, so doubts are about all queues together.
    all_queues = ReadContext().passing(jobs, selection(jobs, None, since, until))
    if len(jobs):
        jobs = context.passing(jobs, selection(jobs, queue, since, until)).reset_index(drop=True)
    if jobs.empty:
        why = "; ".join(f"{reason}: {count:,}" for reason, count in context.dropped.most_common())
        raise LogError(f"{name}: no usable job ({why or 'it holds no job records'})")

    kept = _name_kept_columns(jobs, name, context)
    if "cluster" in jobs and (clusters := jobs["cluster"].nunique()) > 1:
        context.note(f"the log mixes {clusters} clusters, which are treated as one machine")
    context.notes += doubts(all_queues, context.machine_procs)
    for note in context.notes:
        warnings.warn(note, LogWarning, stacklevel=2)
    jobs.attrs = {
        "format": formats,
        "dropped": dict(context.dropped),
        "broken": context.broken,
        "notes": context.notes,
        "machine_procs": context.machine_procs,
        "unknown_waits": context.unknown_waits,
        "kept": kept,
        "not_kept": sorted(context.not_kept)[:200],
    }
    return jobs


def _records(source: Source, context: ReadContext) -> tuple[str, str, list[pd.DataFrame]]:
    """What to call the source in a message, its formats, and its tables of records."""
    if isinstance(source, pd.DataFrame):
        return "the DataFrame", "DataFrame", [parquet.from_frame(source, "the DataFrame", context)]
    given = [source] if isinstance(source, str | os.PathLike) else source
    paths = [Path(one).expanduser() for one in given]
    name = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
    files = files_by_format(paths, context)
    parts = [part for kind in files for part in FORMATS[kind].read(files[kind], context)]
    return name, ", ".join(files), parts


def _check_damage(name: str, n_records: int, context: ReadContext) -> None:
    broken = context.dropped[BROKEN]
    if 2 * broken > n_records + context.dropped.total():
        raise LogError(
            f"{name}: most records are broken ({broken:,}); the first is {context.broken[0]}"
        )
    if broken:
        context.note(f"{broken:,} broken records were left out: " + "; ".join(context.broken[:5]))


def _name_kept_columns(jobs: pd.DataFrame, source: str, context: ReadContext) -> list[str]:
    """Give the kept columns their own names, in place, and return those."""
    kept = []
    for name in context.keep:
        if KEPT + name not in jobs:
            others = ", ".join(sorted(context.not_kept)[:40]) or "none"
            raise LogError(f"{source}: no column {name!r} to keep; its further columns: {others}")
        values = jobs.pop(KEPT + name)
        if name in (*COLUMNS, *OPTIONAL_COLUMNS):
            context.note(f"{name} is a name of the job table's; keep the log's as {name.title()}")
        else:
            jobs[name] = values
            kept.append(name)
    return kept
