"""The job table's columns, from raw records that have our column names. Serves CSV, Parquet and sacct alike."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import dates, scalars
from dcoral.logs.parsing.headers import plain
from dcoral.logs.parsing.numbers import SECONDS, bare_numbers, durations, numbers
from dcoral.logs.parsing.raw_records import RawRecords, first_known
from dcoral.logs.parsing.repeats import without_steps

_TEXT = ("job_id", "raw_id", "user", "group", "account", "project", "qos", "cluster", "queue", "name")
_TIMES = ("submit", "eligible", "start", "end")
_STATES = {
    "queued": "queued pending pd q held waiting requeue_hold",
    "running": "running r suspended completing configuring",
    "completed": "completed complete cd done success finished",
    "timeout": "timeout to deadline",
    "cancelled": "cancelled canceled ca",
    "failed": "failed f node_fail out_of_memory out_of_me boot_fail preempted",
    "requeued": "requeued resizing revoked",
}


def parse_table(
    table: pd.DataFrame,
    header: Sequence[object],
    units: dict[str, str | None],
    context: ReadContext,
    comma_decimals: bool = False,
) -> pd.DataFrame:
    """`parse_jobs` for a CSV or Parquet table, which may be sacct's output saved again."""
    names = {plain(name) for name in header}
    from_sacct = {"jobid", "submit"} <= names and bool(names & {"timelimit", "timelimitraw"})
    if from_sacct:
        table = without_steps(table, context)
    return parse_jobs(RawRecords(table, context), units, comma_decimals).assign(from_sacct=from_sacct)


def parse_jobs(raw: RawRecords, units: dict[str, str | None], comma_decimals: bool = False) -> pd.DataFrame:
    """`units` holds each column's unit or date format, where that is known."""
    day_first = dates.day_comes_first(raw, [name for name in _TIMES if "%" not in (units.get(name) or "")])
    (submit, _), (eligible, _), starts, ends = (
        dates.times(raw, name, units.get(name), day_first, comma_decimals) for name in _TIMES
    )
    wait, requested, runtime = (
        durations(raw, name, units.get(name), comma_decimals) for name in ("wait", "requested", "runtime")
    )
    # In autumn's repeated hour, take the first reading unless it puts a job's events out of order.
    start = first_known(np.where(starts[0] < submit, starts[1], starts[0]), submit + np.where(wait < 0, np.nan, wait))
    end = np.where(ends[0] < start + np.nan_to_num(runtime) - 1, ends[1], ends[0])
    _check_units(raw, units, requested, runtime, end - start)

    status = _status(raw.text("status"))
    if "end" in raw:  # with no state to say so, a job without an end is not over
        waiting = np.isnan(end) & ~np.isnan(submit) & (status == "unknown") & (np.isnan(runtime) | ~np.isnan(start))
        status = np.where(waiting, np.where(np.isnan(start), "queued", "running"), status)
    start = np.where(status == "queued", np.nan, start)  # sacct may show an expected start
    runtime = first_known(runtime, end - start)
    if "start" in raw:
        runtime = np.where(np.isnan(start) & ~(runtime > 0), np.nan, runtime)

    procs, nodes = (numbers(raw, name, comma_decimals, name == "procs") for name in ("procs", "nodes"))
    nodes = first_known(raw.parse("tres", lambda tres: float(tres.rpartition("node=")[2]), needed=False), nodes)
    if "procs" not in raw:
        raw.context.note("the log has no processor counts, so each node counts as one")
        procs = nodes
    raw.reject(procs % 1 > 0, "procs" if "procs" in raw else "nodes")
    gpus = numbers(raw, "gpus", comma_decimals, False)
    names = {name: raw.text(name) for name in _TEXT}
    return raw.records(
        names
        | {"job_id": names["job_id"].fillna(raw.table["line"].astype("str")), "status": status}
        | {"submit": submit, "start": start, "end": end, "requested": requested, "runtime": runtime}
        | {"procs": procs, "nodes": nodes, "gpus": first_known(gpus, raw.parse("tres", _gpus, needed=False))}
        | {"eligible": eligible, "allocated": numbers(raw, "allocated", comma_decimals, False)}
        | {"memory": _memory(raw, procs, nodes), "utc_offset": raw.parse("utc_offset", needed=False)}
    )


def _check_units(
    raw: RawRecords, units: dict[str, str | None], requested: np.ndarray, runtime: np.ndarray, span: np.ndarray
) -> None:
    """A bare number is taken as seconds only where its name or the other columns bear that out."""

    def unclear(name: str, problem: str) -> LogError:
        fix = f"give its unit, as in --columns {name}=COLUMN:minutes ({', '.join(SECONDS)})"
        return raw.ambiguous(name, bare_numbers(raw, name), problem, fix)

    def bare(name: str) -> bool:
        known = raw.text(name).str.contains(r"\d")
        return 2 * bare_numbers(raw, name).sum() > known.sum()

    if bare("requested") and not units.get("requested"):
        raise unclear("requested", "has no unit")
    timed, ran = (span > 60) & (runtime > 0), (requested > 0) & (runtime > 0)
    assumed = bare("runtime") and not units.get("runtime")
    if assumed and timed.any() and not 0.1 < np.median(runtime[timed] / span[timed]) < 10:
        raise unclear("runtime", "does not match end - start as seconds")
    assumed = bare("requested") and ":" not in raw.context.columns.get("requested", "")
    if assumed and ran.sum() >= 5 and np.mean(runtime[ran] > 3 * requested[ran] + 300) > 0.25:
        raise unclear("requested", "is far below the runtimes, so it may not be in the unit assumed")


def _status(states: pd.Series) -> np.ndarray:
    meaning = {word: status for status, words in _STATES.items() for word in words.split()}
    codes, distinct = pd.factorize(states)
    first_words = [re.split(r"[ +]", state.lower())[0] for state in distinct]
    return np.array([*(meaning.get(word, "unknown") for word in first_words), "unknown"], object)[codes]


def _gpus(tres: str) -> float:
    return float(found[1]) if (found := re.search(r"gres/gpu=(\d+)", tres)) else 0


def _memory(raw: RawRecords, procs: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """MiB for the whole job. Older Slurm ends the value in c, for each CPU, or n, for each node."""
    size = partial(scalars.mebibytes, bare="m")
    amount = raw.parse("memory", lambda text: size(text.rstrip("cn?").replace(",", ".")), needed=False)
    per_cpu, per_node = (raw.text("memory").str.endswith(letter).to_numpy() for letter in "cn")
    return amount * np.where(per_cpu, procs, np.where(per_node, np.fmax(nodes, 1), 1))
