"""The command line: its arguments, and how it reports trouble."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dcoral import __version__
from dcoral.site.choices import BACKFILLS, CORRECTIONS, ESTIMATES
from dcoral.study.profiles import PROFILES


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    from dcoral import commands

    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            getattr(commands, options.command)(options)
    except BrokenPipeError:  # the reader of our output, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError) as error:
        print(f"dcoral: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("dcoral", description="Predict how far HPC users misjudge their runtimes.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *parents: argparse.ArgumentParser) -> Any:
        return subparsers.add_parser(name, help=purpose, description=purpose, parents=parents).add_argument

    log, run, machine = (argparse.ArgumentParser(add_help=False) for _ in range(3))
    add: Any = log.add_argument
    add("logs", nargs="+", metavar="LOG", help="files or folders in any format, or a known log such as KTH")
    add("--queue", action="append", help="only this queue or partition; may be repeated")
    add("--since", metavar="DATE", help="only jobs submitted from this time on, by the site's clock")
    add("--until", metavar="DATE", help="only jobs submitted before this time")
    add("--columns", action="append", metavar="OURS=THEIRS[:UNIT],...", help="as in user=login,requested=limit:minutes")
    add("--timezone", metavar="ZONE", help="the site's, such as Europe/Brussels, if the log does not say")
    add = run.add_argument
    add("--profile", choices=PROFILES, default="quick", help="how much data and training (default: quick)")
    add("--out", metavar="DIR", type=Path, help="where to write (default: output/PROFILE)")
    add("--jobs", type=int, metavar="N", help="processes; -1 for one per core")
    add("--scheduler", metavar="ADDRESS", help="run the fits on this Dask scheduler's workers")
    machine.add_argument(
        "--procs", type=int, metavar="N", help="the machine's size (default: the log's header, or peak use)"
    )

    add = command("reproduce", "run the notebooks, and write them with their figures and tables", run)
    add("--publish", action="store_true", help="then update the checkout's notebooks/ and figures/")

    add = command("inspect", "say what a log holds and what was left out", log)
    add("--json", action="store_true")

    add = command("predict", "write a prediction for each job, from what was known at its submission", log)
    add("-o", "--output", required=True, type=Path, metavar="FILE.csv")
    add("--unfinished", action="store_true", help="also the jobs still queued or running")
    add("--coverage", type=float, default=0.9, help="the share of jobs that soft_walltime covers (default: 0.9)")
    add("--online", action="store_true", help="learn from the log's jobs as they finish")
    add("--model", type=Path, metavar="FILE", help="start from this saved model, not the shipped one")
    add("--save-model", type=Path, metavar="FILE", help="save the model afterwards")

    add = command("replay", "replay a log through EASY backfilling", log, machine)
    add("--estimate", choices=ESTIMATES, default="request", help="what the scheduler plans with (default: request)")
    add("--backfill", choices=BACKFILLS, default="fcfs", help="the order of candidates (default: fcfs)")
    add(
        "--correction",
        choices=CORRECTIONS,
        help="how an outlived estimate is raised (default: request; for soft-walltime, the log's own scheduler's rule)",
    )
    add("--json", action="store_true")

    add = command("report", "write one HTML page on whether prediction would help this site", log, machine)
    add("-o", "--output", required=True, type=Path, metavar="FILE.html")
    add("--show-users", action="store_true", help="show user names, which are otherwise hidden")

    add = command("fetch", "download public logs")
    add("names", nargs="*", metavar="NAME", help="default: all of them")

    add = command("study", "run studies without the notebooks, and save their records", run)
    add("names", nargs="*", metavar="STUDY", help="default: all of them")
    add("--publish", action="store_true", help="save into the checkout's data/results/ (needs --profile paper)")

    add = command("pretrain", "rebuild the shipped network and the leave-one-site-out networks")
    add("--out", metavar="DIR", type=Path, help="write here, not over the package's own")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one per core)")
    return parser
