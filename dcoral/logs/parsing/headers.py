"""Which of a table's columns holds what, told by their names."""

import re
from collections.abc import Mapping, Sequence

from dcoral.logs.context import LogError, ReadContext

ADVICE = "Name the columns, as in --columns user=login,requested=limit:minutes"
_CPUS, _ASKED, _HELD = "(cpus|cores|procs|processors)", "(req|requested)", "(alloc|allocated|used)"


def _moment(event: str) -> str:
    return f"{event} {event}time (job|time)?{event}(time|timestamp|datetime|at)?"


def _count(things: str, role: str) -> str:
    return f"{role}(num|n)?{things} (num|n)?{things}{role}"


# Our name, and patterns for its usual names in order of preference, without case, punctuation or unit.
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
    "requested": f"requested requestedtime wallclockreq timelimitraw timelimit {_ASKED}(wall)?time "
    f"wall(time|clock)({_ASKED}|limit)",
    "runtime": "runtime elapsedraw elapsed elapsedtime duration wall(clock|time)used usedwalltime runtimes",
    "procs": f"procs {_count(_CPUS, _ASKED)} (num|n)?cpus (num|n)?{_CPUS}",
    "allocated": f"allocated {_count(_CPUS, _HELD)}",
    "nodes": f"{_count('nodes', _ASKED)} nodes (num|n)nodes nodect nodecount",
    "allocated_nodes": _count("nodes", _HELD),
    "gpus": f"{_count('gpus', _ASKED)} (num|n)?gpus",
    "memory": f"memory {_count('mem(ory)?', _ASKED)} mem",
    "tres": f"{_count('tres', _ASKED)} {_count('gres', _ASKED)}",
    "allocated_tres": _count("tres", _HELD),
    "status": "status state job(state|status)",
    "queue": "queue partition queuename",
    "name": "name jobname",
    "utc_offset": "utcoffset",
} | {name: name for name in ("group", "account", "project", "qos", "cluster")}
_IN_SACCT = {"ncpus": "alloccpus", "nnodes": "allocnodes"}  # elsewhere these names are requests
_KNOWN_UNITS = dict.fromkeys(
    ("requested", "requestedtime", "wallclockreq", "elapsedraw"), "seconds"
)
_KNOWN_UNITS |= {"timelimitraw": "minutes"}
_TIME_UNITS = {
    "milliseconds": "ms|msec|millis|milliseconds",
    "seconds": "s|secs?|seconds",
    "minutes": "mins?|minutes",
    "hours": "h|hrs?|hours?",
    "days": "days",
}
_SIZE_UNITS = {"bytes": "bytes"} | {f"{prefix}b": f"{prefix}i?b" for prefix in "kmgt"}
_UNITS = dict.fromkeys(("requested", "runtime", "wait"), _TIME_UNITS) | {"memory": _SIZE_UNITS}

Found = dict[str, tuple[int, str | None]]


def column_names(given: Mapping[str, str] | str) -> dict[str, str]:
    """The `columns` option as a mapping. As text it is ours=theirs,..., where a date format may hold a comma."""
    if not isinstance(given, str):
        return dict(given)
    names = {}
    for pair in re.split(r",\s*(?=\w+\s*=)", given):
        ours, _, theirs = map(str.strip, pair.partition("="))
        if not theirs:
            raise LogError(
                f"--columns has {pair!r}; write ours=theirs, as in user=login,requested=limit:minutes"
            )
        names[ours] = theirs
    return names


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def is_sacct(header: Sequence[object]) -> bool:
    return all(
        re.search(rf"\b{name}(raw)?\b", " ".join(map(plain, header)))
        for name in ("jobid", "submit", "timelimit")
    )


def match(header: Sequence[object], context: ReadContext) -> Found:
    """For each of our names that the header has: its position, and its unit or date format if that is known."""
    names = [plain(name) for name in header]
    lines = "\n".join(map(_IN_SACCT.get, names, names) if is_sacct(header) else names)
    chosen: dict[str, tuple[int, str]] = {}
    for ours, aliases in ALIASES.items():
        for unit in "", *_UNITS.get(ours, {}).values():
            for alias in aliases.split():
                if ours not in chosen and (
                    found := re.search(f"^{alias}({unit})$", lines, re.MULTILINE)
                ):
                    chosen[ours] = lines.count("\n", 0, found.start()), ""
    for ours, theirs in context.columns.items():
        if ours not in ALIASES:
            raise LogError(f"columns names {ours!r}; choose from {', '.join(ALIASES)}")
        column, _, given = (theirs, "", "") if plain(theirs) in names else theirs.partition(":")
        if plain(column) in names:
            chosen[ours] = names.index(plain(column)), given
    if (
        "runtime" not in context.columns
        and chosen.get("runtime", (-1,))[0] == chosen.get("requested", (-2,))[0]
    ):
        del chosen["runtime"]  # the caller says that this "duration" is the request
    coded = (
        dict.fromkeys(("status", "memory"), "slurmdbd")
        if {"idjob", "timesubmit"} & set(names)
        else {}
    )
    return {
        ours: (at, unit or _unit(str(header[at]), ours) or coded.get(ours))
        for ours, (at, unit) in chosen.items()
    }


def _unit(name: str, ours: str) -> str | None:
    """The unit that a name holds, as in WALLTIME_SECONDS, "Limit (h)", memGB or runtimemins."""
    words = re.sub(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()
    for unit, spelling in _UNITS.get(ours, {}).items():
        if re.search(
            rf"\b({spelling})\b|(?<=time|imit|psed|tion|sted)(?!s$)({spelling})$|^mem(ory)?({spelling})$",
            words,
        ):
            return unit
    return _KNOWN_UNITS.get(plain(name)) if ours in _UNITS else None


def require(
    header: Sequence[object], where: str, context: ReadContext, advice: str = ADVICE
) -> Found:
    """`match`, refusing a header that lacks what a job table needs."""
    found, names = match(header, context), [plain(name) for name in header]
    has = ", ".join(str(name) for name in header[:40])
    for theirs in context.columns.values():
        if plain(theirs) not in names and plain(theirs.partition(":")[0]) not in names:
            raise LogError(f"{where}: there is no column {theirs.partition(':')[0]!r}, only {has}")
    needs = {
        "user": "user" in found,
        "submit time": "submit" in found,
        "requested time": "requested" in found,
        "runtime (or start and end)": "runtime" in found or {"start", "end"} <= found.keys(),
        "processors (or nodes)": any(
            re.match("procs|nodes|tres|allocated", name) for name in found
        ),
    }
    if missing := [what for what, met in needs.items() if not met]:
        raise LogError(f"{where}: no column for {', '.join(missing)} among {has}. {advice}")
    return found
