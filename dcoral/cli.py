"""The command line: its commands, and how it reports trouble."""

import argparse
import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import Any, TextIO

from dcoral import __version__

COMMANDS = (
    "reproduce inspect predict explain score replay report steer fetch study pretrain".split()
)


class _SafeStream:
    """A stream that text from a log cannot drive, and that a reader who leaves cannot break.

    Control characters are spelled out. Once the reader has gone, as `head` does, the rest is
    discarded, so that the command still sends its updates or writes its file.
    """

    # Tabs and newlines pass, as does the carriage return with which a progress bar begins.
    CONTROL = re.compile(r"(?!\A\r)[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

    def __init__(self, stream: TextIO | None) -> None:
        self.stream = stream or io.StringIO()  # None if the shell closed it

    def write(self, text: str) -> int:
        try:
            self.stream.write(self.CONTROL.sub(lambda found: ascii(found[0])[1:-1], text))
            self.stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that `arguments` name, or else sys.argv, and return its exit status."""
    if arguments is None:
        # The process is ours, and would spend a second searching its libraries for garbage.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    with redirect_stdout(_SafeStream(sys.stdout)), redirect_stderr(_SafeStream(sys.stderr)):
        return _run(_parser().parse_args(arguments))


def _run(options: argparse.Namespace) -> int:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            options.run(options)
    except BrokenPipeError:
        # An output file was a pipe, and is incomplete. A shell reports SIGPIPE with this status.
        return 141
    except (ValueError, OSError) as error:
        print(f"dcoral: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        print(
            f"dcoral: this needs {error.name}, which is not installed; "
            "run `pip install .` in a clone of dcoral",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "dcoral", description="Predict how far HPC users misjudge their runtimes."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        command = import_module(f"dcoral.commands.{name}")
        arguments = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        arguments.set_defaults(run=command.run)
        command.add_arguments(arguments)
    return parser
