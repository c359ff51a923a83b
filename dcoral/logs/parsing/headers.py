"""Which of a table's columns holds what, told by their names."""

import re
from collections.abc import Mapping, Sequence

from dcoral.logs.context import LogError, ReadContext

ADVICE = "Name the columns, as in --columns user=login,requested=limit:minutes"
# Our name, and the usual names for it in order of preference, without case or punctuation.
ALIASES = {
    "job_id": "jobid id job jobnumber jobidraw idjob",
    "raw_id": "jobidraw",
    "user": "user username userid uid owner iduser",
    "submit": "submit submittime submitted submittedat submission submissiontime timesubmit ctime qtime",
    "eligible": "eligible eligibletime timeeligible",
    "start": "start starttime started startedat timestart",
    "end": "end endtime ended endedat finish finishtime finished timeend",
    "wait": "wait waittime",
    "requested": "requested requestedtime wallclockreq timelimitraw timelimit requestedwalltime walltimerequested "
    "walltimereq reqwalltime reqtime walltimelimit",
    "runtime": "runtime elapsedraw elapsed elapsedtime duration wallclockused walltimeused usedwalltime",
    "procs": "procs reqcpus processorsreq cpusreq requestedprocs ncpus cpus numcpus processors nprocs cores ncores "
    "numcores alloccpus",
    "allocated": "allocated alloccpus",
    "nodes": "nodes reqnodes nodesreq nnodes numnodes nodect allocnodes",
    "gpus": "gpus gpusreq ngpus numgpus",
    "memory": "memory reqmem memreq mem",
    "tres": "reqtres",
    "status": "status state jobstate",
    "queue": "queue partition queuename",
    "name": "name jobname",
    "utc_offset": "utcoffset",
} | {name: name for name in ("group", "account", "project", "qos", "cluster")}
_UNITS = dict.fromkeys(("requested", "requestedtime", "wallclockreq", "elapsedraw"), "seconds")
_UNITS |= {"timelimitraw": "minutes"}
_SUFFIXES = {"seconds": "s sec secs seconds", "minutes": "min mins minutes", "hours": "h hr hrs hours"}


def column_names(given: Mapping[str, str] | str) -> dict[str, str]:
    """The `columns` option as a mapping. As text it is ours=theirs,..., where a date format may hold a comma."""
    if not isinstance(given, str):
        return dict(given)
    names = {}
    for pair in re.split(r",\s*(?=\w+\s*=)", given):
        ours, _, theirs = map(str.strip, pair.partition("="))
        if not theirs:
            raise LogError(f"--columns has {pair!r}; write ours=theirs, as in user=login,requested=limit:minutes")
        names[ours] = theirs
    return names


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def match(header: Sequence[object], context: ReadContext) -> dict[str, tuple[int, str | None]]:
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
    for ours, theirs in context.columns.items():
        if ours not in ALIASES:
            raise LogError(f"columns names {ours!r}; choose from {', '.join(ALIASES)}")
        column, _, given = (theirs, "", "") if plain(theirs) in names else theirs.partition(":")
        if plain(column) in names:
            found[ours] = names.index(plain(column)), given or _UNITS.get(plain(column))
    return found


def require(
    header: Sequence[object], where: str, context: ReadContext, advice: str = ADVICE
) -> dict[str, tuple[int, str | None]]:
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
        "processors (or nodes)": "procs" in found or "nodes" in found,
    }
    if missing := [what for what, met in needs.items() if not met]:
        raise LogError(f"{where}: no column for {', '.join(missing)} among {has}. {advice}")
    if "procs" in found and names[found["procs"][0]] == "alloccpus":
        context.note("the log has no requested width, so the allocated width stands in for it")
    return found
