"""Download public logs."""

from argparse import ArgumentParser, Namespace

from dcoral.common.checks import check_choice
from dcoral.logs.sources import download


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all of them")


def run(options: Namespace) -> None:
    for name in options.names or download.PUBLIC_LOGS:
        check_choice("the log", name, download.PUBLIC_LOGS)
        print(download.fetch(name))
