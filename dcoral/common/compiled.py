"""Loops compiled by numba, with a cache that is neither needed nor ever stale."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """The function, compiled on first use.

    Compiled code freezes the globals that it reads, and its cache is renewed only when its folder
    changes. So those globals must come from that folder; a test checks.
    """
    sources = sorted(Path(inspect.getfile(function)).parent.glob("*.py"))
    checksum = zlib.crc32(b"".join(path.read_bytes() for path in sources))
    # numba watches one file, but files its cache by name: so the name covers the rest.
    function.__qualname__ += f"_{checksum:x}"
    loop = njit(**options)(function)
    with suppress(RuntimeError):  # nowhere is writable: compile on each run
        loop.enable_caching()
    return loop


def inlined(function: Callable[..., Any]) -> Any:
    """A helper of a `compiled` loop."""
    return njit(inline="always")(function)
