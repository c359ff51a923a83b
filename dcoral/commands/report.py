"""Write one HTML page on whether head starts would shorten this site's waits."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from dcoral.commands.replay import add_reservations
from dcoral.commands.shared import add_log, add_machine, check_outputs, read, say

FEW_JOBS = 1000  # a report on so few is too quick to need progress


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add_machine(parser)
    add_reservations(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE.html",
        help="the page; needed unless --json is given",
    )
    add("--show-users", action="store_true", help="show user names, which are otherwise hidden")
    add("--json", action="store_true", help="print the verdict and its figures as JSON")


def run(options: Namespace) -> None:
    if not (options.output or options.json):
        raise ValueError("give -o FILE.html for the page, or --json, or both")
    check_outputs(options.logs, options.output)
    jobs = read(options, unfinished=True)

    from dcoral.scheduler.fitting import silent
    from dcoral.site.findings import examine
    from dcoral.site.report import write_report

    settings: dict[str, Any] = {"queues": options.queue or (), "reservations": options.reservations}
    findings = examine(
        jobs, options.procs, progress=say if len(jobs) > FEW_JOBS else silent, **settings
    )
    if options.output:
        first, *others = (Path(log).resolve().name for log in options.logs)
        write_report(
            findings,
            options.output,
            first + f" and {len(others)} more" * bool(others),
            options.show_users,
        )
        say(f"wrote {options.output}")
    print(
        json.dumps(findings.as_dict())
        if options.json
        else "\n".join([findings.answer.headline, *findings.answer.details])
    )
