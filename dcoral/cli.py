"""The command line: its commands, and how it reports trouble."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from dcoral import __version__

COMMANDS = ("reproduce", "inspect", "predict", "explain", "score", "replay", "report", "fetch", "study", "pretrain")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            options.run(options)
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
    for name in COMMANDS:
        command = import_module(f"dcoral.commands.{name}")
        arguments = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        arguments.set_defaults(run=command.run)
        command.add_arguments(arguments)
    return parser
