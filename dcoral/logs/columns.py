"""From a table with someone else's column names to job records. Serves CSV, Parquet and sacct alike."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from dcoral.logs import spellings, values
from dcoral.logs.fields import Fields, first_known
from dcoral.logs.reading import LogError, Reading

# Our name, and the usual names for it in order of preference, without case or punctuation.
ALIASES = {
    "job_id": "jobid id job jobnumber jobidraw idjob",
    "raw_id": "jobidraw",
    "user": "user username userid uid owner iduser",
    "submit": "submit submittime submitted submittedat submission submissiontime timesubmit ctime qtime",
    "start": "start starttime started startedat timestart",
    "end": "end endtime ended endedat finish finishtime finished timeend",
    "wait": "wait waittime",
    "requested": "requested requestedtime wallclockreq timelimitraw timelimit requestedwalltime walltimerequested "
    "walltimereq reqwalltime reqtime walltimelimit",
    "runtime": "runtime elapsedraw elapsed elapsedtime duration wallclockused walltimeused usedwalltime",
    "procs": "procs reqcpus processorsreq cpusreq requestedprocs ncpus cpus numcpus processors nprocs cores ncores "
    "numcores alloccpus",
    "nodes": "nodes reqnodes nodesreq nnodes numnodes nodect allocnodes",
    "gpus": "gpus gpusreq ngpus numgpus",
    "memory": "memory reqmem memreq mem",
    "tres": "reqtres",
    "status": "status state jobstate",
    "queue": "queue partition queuename",
    "name": "name jobname",
    "utc_offset": "utcoffset",
} | {name: name for name in ("group", "account", "project", "qos", "cluster")}
_TEXT = ("job_id", "raw_id", "user", "group", "account", "project", "qos", "cluster", "queue", "name")
_TIMES = ("submit", "start", "end")
_UNITS = dict.fromkeys(("requested", "requestedtime", "wallclockreq", "elapsedraw"), "seconds")
_UNITS |= {"timelimitraw": "minutes"}
_SUFFIXES = {"seconds": "s sec secs seconds", "minutes": "min mins minutes", "hours": "h hr hrs hours"}
_STATES = {
    "queued": "queued pending pd q held waiting requeue_hold",
    "running": "running r suspended completing configuring",
    "completed": "completed complete cd done success finished",
    "timeout": "timeout to deadline",
    "cancelled": "cancelled canceled ca",
    "failed": "failed f node_fail out_of_memory out_of_me boot_fail preempted",
    "requeued": "requeued resizing revoked",
}


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def match(header: Sequence[object], reading: Reading) -> dict[str, tuple[int, str | None]]:
    """For each of our names that the header has: its position, and its unit or date format if that is known."""
    names = [plain(name) for name in header]
    found: dict[str, tuple[int, str | None]] = {}
    for ours, aliases in ALIASES.items():
        options = [(alias, _UNITS.get(alias)) for alias in aliases.split()]
        if ours in ("requested", "runtime", "wait"):
            stems = aliases.split()
            options += [(stem + end, unit) for unit in _SUFFIXES for end in _SUFFIXES[unit].split() for stem in stems]
        for alias, unit in options:
            if alias in names:
                found.setdefault(ours, (names.index(alias), unit))
    for ours, theirs in reading.columns.items():
        if ours not in ALIASES:
            raise LogError(f"columns names {ours!r}; choose from {', '.join(ALIASES)}")
        column, _, given = (theirs, "", "") if plain(theirs) in names else theirs.partition(":")
        if plain(column) in names:
            found[ours] = names.index(plain(column)), given or _UNITS.get(plain(column))
    return found


def check(header: Sequence[object], where: str, reading: Reading, advice: str) -> dict[str, tuple[int, str | None]]:
    """`match`, refusing a header that lacks what a job table needs."""
    found, names = match(header, reading), [plain(name) for name in header]
    has = ", ".join(str(name) for name in header[:40])
    for theirs in reading.columns.values():
        if plain(theirs) not in names and plain(theirs.partition(":")[0]) not in names:
            raise LogError(f"{where}: there is no column {theirs.partition(':')[0]!r}, only {has}")
    needs = {
        "user": "user" in found,
        "submit time": "submit" in found,
        "requested time": "requested" in found,
        "runtime (or start and end)": "runtime" in found or {"start", "end"} <= found.keys(),
        "processors (or nodes)": "procs" in found or "nodes" in found,
    }
    if missing := [what for what, met in needs.items() if not met]:
        raise LogError(f"{where}: no column for {', '.join(missing)} among {has}. {advice}")
    if "procs" in found and names[found["procs"][0]] == "alloccpus":
        reading.note("the log has no requested width, so the allocated width stands in for it")
    return found


def text_table(rows: Iterable[tuple[int, Sequence[str]]], positions: dict[str, int], path: str) -> pd.DataFrame:
    """Numbered rows as compact columns of text. Python's own strings are held only a batch at a time."""
    parts = []
    batch: list[tuple[int, Sequence[str]]] = []

    def flush() -> None:
        columns = {
            name: pd.array([row[at].strip() or None for _, row in batch], "str") for name, at in positions.items()
        }
        parts.append(pd.DataFrame(columns | {"line": np.array([line for line, _ in batch], np.int64)}))
        batch.clear()

    for row in rows:
        batch.append(row)
        if len(batch) == 20_000:
            flush()
    flush()
    return pd.concat(parts, ignore_index=True).assign(path=path)


def convert(fields: Fields, units: dict[str, str | None], comma_decimals: bool = False) -> pd.DataFrame:
    """Job records from a table of text that already has our column names."""
    day_first = spellings.day_comes_first(fields, [name for name in _TIMES if "%" not in (units.get(name) or "")])
    (submit, _), starts, ends = (
        spellings.times(fields, name, units.get(name), day_first, comma_decimals) for name in _TIMES
    )
    wait, requested, runtime = (
        spellings.durations(fields, name, units.get(name), comma_decimals) for name in ("wait", "requested", "runtime")
    )
    # In autumn's repeated hour, take the first reading unless it puts a job's events out of order.
    start = first_known(np.where(starts[0] < submit, starts[1], starts[0]), submit + np.where(wait < 0, np.nan, wait))
    end = np.where(ends[0] < start + np.nan_to_num(runtime) - 1, ends[1], ends[0])
    _check_units(fields, units, requested, runtime, end - start)

    status = _status(fields.text("status"))
    if "end" in fields:  # with no state to say so, a job without an end is not over
        waiting = np.isnan(end) & ~np.isnan(submit) & (status == "unknown") & (np.isnan(runtime) | ~np.isnan(start))
        status = np.where(waiting, np.where(np.isnan(start), "queued", "running"), status)
    start = np.where(status == "queued", np.nan, start)  # sacct may show an expected start
    runtime = first_known(runtime, end - start)
    if "start" in fields:
        runtime = np.where(np.isnan(start) & ~(runtime > 0), np.nan, runtime)

    procs, nodes = (spellings.numbers(fields, name, comma_decimals, name == "procs") for name in ("procs", "nodes"))
    if "procs" not in fields:
        fields.reading.note("the log has no processor counts, so each node counts as one")
        procs = nodes
    fields.reject(procs % 1 > 0, "procs" if "procs" in fields else "nodes")
    gpus = spellings.numbers(fields, "gpus", comma_decimals, False)
    names = {name: fields.text(name) for name in _TEXT}
    return fields.records(
        names
        | {"job_id": names["job_id"].fillna(fields.table["line"].astype("str")), "status": status}
        | {"submit": submit, "start": start, "end": end, "requested": requested, "runtime": runtime}
        | {"procs": procs, "nodes": nodes, "gpus": first_known(gpus, fields.parse("tres", _gpus, needed=False))}
        | {"memory": _memory(fields, procs, nodes), "utc_offset": fields.parse("utc_offset", needed=False)}
    )


def _check_units(
    fields: Fields, units: dict[str, str | None], requested: np.ndarray, runtime: np.ndarray, span: np.ndarray
) -> None:
    """A bare number is taken as seconds only where its name or the other columns bear that out."""

    def unclear(name: str, problem: str) -> LogError:
        fix = f"give its unit, as in --columns {name}=COLUMN:minutes ({', '.join(spellings.SECONDS)})"
        return spellings.ambiguous(fields, name, spellings.bare_numbers(fields, name), problem, fix)

    def bare(name: str) -> bool:
        known = fields.text(name).str.contains(r"\d")
        return 2 * spellings.bare_numbers(fields, name).sum() > known.sum()

    if bare("requested") and not units.get("requested"):
        raise unclear("requested", "has no unit")
    timed, ran = (span > 60) & (runtime > 0), (requested > 0) & (runtime > 0)
    assumed = bare("runtime") and not units.get("runtime")
    if assumed and timed.any() and not 0.1 < np.median(runtime[timed] / span[timed]) < 10:
        raise unclear("runtime", "does not match end - start as seconds")
    assumed = bare("requested") and ":" not in fields.reading.columns.get("requested", "")
    if assumed and ran.sum() >= 5 and np.mean(runtime[ran] > 3 * requested[ran] + 300) > 0.25:
        raise unclear("requested", "is far below the runtimes, so it may not be in the unit assumed")


def _status(states: pd.Series) -> np.ndarray:
    meaning = {word: status for status, words in _STATES.items() for word in words.split()}
    codes, distinct = pd.factorize(states)
    first_words = [re.split(r"[ +]", state.lower())[0] for state in distinct]
    return np.array([*(meaning.get(word, "unknown") for word in first_words), "unknown"], object)[codes]


def _gpus(tres: str) -> float:
    return float(found[1]) if (found := re.search(r"gres/gpu=(\d+)", tres)) else 0


def _memory(fields: Fields, procs: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """MiB for the whole job. Older Slurm ends the value in c, for each CPU, or n, for each node."""
    size = partial(values.mebibytes, bare="m")
    amount = fields.parse("memory", lambda text: size(text.rstrip("cn?").replace(",", ".")), needed=False)
    per_cpu, per_node = (fields.text("memory").str.endswith(letter).to_numpy() for letter in "cn")
    return amount * np.where(per_cpu, procs, np.where(per_node, np.fmax(nodes, 1), 1))
