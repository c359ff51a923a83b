"""Write one HTML page on whether head starts would shorten this site's waits."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dcoral.commands.replay import add_priority, add_reservations, add_resource
from dcoral.commands.shared import add_log, add_machine, check_outputs, read, say
from dcoral.scheduler.priority import read_priority

FEW_JOBS = 1000  # a report on so few is too quick to need progress


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add_machine(parser)
    add_reservations(parser, "500 for Slurm, as it has; otherwise 1")
    add_priority(parser, "both age and fair-share")
    add_resource(parser)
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
    check_outputs([*options.logs, options.priority], options.output)
    priority = None if options.priority is None else read_priority(options.priority)
    jobs = read(options, unfinished=True)

    from dcoral.site import examine, write_report
    from dcoral.site.findings import silent

    findings = examine(
        jobs,
        options.procs,
        queues=options.queue or (),
        reservations=options.reservations,
        priority=priority,
        resource=options.resource,
        progress=say if len(jobs) > FEW_JOBS else silent,
    )
    if options.output:
        first, *others = (Path(log).resolve().name for log in options.logs)
        title = f"{first} and {len(others)} more" if others else first
        write_report(findings, options.output, title, options.show_users)
        say(f"wrote {options.output}")
    if options.json:
        print(json.dumps(findings.as_dict()))
    else:
        print(findings.answer.headline, *findings.answer.details, sep="\n")
