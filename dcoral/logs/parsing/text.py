"""Turn a file, however it was compressed and encoded, into lines, in bounded memory."""

import codecs
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from xopen import xopen

from dcoral.logs.context import LogError

MAX_LINE = 1_000_000  # characters


def _as_windows_text(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# A scheduler copies each user's bytes as they came, so one log can hold names in both encodings.
codecs.register_error("dcoral.windows", _as_windows_text)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a plain or compressed file of Unicode or Windows-1252 text."""
    try:
        # Given a descriptor, xopen goes by content: a browser may unpack a file and keep its name.
        with open(os.open(path, os.O_RDONLY), "rb") as file, xopen(file, "rb", threads=0) as stream:
            unpacked = io.BufferedReader(stream)  # type: ignore[type-var]
            yield io.TextIOWrapper(
                unpacked, json.detect_encoding(unpacked.peek(4)), errors="dcoral.windows"
            )
    except LogError:
        raise
    except Exception as error:  # each decompressor has an error class of its own
        cause = getattr(error, "strerror", None) or f"it is truncated or damaged: {error}"
        raise LogError(f"{path}: cannot be read ({cause})") from None


def head(path: Path) -> str:
    """The start of a file, enough to tell its format."""
    with open_text(path) as file:
        return file.read(200_000)


def blocks(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield runs of lines, each with its first line's number.

    A run ends in what follows its last newline: nothing, unless the file ends within a line.
    """
    number = 1
    with open_text(path) as file:
        while text := file.read(MAX_LINE) + file.readline(MAX_LINE + 1):
            block = text.removesuffix("\x1a").split("\n")  # DOS ends a file with Ctrl-Z
            if len(longest := max(block[-2:], key=len)) > MAX_LINE:
                raise LogError(
                    f"{path}, line {number + block.index(longest)}: "
                    f"longer than the limit of {MAX_LINE:,} characters"
                )
            yield number, block
            number += len(block) - 1


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line's number and text. Only the last can lack its newline."""
    for first, (*whole, rest) in blocks(path):
        yield from enumerate([line + "\n" for line in whole], first)
        if rest:
            yield first + len(whole), rest
