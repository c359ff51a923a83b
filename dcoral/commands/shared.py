"""What several commands share: naming and reading a log, and care for the files written."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcoral.logs import load_log, read_log
from dcoral.logs.formats.detect import is_log
from dcoral.logs.selection import selection
from dcoral.logs.sources import download
from dcoral.logs.sources.known import KNOWN_LOGS


def add_log(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "logs",
        nargs="+",
        metavar="LOG",
        help="files or folders in any format, or a known log such as KTH",
    )
    add("--queue", action="append", help="only this queue or partition; may be repeated")
    add(
        "--since", metavar="DATE", help="only jobs submitted from this time on, by the site's clock"
    )
    add("--until", metavar="DATE", help="only jobs submitted before this time")
    add(
        "--columns",
        action="append",
        metavar="OURS=THEIRS[:UNIT],...",
        help="as in user=login,requested=limit:minutes",
    )
    add(
        "--timezone",
        metavar="ZONE",
        help="the site's, such as Europe/Brussels, if the log does not say",
    )
    add("--keep", action="append", metavar="COLUMN,...", help="further columns, such as WorkDir")


def add_machine(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--procs",
        type=int,
        metavar="N",
        help="the machine's size (default: the log's header, or peak use)",
    )


def add_edges(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--edges",
        type=lambda text: text.split(","),
        metavar="SECONDS,...",
        help="the classes' upper ends (default: 900,3600,10800,25200, or a saved model's own)",
    )


def read(options: Namespace, **overrides: Any) -> pd.DataFrame:
    """The job table that the arguments of `add_log` ask for; `overrides` go to `read_log`."""
    settings = {name: getattr(options, name) for name in ("queue", "since", "until", "timezone")}
    settings["columns"] = ",".join(options.columns or ())
    settings["keep"] = [name.strip() for names in options.keep or () for name in names.split(",")]
    settings |= overrides
    first, *others = options.logs
    known = first in KNOWN_LOGS and not others and not Path(first).exists()
    return load_log(first, **settings) if known else read_log(options.logs, **settings)


def read_whole(options: Namespace) -> tuple[pd.DataFrame, np.ndarray]:
    """Every job, and whether the arguments select it. Those that they do not are still history."""
    jobs = read(options, unfinished=True, queue=None, since=None, until=None)
    tests = selection(jobs, options.queue, options.since, options.until)
    return jobs, np.logical_and.reduce([np.ones(len(jobs), bool), *tests.values()])


def check_outputs(inputs: list[Any], *outputs: Path | None) -> None:
    """Fail before the work, not after it, and never write over an input."""
    taken = [Path(log).expanduser() for log in inputs if log]
    taken += [download.path_of(str(log)) for log in inputs if log in download.PUBLIC_LOGS]
    for path in filter(None, outputs):
        in_a_log_folder = path.is_file() and any(
            _same(path, file) and is_log(file) for one in taken for file in one.glob("*")
        )
        if path.is_dir() or in_a_log_folder or any(_same(path, other) for other in taken):
            raise ValueError(
                f"{path}: is a folder, or a file that this command also uses; choose another name"
            )
        taken.append(path)


def _same(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()


def say(message: str) -> None:
    print(message, file=sys.stderr)
