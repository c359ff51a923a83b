"""Replay a log through a backfilling scheduler, with or without head starts."""

import json
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import Any

import pandas as pd

from dcoral.commands.shared import add_log, add_machine, read, say
from dcoral.common.units import HOUR
from dcoral.scheduler import waits
from dcoral.scheduler.choices import BACKFILLS, CORRECTIONS, ESTIMATES, HEAD_STARTS, RESOURCES
from dcoral.scheduler.priority import read_priority

MEASURES = {  # and each one's title and unit
    "bounded_slowdown": ("mean bounded slowdown", 1),
    "mean_wait": ("mean wait (h)", HOUR),
    "p99_wait": ("99th-percentile wait (h)", HOUR),
    "max_wait": ("longest wait (h)", HOUR),
}
HEADING = (
    "{jobs:,} jobs on {machine_procs:,} {unit}; priority {priority}, reservations {reservations}, "
    "estimate {estimate}, backfill {backfill}, correction {correction}"
)
STEERED = "head start by {head_start}, of up to {head_start_hours:g} h; means of {repeats} replays"


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add_machine(parser)
    add = parser.add_argument
    add(
        "--head-start",
        choices=HEAD_STARTS,
        default="none",
        help="the estimate by which short jobs are moved up the queue",
    )
    add(
        "--head-start-hours",
        type=float,
        metavar="H",
        help="the longest head start (default: from the log's waits)",
    )
    add_reservations(parser)
    add_priority(parser)
    add_resource(parser)
    add(
        "--estimate",
        choices=ESTIMATES,
        default="request",
        help="what the scheduler plans with (default: request)",
    )
    add(
        "--backfill",
        choices=BACKFILLS,
        default="fcfs",
        help="the order of candidates (default: fcfs)",
    )
    add(
        "--correction",
        choices=CORRECTIONS,
        help="how an outlived estimate is raised "
        "(default: request; for soft-walltime, as the log's own scheduler would)",
    )
    add(
        "--guard",
        action=BooleanOptionalAction,
        help="keep low estimates from starving the first job (default: for the model alone)",
    )
    add(
        "--held",
        action=BooleanOptionalAction,
        help="jobs take their allocated processors, from when they were eligible "
        "(default: if it matters by over 5%%)",
    )
    add(
        "--usable",
        type=float,
        default=1.0,
        metavar="SHARE",
        help="of the machine, as in 0.9 (default: all of it)",
    )
    add("--json", action="store_true")


def add_reservations(parser: ArgumentParser, default: str = "1; Slurm's is 500") -> None:
    """The option is None unless given; `default` only words the help."""

    def number_or_all(text: str) -> int | str:
        if text != "all" and not (text.isdecimal() and int(text) > 0):
            raise ArgumentTypeError(f"{text!r} must be a whole number, 1 or more, or all")
        return text if text == "all" else int(text)

    about = f"how many waiting jobs backfilling may not delay (default: {default})"
    parser.add_argument("--reservations", type=number_or_all, metavar="N|all", help=about)


def add_priority(parser: ArgumentParser, default: str = "age") -> None:
    """The option is None unless given; `default` only words the help."""
    about = f"what orders the queue; FILE is from `scontrol show config` (default: {default})"
    parser.add_argument("--priority", metavar="age|fair-share|FILE", help=about)


def add_resource(parser: ArgumentParser) -> None:
    about = "what jobs' widths and --procs count (default: procs)"
    parser.add_argument("--resource", choices=RESOURCES, default="procs", help=about)


def run(options: Namespace) -> None:
    from dcoral.scheduler.comparison import averaged, compare, repeated, with_interval
    from dcoral.scheduler.estimates import forecast

    priority = read_priority("age" if options.priority is None else options.priority)
    jobs = read(options, unfinished=True)
    names = "estimate backfill correction procs guard held usable resource head_start_hours".split()
    settings = {name: getattr(options, name) for name in names}
    settings |= {"priority": priority, "reservations": options.reservations or 1}
    if {options.estimate, options.head_start} & {"model", "soft-walltime"}:
        settings["predictions"] = forecast(jobs)
        say("note: the network, which never saw this site, reads the recorded schedule's history")
    policies = {"with": {"head_start": options.head_start}}
    if options.head_start == "none":
        settings["repeats"] = 1  # there is nothing to compare
    else:
        policies = {"without": {"head_start_hours": None}} | policies
    replayed = repeated(jobs, policies, **settings)
    table = compare(replayed)
    schedules = {name: averaged(repeats) for name, repeats in replayed.items()}
    schedule = schedules["with"]
    if schedule.attrs["held"] and options.held is None:
        say(
            "note: jobs take their allocated processors, from when they were eligible; "
            "--no-held goes by requests"
        )
    result = _measures(schedule, table.loc["with"]) | schedule.attrs
    result.update(jobs=len(schedule), repeats=len(replayed["with"]))
    if "without" in schedules:
        result["without_head_start"] = _measures(schedules["without"], table.loc["without"])
        result |= table.loc["with"].filter(regex="^(wait_)?ratio").to_dict()
        users = waits.user_waits(schedule, schedules["without"], jobs)
        result["worst_hit_user"] = users.to_dict("records")[0]
    if options.json:
        # Under three days of jobs have no intervals, and JSON has no NaN.
        print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None)))
        return
    _print_table(result)
    if "without" in schedules:
        print("slowdown, with / without:", with_interval(table.loc["with"]))
        print("mean wait, with / without:", with_interval(table.loc["with"], "wait_ratio"))


def _measures(schedule: pd.DataFrame, row: pd.Series) -> dict[str, Any]:
    bands = waits.who_pays(schedule, schedule)[["jobs", "after"]]
    bands = bands.rename(columns={"after": "mean_wait"})
    measures = row[row.index.str.startswith(tuple(MEASURES))].drop("max_wait_ratio").to_dict()
    return measures | {f"by_{by}": bands.loc[by].to_dict("index") for by in waits.BAND_TITLES}


def _print_table(result: dict[str, Any]) -> None:
    heading = HEADING.format(unit=RESOURCES[result["resource"]], **result)
    print(f"{heading}, guarded" if result["guard"] else heading)
    columns = [result]
    if "without_head_start" in result:
        columns.append(result["without_head_start"])
        print(STEERED.format(**result))
        print("with  without".rjust(44))
    for name, (title, unit) in MEASURES.items():
        aside = ""
        if f"{name}_ci_low" in result and len(columns) == 1:
            low, high = result[f"{name}_ci_low"] / unit, result[f"{name}_ci_high"] / unit
            aside = "  (no interval)" if pd.isna(low) else f"  (95%: {low:.2f} to {high:.2f})"
        _print_row(title, [column[name] for column in columns], aside, unit)
    for by, title in waits.BAND_TITLES.items():
        print(f"mean wait (h), by {title}")
        for band, ours in result[f"by_{by}"].items():
            means = [column[f"by_{by}"][band]["mean_wait"] for column in columns]
            _print_row(f"  {band}", means, f"  ({ours['jobs']:,} jobs)")
    if user := result.get("worst_hit_user"):
        means = [user["after"], user["before"]]
        _print_row("worst-hit user's mean (h)", means, f"  ({user['jobs']:,} jobs)")


def _print_row(title: str, values: list[float], aside: str, unit: int = HOUR) -> None:
    print(title.ljust(26), *(f"{value / unit:>9.2f}" for value in values), aside, sep="")
