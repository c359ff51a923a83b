"""The job table's columns, from raw records that have our column names. Serves CSV, Parquet and sacct alike."""

import numpy as np
import pandas as pd

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import dates
from dcoral.logs.parsing.numbers import SECONDS, bare_numbers, durations
from dcoral.logs.parsing.raw_records import RawRecords, first_known
from dcoral.logs.parsing.resources import resources
from dcoral.logs.parsing.states import statuses

_TEXT = (
    "job_id",
    "raw_id",
    "user",
    "group",
    "account",
    "project",
    "qos",
    "cluster",
    "queue",
    "name",
)
_TIMES = ("submit", "start", "end")

Units = dict[str, str | None]  # each column's unit or date format, where that is known


def parse_jobs(
    raw: RawRecords, units: Units, comma_decimals: bool = False, sacct: bool = False
) -> pd.DataFrame:
    if (
        raw.text("job_id").str.endswith(".0").all()
    ):  # ids saved as decimals; they cannot all be steps
        raw.table["job_id"] = raw.text("job_id").str.removesuffix(".0")
    if sacct:
        step = (
            raw.text("job_id").str.contains(r"^[^\[]*\.").to_numpy()
        )  # 7.batch, but not the range 7_[1,3,...]
        raw.context.drop("job step", (step & ~raw.broken).sum())
        raw = RawRecords(raw.table[~(step | raw.broken)], raw.context, raw.place)
    day_first = dates.day_comes_first(
        raw, [name for name in _TIMES if "%" not in (units.get(name) or "")]
    )
    (submit, _), starts, ends = (
        dates.times(raw, name, units.get(name), day_first, comma_decimals) for name in _TIMES
    )
    try:  # no job is lost to a column that only may be a time: in PBS, eligible_time is a duration
        aside = RawRecords(raw.table, ReadContext(raw.context.timezone))
        eligible = dates.times(aside, "eligible", units.get("eligible"), day_first, comma_decimals)
    except LogError:
        eligible = (submit * np.nan,) * 2
    wait, requested, runtime = (
        durations(raw, name, units.get(name), comma_decimals)
        for name in ("wait", "requested", "runtime")
    )
    # In autumn's repeated hour, take the first reading unless it puts a job's events out of order.
    start = first_known(
        np.where(starts[0] < submit, starts[1], starts[0]),
        submit + np.where(wait < 0, np.nan, wait),
    )
    end = np.where(ends[0] < start + np.nan_to_num(runtime) - 1, ends[1], ends[0])
    _check_units(raw, units, requested, runtime, end - start)

    status = statuses(raw.text("status"), units.get("status") == "slurmdbd")
    if "end" in raw:  # with no state to say so, a job without an end is not over
        waiting = (
            np.isnan(end)
            & ~np.isnan(submit)
            & (status == "unknown")
            & (np.isnan(runtime) | ~np.isnan(start))
        )
        status = np.where(waiting, np.where(np.isnan(start), "queued", "running"), status)
    start = np.where(status == "queued", np.nan, start)  # sacct may show an expected start
    runtime = first_known(
        runtime, end - start - np.nan_to_num(raw.parse("suspended", needed=False))
    )
    if "start" in raw:
        runtime = np.where(np.isnan(start) & ~(runtime > 0), np.nan, runtime)

    return raw.records(
        {name: raw.text(name) for name in _TEXT}
        | {"line": raw.table["line"], "status": status, "requested": requested, "runtime": runtime}
        | {"submit": submit, "start": start, "end": end}
        | {"eligible": np.where(eligible[0] < submit, eligible[1], eligible[0])}
        | {
            "utc_offset": first_known(
                raw.parse("utc_offset", needed=False), dates.offsets(raw, "submit")
            )
        }
        | resources(raw, units.get("memory"), comma_decimals)
        | (
            {"array": raw.text("job_id").str.contains("_", regex=False).astype(float)}
            if sacct
            else {}
        )
    )


def _check_units(
    raw: RawRecords, units: Units, requested: np.ndarray, runtime: np.ndarray, span: np.ndarray
) -> None:
    """A bare number is taken as seconds only where its name or the other columns bear that out."""

    def unclear(name: str, problem: str) -> LogError:
        fix = f"give its unit, as in --columns {name}=COLUMN:minutes ({', '.join(SECONDS)})"
        return raw.ambiguous(name, bare_numbers(raw, name), problem, fix)

    def bare(name: str) -> bool:
        return 2 * bare_numbers(raw, name).sum() > raw.text(name).str.contains(r"\d").sum()

    if bare("requested") and not units.get("requested"):
        raise unclear("requested", "has no unit")
    timed, ran = (span > 60) & (runtime > 0), (requested > 0) & (runtime > 0)
    if bare("runtime") and not units.get("runtime") and ran.any():
        if timed.any() and not 0.1 < np.median(runtime[timed] / span[timed]) < 10:
            raise unclear("runtime", "does not match end - start as seconds")
        # With no ends to go by, runtimes that would also fit their requests in a larger unit have two readings.
        larger = max(
            SECONDS[units.get("requested") or "seconds"], 3600 if (runtime % 1 > 0).any() else 1
        )
        if (
            larger > 1
            and np.isnan(span).all()
            and np.mean(runtime[ran] * larger < 1.1 * requested[ran]) > 0.9
        ):
            raise unclear("runtime", "is far below the requests, so it may not be in seconds")
    if (
        bare("wait")
        and not units.get("wait")
        and "start" not in raw
        and SECONDS[units.get("runtime") or "seconds"] > 1
    ):
        raise unclear("wait", "has no unit, and the runtime is not in seconds")
    assumed = bare("requested") and ":" not in raw.context.columns.get("requested", "")
    if assumed and ran.sum() >= 5 and np.mean(runtime[ran] > 3 * requested[ran] + 300) > 0.25:
        raise unclear(
            "requested", "is far below the runtimes, so it may not be in the unit assumed"
        )
