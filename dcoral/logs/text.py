"""Turn a file, however it was compressed and encoded, into lines, in bounded memory."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from dcoral.logs.reading import LogError

MAX_LINE = 1_000_000  # characters
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def _as_windows_text(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("dcoral.windows", _as_windows_text)


def _encoding(start: bytes) -> str:
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    for name, text, padding in ("utf-16-le", start[::2], start[1::2]), ("utf-16-be", start[1::2], start[::2]):
        if padding and not any(padding) and all(text):
            return name
    return "utf-8-sig"


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a plain, gzip, bzip2 or xz file; bytes that are not UTF-8 are read as Windows-1252."""
    try:
        with open(path, "rb") as file:
            magic = file.read(6)
        opener = next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), open)
        with opener(path, "rb") as stream:
            encoding = _encoding(stream.read(16))
            stream.seek(0)
            yield io.TextIOWrapper(stream, encoding, errors="dcoral.windows")
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise LogError(f"{path}: the compressed file is truncated or damaged ({error})") from None
    except OSError as error:
        raise LogError(f"{path}: cannot be read ({error.strerror or error})") from None


def head(path: Path) -> str:
    """The start of a file, enough to tell its format."""
    with open_text(path) as file:
        return file.read(200_000)


def blocks(path: Path) -> Iterator[tuple[int, str]]:
    """Yield runs of whole lines, each with its first line's number.

    Every block ends in a newline, except one that holds only an unterminated last line.
    """
    number, rest = 1, ""
    with open_text(path) as file:
        while chunk := file.read(MAX_LINE):
            first_end = chunk.find("\n")
            if len(rest) + (first_end if first_end >= 0 else len(chunk)) > MAX_LINE:
                raise LogError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters")
            text = rest + chunk
            cut = text.rfind("\n") + 1
            if cut:
                yield number, text[:cut]
            number, rest = number + text.count("\n"), text[cut:]
    if rest.strip("\x1a \t"):
        yield number, rest


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line, without its ending, and its number."""
    for first, block in blocks(path):
        yield from enumerate(block.removesuffix("\n").split("\n"), first)
