"""Replay a log through a backfilling scheduler, with or without head starts."""

import json
import warnings
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import Any

import numpy as np
import pandas as pd

from dcoral.commands.shared import add_log, add_machine, read, say
from dcoral.common.units import HOUR
from dcoral.scheduler import waits
from dcoral.scheduler.choices import BACKFILLS, CORRECTIONS, ESTIMATES, HEAD_STARTS, RESOURCES

TITLES = "mean bounded slowdown", "mean wait (h)", "99th-percentile wait (h)", "longest wait (h)"


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add_machine(parser)
    add = parser.add_argument
    add(
        "--head-start",
        choices=HEAD_STARTS,
        default="none",
        help="move jobs that look short by this up the queue",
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
        help="how an outlived estimate is raised (default: request; for soft-walltime, the log's own scheduler's rule)",
    )
    add(
        "--guard",
        action=BooleanOptionalAction,
        help="keep low estimates from starving the head of the queue (default: for the model alone)",
    )
    add(
        "--held",
        action=BooleanOptionalAction,
        help="jobs take their allocated processors, from when they were eligible (default: if it matters by over 5%%)",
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

    jobs = read(options, unfinished=True)
    shared = (
        "estimate",
        "backfill",
        "correction",
        "procs",
        "guard",
        "reservations",
        "held",
        "usable",
        "resource",
    )
    settings = {name: getattr(options, name) for name in shared}
    settings["priority"] = options.priority or "age"
    if {options.estimate, options.head_start} & {"model", "soft-walltime"}:
        from dcoral.history.network import HistoryNetwork
        from dcoral.history.predict import predict

        settings["predictions"] = predict(jobs, HistoryNetwork.pretrained(unseen=jobs))
        say(
            "note: predictions read history from the recorded schedule, by a network that never saw this site"
        )
    schedule = replay(
        jobs, head_start=options.head_start, head_start_hours=options.head_start_hours, **settings
    )
    if schedule.attrs["held"] and options.held is None:
        say(
            "note: jobs take their allocated processors, from when they were eligible; --no-held goes by requests"
        )
    with warnings.catch_warnings(action="ignore"):  # the first replay has given them all
        baseline = None if options.head_start == "none" else replay(jobs, **settings)
    about = {
        "jobs": len(schedule),
        "estimate": options.estimate,
        "backfill": options.backfill,
        **schedule.attrs,
    }
    result = _measures(schedule) | about
    if baseline is not None:
        result["without_head_start"] = _measures(baseline)
        result["worst_hit_user"] = waits.user_waits(schedule, baseline, jobs)[:1].to_dict(
            "records"
        )[0]
    print(json.dumps(result) if options.json else "\n".join(_lines(result)))


def _measures(schedule: pd.DataFrame) -> dict[str, Any]:
    return waits.summarise(schedule) | {
        "intervals": waits.intervals(schedule),
        "by_width": waits.waits_by_width(schedule).to_dict("index"),
        "by_length": waits.waits_by_length(schedule).to_dict("index"),
    }


def _lines(result: dict[str, Any]) -> list[str]:
    heading = (
        "{jobs:,} jobs on {machine_procs:,} processors; estimate {estimate}, backfill {backfill}, "
    )
    heading += "correction {correction}" + ", guarded" * result["guard"]
    heading += ", reservations {reservations}" * (result["reservations"] != 1)
    columns, lines = [result], [heading.format(**result)]
    if "without_head_start" in result:
        columns.append(result["without_head_start"])
        lines += ["head start by {head_start}, of up to {head_start_hours:g} h".format(**result)]
        lines += [f"{'':<26}{'with':>9}{'without':>9}"]

    def row(title: str, values: list[float], unit: int, aside: str) -> str:
        return f"{title:<26}" + "".join(f"{value / unit:>9.2f}" for value in values) + aside

    for title, name in zip(TITLES, result):
        unit, ends = HOUR if "wait" in name else 1, result["intervals"].get(name)
        aside = (
            "  (95%: {:.2f} to {:.2f})".format(*np.divide(ends, unit))
            if ends and len(columns) == 1
            else ""
        )
        lines.append(row(title, [column[name] for column in columns], unit, aside))
    for by, title in ("by_width", "share of the machine"), ("by_length", "runtime"):
        lines.append(f"mean wait (h), by {title}")
        for band, ours in result[by].items():
            means = [column[by][band]["mean_wait"] for column in columns]
            lines.append(row(f"  {band}", means, HOUR, f"  ({ours['jobs']:,} jobs)"))
    if user := result.get("worst_hit_user"):
        lines.append(
            row(
                "worst-hit user's mean (h)",
                [user["after"], user["before"]],
                HOUR,
                f"  ({user['jobs']:,} jobs)",
            )
        )
    return lines
