"""The options that `reproduce` and `study` share: those of an `Experiment`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from dcoral.study.engine.profiles import PROFILES

SETTINGS = "profile out sources targets seeds columns timezone n_jobs scheduler".split()


def add_run(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--profile",
        choices=PROFILES,
        default="quick",
        help="how much data and training (default: quick)",
    )
    add("--out", metavar="DIR", help="where to write (default: output/PROFILE)")
    add("--sources", metavar="LOG,...", help="to train on, by name or path (default: CTC,KTH,SDSC)")
    add("--targets", metavar="LOG,...", help="to predict (default: the same three)")
    add("--seeds", metavar="N,...", help="three or more give intervals (default: the profile's)")
    add(
        "--columns",
        metavar="OURS=THEIRS[:UNIT],...",
        help="as in user=login,requested=limit:minutes",
    )
    add("--timezone", metavar="ZONE", help="such as Europe/Brussels, if your logs do not say")
    add("--jobs", dest="n_jobs", type=int, metavar="N", help="processes; -1 for one per core")
    add("--scheduler", metavar="ADDRESS", help="run the fits on this Dask scheduler's workers")


def settings_of(options: Namespace) -> dict[str, Any]:
    """The arguments that were given. A log alone is the target, and the paper's are the sources."""
    given = {
        name: value
        for name, value in vars(options).items()
        if name in SETTINGS and value is not None
    }
    if options.sources and options.sources == options.targets and "," not in options.sources:
        del given["sources"]
    return given
