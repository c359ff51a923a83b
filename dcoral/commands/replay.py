"""Replay a log through a backfilling scheduler, with or without head starts."""

import json
import warnings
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


def add_reservations(parser: ArgumentParser) -> None:
    def number_or_all(text: str) -> int | str:
        if text != "all" and not (text.isdecimal() and int(text) > 0):
            raise ArgumentTypeError(f"{text!r} must be a whole number, 1 or more, or all")
        return text if text == "all" else int(text)

    about = "how many waiting jobs backfilling may not delay (default: 1; Slurm's is 500)"
    parser.add_argument(
        "--reservations", type=number_or_all, default=1, metavar="N|all", help=about
    )


def add_priority(parser: ArgumentParser, default: str = "age") -> None:
    """The option is None unless given; `default` only words the help."""
    about = f"what orders the queue; FILE is from `scontrol show config` (default: {default})"
    parser.add_argument("--priority", metavar="age|fair-share|FILE", help=about)


def add_resource(parser: ArgumentParser) -> None:
    about = "what jobs' widths and --procs count (default: procs)"
    parser.add_argument("--resource", choices=RESOURCES, default="procs", help=about)


def run(options: Namespace) -> None:
    from dcoral.scheduler.replay import replay

    priority = read_priority("age" if options.priority is None else options.priority)
    jobs = read(options, unfinished=True)
    names = "estimate backfill correction procs guard reservations held usable resource".split()
    settings = {name: getattr(options, name) for name in names}
    settings["priority"] = priority
    if {options.estimate, options.head_start} & {"model", "soft-walltime"}:
        from dcoral.history.network import HistoryNetwork
        from dcoral.history.predict import predict

        settings["predictions"] = predict(jobs, HistoryNetwork.pretrained(unseen=jobs))
        say("note: the network, which never saw this site, reads the recorded schedule's history")
    schedule = replay(
        jobs, head_start=options.head_start, head_start_hours=options.head_start_hours, **settings
    )
    if schedule.attrs["held"] and options.held is None:
        say(
            "note: jobs take their allocated processors, from when they were eligible; "
            "--no-held goes by requests"
        )
    result = _measures(schedule) | schedule.attrs
    result.update(jobs=len(schedule), estimate=options.estimate, backfill=options.backfill)
    if options.head_start != "none":
        with warnings.catch_warnings(action="ignore"):  # the first replay has given them all
            baseline = replay(jobs, **settings)
        result["without_head_start"] = _measures(baseline)
        users = waits.user_waits(schedule, baseline, jobs)
        result["worst_hit_user"] = users.to_dict("records")[0]
    # One day of jobs has no intervals, and JSON has no NaN.
    result = json.loads(json.dumps(result), parse_constant=lambda _: None)
    if options.json:
        print(json.dumps(result))
    else:
        _print_table(result)


def _measures(schedule: pd.DataFrame) -> dict[str, Any]:
    return waits.summarise(schedule) | {
        "intervals": waits.intervals(schedule),
        "by_width": waits.waits_by_width(schedule).to_dict("index"),
        "by_length": waits.waits_by_length(schedule).to_dict("index"),
    }


def _print_table(result: dict[str, Any]) -> None:
    heading = HEADING.format(unit=RESOURCES[result["resource"]], **result)
    print(f"{heading}, guarded" if result["guard"] else heading)
    columns = [result]
    if "without_head_start" in result:
        columns.append(result["without_head_start"])
        print("head start by {head_start}, of up to {head_start_hours:g} h".format(**result))
        print("with  without".rjust(44))
    for name, (title, unit) in MEASURES.items():
        low, high = result["intervals"].get(name, (None, None))
        aside = ""
        if low is not None and len(columns) == 1:
            aside = f"  (95%: {low / unit:.2f} to {high / unit:.2f})"
        _print_row(title, [column[name] for column in columns], aside, unit)
    for by, title in ("by_width", "share of the machine"), ("by_length", "runtime"):
        print(f"mean wait (h), by {title}")
        for band, ours in result[by].items():
            means = [column[by][band]["mean_wait"] for column in columns]
            _print_row(f"  {band}", means, f"  ({ours['jobs']:,} jobs)")
    if user := result.get("worst_hit_user"):
        means = [user["after"], user["before"]]
        _print_row("worst-hit user's mean (h)", means, f"  ({user['jobs']:,} jobs)")


def _print_row(title: str, values: list[float], aside: str, unit: int = HOUR) -> None:
    print(title.ljust(26), *(f"{value / unit:>9.2f}" for value in values), aside, sep="")
