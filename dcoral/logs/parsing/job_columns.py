"""The job table's columns, from raw records under our names. Serves CSV, Parquet and sacct."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dcoral.common.units import MINUTE
from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import dates
from dcoral.logs.parsing.numbers import SECONDS, bare_numbers, durations, job_ids
from dcoral.logs.parsing.raw_records import RawRecords, first_known
from dcoral.logs.parsing.resources import resources
from dcoral.logs.parsing.states import statuses

_TEXT = "job_id raw_id user group account project qos cluster queue name".split()
_LONG_UNITS = "minutes", "hours", "days"
_MYSQL_NULL = r"\N"


def parse_jobs(raw: RawRecords, sacct: bool) -> pd.DataFrame:
    """A row for each record that is not broken and, in a table from `sacct`, not a step."""
    raw.table["job_id"] = job_ids(raw.text("job_id"))
    if sacct:
        # 7.batch is a step, and the range 7_[1,3,...] is not.
        step = raw.text("job_id").str.contains(r"^[^\[]*\.").to_numpy()
        raw.context.drop("job step", (step & ~raw.broken).sum())
        raw = replace(raw, table=raw.table[~(step | raw.broken)])
    columns = {name: raw.text(name).replace(_MYSQL_NULL, np.nan) for name in _TEXT}
    columns |= dict(raw.table.filter(["path", "line", "export"]))
    columns |= _times(raw) | resources(raw)
    if sacct:
        columns["from_sacct"] = True
        columns["array"] = raw.text("job_id").str.contains("_", regex=False).astype(float)
    return raw.records(**columns)


def _times(raw: RawRecords) -> dict[str, np.ndarray]:
    """The moments and durations of each job, and the status that goes with them."""
    submit = dates.times(raw, "submit")
    # Rounded, so that a spreadsheet's 0.020833333 days are 1,800 s.
    wait, requested, runtime = (
        durations(raw, name).round(3) for name in ("wait", "requested", "runtime")
    )
    start = first_known(
        dates.times(raw, "start", not_before=submit),
        np.where(wait < 0, np.nan, submit + wait),
    )
    end = dates.times(raw, "end", not_before=start + np.nan_to_num(runtime) - 1)
    _check_units(raw, requested, runtime, end - start)
    # No job is lost to a column that only may be a time: in PBS, eligible_time is a duration.
    aside = replace(raw, context=ReadContext(raw.context.timezone))
    try:
        eligible = dates.times(aside, "eligible", not_before=submit)
    except LogError:
        eligible = submit * np.nan

    status = statuses(raw.text("status"), raw.units.get("status") == "slurmdbd")
    if "end" in raw:
        # With no state to say so, a job without an end is not over.
        waiting = (status == "unknown") & np.isnan(end) & ~np.isnan(submit)
        status[waiting & np.isnan(runtime)] = "queued"
        status[waiting & ~np.isnan(start)] = "running"
    start[status == "queued"] = np.nan  # sacct may show an expected start
    suspended = np.nan_to_num(raw.parse("suspended", needed=False))
    runtime = first_known(runtime, end - start - suspended)
    if "start" in raw:
        runtime[np.isnan(start) & (runtime <= 0)] = np.nan
    offset = first_known(raw.parse("utc_offset", needed=False), dates.offsets(raw, "submit"))
    return {
        "status": status,
        "requested": requested,
        "runtime": runtime,
        "submit": submit,
        "start": start,
        "end": end,
        "eligible": eligible,
        "utc_offset": offset,
    }


def _check_units(
    raw: RawRecords, requested: np.ndarray, runtime: np.ndarray, span: np.ndarray
) -> None:
    """A bare number is taken as seconds only where its name or the other columns bear that out."""

    def doubt(name: str, problem: str) -> None:
        """Refuse the column if it has bare amounts. 0 and -1 need no unit."""
        amounts = bare_numbers(raw, name) & raw.text(name).str.match(r"[^-]*[1-9]") & ~raw.broken
        if amounts.any():
            fix = f"give its unit, as in --columns {name}=COLUMN:minutes ({', '.join(SECONDS)})"
            raise raw.ambiguous(name, amounts, f"{problem}; {fix}")

    if "requested" not in raw.units:
        doubt("requested", "has no unit")
    ran = (requested > 0) & (runtime > 0)
    if "runtime" not in raw.units and ran.any():
        timed = (span > 60) & ran
        if raw.text("runtime").str.contains(":").any():
            doubt("runtime", "stands among clock times, and may be a spreadsheet's days")
        if timed.any() and not 0.1 < np.median(runtime[timed] / span[timed]) < 10:
            doubt("runtime", "does not match end - start as seconds")
        hinted = raw.units.get("requested") in _LONG_UNITS or (runtime[ran] % 1).any()
        fit_as_minutes = runtime[ran] * MINUTE < 1.1 * requested[ran]
        if np.isnan(span).all() and hinted and fit_as_minutes.mean() > 0.6:
            doubt("runtime", "may not be in seconds, and there are no ends to check it by")
    long_unit = raw.units.get("runtime") in _LONG_UNITS
    if long_unit and "wait" not in raw.units and "start" not in raw:
        doubt("wait", "has no unit, and the runtime is not in seconds")
    assumed = ":" not in raw.context.columns.get("requested", "")
    far_over = runtime[ran] > 3 * requested[ran] + 300
    if assumed and (long_unit or len(far_over) >= 5) and far_over.sum() > len(far_over) / 4:
        doubt("requested", "is far below the runtimes, so it may not be in the unit assumed")
