"""Keep the results of a run in which invented sites took part away from real ones."""

import gzip
import os
from pathlib import Path

NAME = "synthetic-"  # how an invented site's name begins
# Set for each notebook of such a run, since one that needs no public log could not tell.
TAKE_PART = "DCORAL_STAND_INS"


def their_folder(out: Path) -> Path:
    """Return `out`, or synthetic/ inside it if it holds real results."""
    holds_real = not all(map(_names_one, _results(out)))
    return out / "synthetic" if holds_real else out


def move_aside(out: Path) -> None:
    """Move their results into synthetic/, to make room for real ones."""
    for path in filter(_names_one, _results(out)):
        os.renames(path, out / "synthetic" / "results" / path.name)


def _results(out: Path) -> list[Path]:
    return [*out.glob("results/[!.]*.csv"), *out.glob("results/[!.]*.json.gz")]


def _names_one(path: Path) -> bool:
    content = path.read_bytes()
    return NAME.encode() in (gzip.decompress(content) if path.suffix == ".gz" else content)
