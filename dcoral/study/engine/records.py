"""Run records on disk: one compressed file per study, and runs.csv as their plain summary."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.common.files import PROJECT, atomic, write_text

FORMAT = 1
COMMITTED = PROJECT / "data" / "results"
LABELS = ["study", "dataset", "source", "target", "method", "variant", "seed"]
# Not in runs.csv.
DETAILS = (
    "confusion reliability min_max_sums predictions settings versions hardware commit key".split()
)


def write_records(path: Path, runs: list[dict[str, Any]]) -> None:
    text = json.dumps({"format": FORMAT, "runs": runs}, separators=(",", ":"))
    with atomic(path) as scratch:
        scratch.write_bytes(gzip.compress(text.encode(), mtime=0))


def read_records(path: Path) -> list[dict[str, Any]]:
    try:
        stored = json.loads(gzip.decompress(path.read_bytes()))
        version, runs = stored["format"], stored["runs"]
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path}: not a readable file of run records ({error})") from None
    if version != FORMAT:
        raise ValueError(
            f"{path}: run records of format {version}; this dcoral reads format {FORMAT}, so upgrade it"
        )
    return runs


def save_results(runs: pd.DataFrame, folder: Path) -> None:
    """Replace the studies in `runs`, keep the folder's others, and rebuild runs.csv."""
    for study, rows in runs.groupby("study"):
        write_records(
            folder / f"{study}.json.gz", [row.dropna().to_dict() for _, row in rows.iterrows()]
        )
    every = pd.concat(
        [
            load_results(path.name.split(".")[0], folder)
            for path in sorted(folder.glob("[!.]*.json.gz"))
        ]
    )
    write_text(
        folder / "runs.csv",
        every.drop(columns=DETAILS, errors="ignore").round(5).to_csv(index=False),
    )


def load_results(study: str, folder: str | Path = COMMITTED) -> pd.DataFrame:
    """A study's runs, one per row; by default the committed ones, from the `paper` profile."""
    return pd.DataFrame(read_records(Path(folder) / f"{study}.json.gz"))


def predictions(run: pd.Series) -> pd.DataFrame:
    """One run's predictions, indexed as its target's jobs are. They are kept only by `grid(..., predictions=True)`."""
    if not isinstance(run.get("predictions"), dict):
        raise ValueError("this run kept no predictions; make it with grid(..., predictions=True)")
    return pd.DataFrame(run["predictions"]).set_index("index").rename_axis(None)


def published(table: int) -> pd.DataFrame:
    """One of the paper's own tables, in the shape of our runs."""
    cells = (
        pd.read_csv(PROJECT / "data" / "published.csv")
        .query(f"table == {table}")
        .drop(columns="table")
    )
    return cells.melt(["source", "target"], var_name="method", value_name="accuracy").assign(seed=0)
