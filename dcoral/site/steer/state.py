"""What one run leaves for the next, in a private folder that is safe to delete."""

import fcntl
import json
import os
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from dcoral.common.files import write_text

FORMAT = 1
LEDGER = "given.json"
HALTED = "halted"  # exists once an update has changed more than a site factor
LOCK_WAIT = 20  # seconds
UNSURE = -1  # the points of a job whose update may or may not have arrived


class Given(NamedTuple):
    """The points that a job was given, and the partitions that it was in then."""

    points: int
    queue: str


Ledger = dict[int, Given]  # by the id that reaches the job


class NewerFormat(OSError):
    """A stored file is from a later release."""


def folder_for(cluster: str, home: Path | None = None) -> Path:
    """The folder for one cluster's files, under `home` or the user's own place for state."""
    home = home or Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state") / "dcoral"
    return home.expanduser() / ("steer-" + re.sub(r"[^\w-]", "_", cluster))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for one run, and keep the files made meanwhile private.

    The kernel frees the lock of a run that is killed.
    """
    umask = os.umask(0o077)
    try:
        with suppress(OSError):  # as for the account slurm, which often has no home
            folder.mkdir(parents=True, exist_ok=True)
        if not folder.is_dir() or folder.lstat().st_uid != os.geteuid():
            raise PermissionError(
                f"{folder} cannot be made, or is another user's; name a folder of yours "
                "with --state"
            )
        folder.chmod(0o700)
        with open(folder / "lock", "w") as lock:
            _wait_for(lock, folder)
            for scratch in folder.glob(".*"):  # of a run that was killed
                scratch.unlink()
            yield
    finally:
        os.umask(umask)


def _wait_for(lock: TextIO, folder: Path) -> None:
    for _ in range(LOCK_WAIT * 10 + 1):
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.1)
    raise TimeoutError(
        f"another run is still at work in {folder}, so this one has changed nothing; try again"
    )


@contextmanager
def expendable(path: Path) -> Iterator[None]:
    """Around the reading of a stored file: carry on without one that is absent or damaged."""
    try:
        yield
    except FileNotFoundError:
        pass
    except NewerFormat:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        warnings.warn(f"{path} is damaged, and is begun afresh", stacklevel=2)


def check_format(path: Path, version: int) -> None:
    """Refuse a file from a later release, which must not be taken for a damaged one."""
    if version > FORMAT:
        raise NewerFormat(
            f"{path} has format {version}, and this dcoral reads up to {FORMAT}; "
            "upgrade, or delete it"
        )


def read_ledger(folder: Path) -> Ledger | None:
    """The head starts given, which Slurm does not always show. None if there is no record."""
    path = folder / LEDGER
    with expendable(path):
        stored = json.loads(path.read_text())
        check_format(path, stored["format"])
        return {
            int(job): Given(int(points), str(queue))
            for job, (points, queue) in stored["jobs"].items()
        }
    return None


def write_ledger(folder: Path, ledger: Ledger) -> None:
    """Replace the stored ledger."""
    write_text(folder / LEDGER, json.dumps({"format": FORMAT, "jobs": ledger}))
