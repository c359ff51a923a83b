"""Where the project's files are, and how to write one safely."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries its own copy of notebooks/ and data/.
IN_CHECKOUT = not (PACKAGE / "bundled").exists()
PROJECT = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "bundled"


def output_folder(out: str | Path | None = None) -> Path:
    """`out`, or else output/ in the current folder. The project's notebooks share the project's."""
    home = PROJECT if Path.cwd() == PROJECT / "notebooks" else Path.cwd()
    return Path(out or home / "output").expanduser().resolve()


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds.

    A file that is replaced keeps its permissions, so a private one stays private. An error in
    writing, such as a full disk, names `path`.
    """
    path = Path(path)
    # /dev/stdout or a pipe must be written, not replaced.
    in_place = path.exists() and not path.is_file()
    try:
        with nullcontext(path) if in_place else _replacing(path.resolve()) as scratch:
            yield scratch
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        if path.exists():
            _make_like(scratch, path)
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _make_like(scratch: Path, old: Path) -> None:
    """Make an empty file that nobody can read who could not read `old`."""
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode) | stat.S_IWUSR
    scratch.touch(0o600)
    try:
        if scratch.stat().st_gid != status.st_gid:
            os.chown(scratch, -1, status.st_gid)
    except OSError:  # we are not in its group, and our own must not inherit that group's rights
        mode &= ~stat.S_IRWXG
    scratch.chmod(mode)


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8, with the text's own line ends: on Windows, pandas has made them CR LF."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
