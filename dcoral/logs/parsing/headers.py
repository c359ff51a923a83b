"""Which of a table's columns holds what, told by their names."""

import re
from collections.abc import Mapping, Sequence

from dcoral.logs.context import KEPT, LogError, ReadContext

ADVICE = "Name the columns, as in --columns user=login,requested=limit:minutes"
_CPUS = "(cpus|cores|procs|processors)"
_ASKED = "(req|requested)"
_HELD = "(all|alloc|allocated|used)"


def _moment(event: str) -> str:
    return f"{event} {event}time (job|time)?{event}(time|timestamp|datetime|at)?"


def _count(things: str, role: str) -> str:
    return f"{role}(num|n)?{things} (num|n)?{things}{role}"


# Our name, and patterns for its usual names in order of preference, in `plain` spelling.
ALIASES = {
    "job_id": "jobid id job jobnumber jobidraw idjob",
    "raw_id": "jobidraw",
    "user": "user username userid uid owner iduser",
    "submit": _moment("submi(t|tted|ssion)") + " ctime qtime queued(timestamp|at)",
    "eligible": _moment("eligible"),
    "start": _moment("(start|started|begin)"),
    "end": _moment("(end|ended|finish|finished)"),
    "wait": "wait waittime",
    "suspended": "timesuspended",
    "requested": "requested requestedtime wallclockreq timelimitraw timelimit "
    f"{_ASKED}(wall)?time wall(time|clock)({_ASKED}|limit)",
    "runtime": "runtime elapsedraw elapsed elapsedtime duration wall(clock|time)used "
    "usedwalltime runtimes",
    "procs": f"procs {_count(_CPUS, _ASKED)} (num|n)?cpus (num|n)?{_CPUS}",
    "allocated": f"allocated {_count(_CPUS, _HELD)}",
    "nodes": f"{_count('nodes', _ASKED)} nodes (num|n)nodes nodect nodecount",
    "allocated_nodes": _count("nodes", _HELD),
    "gpus": _count("gpus?", _ASKED) + " (resourcelist)?(num|n)?gpus (num|n)?gpus?(count|num)?",
    "gres": _count("gres", _ASKED) + " gres",
    "allocated_gpus": _count("(gpus?|gres)", _HELD),
    "memory": f"memory {_count('mem(ory)?', _ASKED)} mem",
    "tres": _count("tres", _ASKED),
    "allocated_tres": _count("tres", _HELD),
    "status": "status state job(state|status)",
    "queue": "queue partition queuename",
    "name": "name jobname",
    "account": "account account(name|id|hash)",
    "utc_offset": "utcoffset",
    "group": "group",
    "project": "project",
    "qos": "qos",
    "cluster": "cluster",
}
_IN_SACCT = {"ncpus": "alloccpus", "nnodes": "allocnodes"}  # elsewhere these names are requests
_KNOWN_UNITS = {
    "requested": "seconds",
    "requestedtime": "seconds",
    "wallclockreq": "seconds",
    "elapsedraw": "seconds",
    "timelimitraw": "minutes",
}
_TIME_UNITS = {
    "milliseconds": "ms|msec|millis|milliseconds",
    "seconds": "s|secs?|seconds",
    "minutes": "mins?|minutes",
    "hours": "h|hrs?|hours?",
    "days": "days",
}
_UNITS = {
    "requested": _TIME_UNITS,
    "runtime": _TIME_UNITS,
    "wait": _TIME_UNITS,
    "memory": {"bytes": "bytes", "kb": "ki?b", "mb": "mi?b", "gb": "gi?b", "tb": "ti?b"},
}


def column_names(given: Mapping[str, str] | str) -> dict[str, str]:
    """The `columns` option as a mapping. As text it is ours=theirs,..."""
    if not isinstance(given, str):
        return dict(given)
    names = {}
    # A date format may hold a comma.
    for pair in re.split(r",\s*(?=\w+\s*=)", given):
        ours, _, theirs = map(str.strip, pair.partition("="))
        if not theirs:
            raise LogError(
                f"--columns has {pair!r}; write ours=theirs, as in "
                "user=login,requested=limit:minutes"
            )
        names[ours] = theirs
    return names


def plain(name: object) -> str:
    """A name without its case, blanks and punctuation."""
    return re.sub(r"[\W_]", "", str(name).lower())


def is_sacct(header: Sequence[str]) -> bool:
    return {"jobid", "submit", "timelimit"} <= {plain(name).removesuffix("raw") for name in header}


def match(header: Sequence[str], context: ReadContext) -> tuple[dict[str, int], dict[str, str]]:
    """By our names: the header's columns' positions, and the units or formats that were given."""
    names = [plain(name) for name in header]
    lines = "\n".join(map(_IN_SACCT.get, names, names) if is_sacct(header) else names)
    positions = {ours: at for ours in ALIASES if (at := _position(ours, lines)) is not None}
    units = {}
    for ours, theirs in context.columns.items():
        if ours not in ALIASES:
            raise LogError(f"columns names {ours!r}; choose from {', '.join(ALIASES)}")
        if plain(theirs) not in names:
            theirs, _, units[ours] = theirs.partition(":")
        if plain(theirs) in names:
            positions[ours] = names.index(plain(theirs))
    # The caller may say that a "duration" is the request, or that an "account_id" is the user.
    for ours, other in ("runtime", "requested"), ("account", "user"):
        if ours not in context.columns and positions.get(ours) == positions.get(other):
            positions.pop(ours, None)
    return positions, units


def _position(ours: str, lines: str) -> int | None:
    """The line that holds the best of our column's aliases, which may end in a unit."""
    for unit in "", *_UNITS.get(ours, {}).values():
        for alias in ALIASES[ours].split():
            if found := re.search(f"^{alias}({unit})$", lines, re.MULTILINE):
                return lines.count("\n", 0, found.start())
    return None


def _unit(name: str, ours: str) -> str:
    """The unit that a name holds, as in WALLTIME_SECONDS, "Limit (h)", memGB or runtimemins."""
    words = re.sub(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()
    for unit, spelling in _UNITS[ours].items():
        apart = rf"\b({spelling})\b"
        joined = rf"(?<=time|imit|psed|tion|sted)(?!s$)({spelling})$|^mem(ory)?({spelling})$"
        if re.search(f"{apart}|{joined}", words):
            return unit
    return _KNOWN_UNITS.get(plain(name), "")


def require(
    header: Sequence[str], where: str, context: ReadContext, advice: str = ADVICE
) -> tuple[dict[str, int], dict[str, str]]:
    """`match`, with the kept columns and every known unit; refuses a header that lacks a column."""
    positions, units = match(header, context)
    names = [plain(name) for name in header]
    has = ", ".join(header[:40])
    for theirs in context.columns.values():
        column = theirs.partition(":")[0]
        if plain(theirs) not in names and plain(column) not in names:
            raise LogError(f"{where}: there is no column {column!r}, only {has}")
    found = set(positions)
    needs = {
        "user": "user" in found,
        "submit time": "submit" in found,
        "requested time": "requested" in found,
        "runtime (or start and end)": "runtime" in found or {"start", "end"} <= found,
        "processors (or nodes)": found
        & {"procs", "nodes", "tres", "allocated", "allocated_nodes", "allocated_tres"},
    }
    if missing := [what for what, met in needs.items() if not met]:
        raise LogError(f"{where}: no column for {', '.join(missing)} among {has}. {advice}")

    for ours in _UNITS.keys() & found:
        units[ours] = units.get(ours) or _unit(header[positions[ours]], ours)
    if {"idjob", "timesubmit"} & set(names):
        for ours in "status", "memory":
            units[ours] = units.get(ours) or "slurmdbd"
    for name in context.keep:
        if plain(name) in names:
            at = header.index(name) if name in header else names.index(plain(name))
            positions[KEPT + name] = at
    context.skip_columns(name for at, name in enumerate(header) if at not in positions.values())
    return positions, {ours: unit for ours, unit in units.items() if unit}
