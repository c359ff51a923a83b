"""Keep the results of a run in which invented sites took part away from real ones."""

import gzip
import os
from pathlib import Path

from dcoral.logs.sources.synthetic import SITES

# Set for each notebook of such a run, since one that needs no public log could not tell.
TAKE_PART = "DCORAL_STAND_INS"
RESULTS = "results/[!.]*.csv", "results/[!.]*.json.gz"
TABLES = "tables/[!.]*.csv", "tables/[!.]*.tex"
OF_NOTEBOOKS = "index.html", "tables/table[12].*", "notebooks/[01][0-9]_*", "figures/[01][0-9]_*"


def their_folder(out: Path) -> Path:
    """Return `out`, or synthetic/ inside it if it holds real results."""
    holds_real = not all(map(_names_one, _found(out, RESULTS)))
    return out / "synthetic" if holds_real else out


def move_results_aside(out: Path) -> None:
    """Move their results and tables into synthetic/, to make room for real ones."""
    _move(out, list(filter(_names_one, _found(out, RESULTS + TABLES))))


def move_run_aside(out: Path) -> None:
    """Move all that the notebooks wrote into synthetic/, if the folder's results are theirs."""
    if any(map(_names_one, _found(out, RESULTS))):
        _move(out, _found(out, OF_NOTEBOOKS))


def _move(out: Path, paths: list[Path]) -> None:
    for path in paths:
        os.renames(path, out / "synthetic" / path.relative_to(out))


def _found(out: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in out.glob(pattern)]


def _names_one(path: Path) -> bool:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return any(name.encode() in content for name in SITES)
