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
    if isinstance(given, str):
        # A date format may hold a comma.
        pairs = (pair.partition("=") for pair in re.split(r",\s*(?=\w+\s*=)", given))
        given = {ours.strip(): theirs.strip() for ours, _, theirs in pairs}
    for ours, theirs in given.items():
        if ours not in ALIASES or not theirs:
            raise LogError(
                f"--columns has {ours!r}; write ours=theirs, as in "
                f"user=login,requested=limit:minutes, and choose from {', '.join(ALIASES)}"
            )
    return dict(given)


def plain(name: object) -> str:
    """A name without its case, blanks and punctuation."""
    return re.sub(r"[\W_]", "", str(name).lower())


def is_sacct(header: Sequence[str]) -> bool:
    return {"jobid", "submit", "timelimit"} <= {plain(name).removesuffix("raw") for name in header}


def recognised(header: Sequence[str]) -> dict[str, int]:
    """By our names, the positions of the header's columns that have a usual name."""
    names = [plain(name) for name in header]
    lines = "\n".join(map(_IN_SACCT.get, names, names) if is_sacct(header) else names)
    return {ours: at for ours in ALIASES if (at := _position(ours, lines)) is not None}


def count_known(header: Sequence[str], given: Mapping[str, str]) -> int:
    """How many of these names are usual ones, or are `given` by the caller."""
    named = {plain(theirs.partition(":")[0]) for theirs in given.values()}
    return len(recognised(header)) + len(named.intersection(map(plain, header)))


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
    """By our names, each column's position and known unit. Refuses a header that lacks a column."""
    positions = recognised(header)
    units = {}
    names = [plain(name) for name in header]
    has = ", ".join(header[:40])
    for ours, theirs in context.columns.items():
        if plain(theirs) not in names:
            theirs, _, units[ours] = theirs.partition(":")
        if plain(theirs) not in names:
            raise LogError(f"{where}: there is no column {theirs!r}, only {has}")
        positions[ours] = names.index(plain(theirs))
    # The caller may say that a "duration" is the request, or that an "account_id" is the user.
    for ours, other in ("runtime", "requested"), ("account", "user"):
        if ours not in context.columns and positions.get(ours) == positions.get(other):
            positions.pop(ours, None)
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

    named = {ours: _unit(header[positions[ours]], ours) for ours in _UNITS.keys() & found}
    usual = {"memory": "mb"} if {"memory", "utc_offset"} <= set(header) else {}  # a job table's
    if {"idjob", "timesubmit"} & set(names):
        usual = {"status": "slurmdbd", "memory": "slurmdbd"}
    for name in context.keep:
        if plain(name) in names:
            at = header.index(name) if name in header else names.index(plain(name))
            positions[KEPT + name] = at
    context.skip_columns(name for at, name in enumerate(header) if at not in positions.values())
    # The caller's unit comes first, then the one in a name, and then the usual one.
    return positions, usual | {ours: unit for ours, unit in (named | units).items() if unit}
