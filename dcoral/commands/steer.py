"""Give queued jobs their head starts on a live Slurm; a dry run unless told otherwise."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dcoral.logs import read_log
from dcoral.scheduler.head_starts import DEFAULT_PREDICTOR, PREDICTORS, check_hours


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    action = parser.add_mutually_exclusive_group().add_argument
    add(
        "logs",
        nargs="*",
        metavar="LOG",
        help="for PBS only: its accounting log, for which commands are printed",
    )
    action("--apply", action="store_true", help="set up to 500 site factors, and print each")
    action("--undo", action="store_true", help="take back every head start")
    add(
        "--plugins-checked",
        action="store_true",
        help="you have read the JobSubmitPlugins, and none changes a job when it is updated",
    )
    add(
        "--head-start",
        choices=PREDICTORS,
        default=DEFAULT_PREDICTOR,
        help="the estimate (default: %(default)s)",
    )
    add(
        "--head-start-hours",
        type=float,
        metavar="H",
        help="the longest head start (default: from the site's waits)",
    )
    add(
        "--queue",
        action="append",
        metavar="NAME",
        help="only this partition or queue; may be repeated",
    )
    add(
        "--state",
        type=Path,
        metavar="DIR",
        help="where to keep files between runs (default: ~/.local/state/dcoral)",
    )


def run(options: Namespace) -> None:
    from dcoral.site.steer import pbs

    hours = options.head_start_hours
    if hours is not None:
        check_hours(hours)
    if options.logs and (options.apply or options.undo):
        raise ValueError(
            "a log gives only a dry run, for PBS; on Slurm, --apply and --undo take none"
        )
    if options.logs:
        jobs = read_log(options.logs, unfinished=True)
        print(pbs.commands(jobs, options.head_start, hours, options.queue))
        return
    if sys.platform == "win32":
        raise ValueError("Slurm cannot be steered from Windows; run this on one of its nodes")
    from dcoral.site.steer.run import steer, undo  # which need Unix's own modules

    if options.undo:
        undo(options.queue, options.state)
    else:
        where = options.queue, options.state
        steer(options.head_start, hours, *where, options.apply, options.plugins_checked)
