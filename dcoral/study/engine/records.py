"""Run records on disk: one compressed file per study, and runs.csv as their plain summary."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.common.checks import check_choice
from dcoral.common.files import PROJECT, atomic, write_text

FORMAT = 1
COMMITTED = PROJECT / "data" / "results"
LABELS = ["study", "dataset", "source", "target", "method", "variant", "seed"]
# Not in runs.csv.
DETAILS = """confusion reliability min_max_sums mae_sums predictions
    profile settings versions hardware commit key""".split()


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
            f"{path}: run records of format {version}; this dcoral reads format {FORMAT}, "
            "so upgrade it"
        )
    return runs


def save_results(runs: pd.DataFrame, folder: Path, name: str = "") -> None:
    """Replace the studies in `runs`, keep the folder's others, and rebuild runs.csv.

    A table that holds no runs becomes NAME.csv.
    """
    if "study" not in runs:
        write_text(folder / f"{name}.csv", runs.round(4).to_csv(index=False))
        return
    for study, rows in runs.groupby("study"):
        records = [row.dropna().to_dict() for _, row in rows.iterrows()]
        write_records(folder / f"{study}.json.gz", records)
    paths = sorted(folder.glob("[!.]*.json.gz"))
    every = pd.concat(pd.DataFrame(read_records(path)) for path in paths)
    plain = every.drop(columns=DETAILS, errors="ignore").round(5)
    write_text(folder / "runs.csv", plain.to_csv(index=False))


def load_results(study: str, folder: str | Path = COMMITTED) -> pd.DataFrame:
    """Return a study's run records; by default the committed ones, from the ``paper`` profile.

    Parameters
    ----------
    study : str
        Its name, such as ``table1``.
    folder : str or pathlib.Path
        Where the records are, such as ``experiment.out / "results"``.

    Returns
    -------
    pandas.DataFrame
        A row per run, labelled by ``study``, ``dataset``, ``source``, ``target``, ``method``,
        ``variant`` and ``seed``. The scores follow, as shares; then ``confusion``, which holds
        a confusion matrix for each week (or day) of the target; then the ``profile``, the
        ``settings``, the libraries' ``versions``, the ``hardware``, the ``commit`` and the
        CPU ``seconds``.
    """
    runs = pd.DataFrame(read_records(Path(folder) / f"{study}.json.gz"))
    return runs.assign(profile="paper") if folder == COMMITTED else runs


def load_summary(study: str, folder: str | Path = COMMITTED) -> pd.DataFrame:
    """Return a study that is stored as a CSV table, as those of scheduling are.

    Parameters
    ----------
    study : str
        The file's name without ``.csv``, such as ``replay`` or ``head-starts``.
    folder : str or pathlib.Path
        Where it is; by default among the committed results, from the ``paper`` profile.

    Returns
    -------
    pandas.DataFrame
        The file's rows. A column ``reservations`` is text, since it may hold ``all``.
    """
    return pd.read_csv(Path(folder) / f"{study}.csv", dtype={"reservations": str})


def run_predictions(run: pd.Series) -> pd.DataFrame:
    """Return what one run predicted for each job.

    Parameters
    ----------
    run : pandas.Series
        A row of run records that were made with ``grid(..., predictions=True)``.

    Returns
    -------
    pandas.DataFrame
        ``predicted_class``, and ``predicted_runtime`` in seconds if the model gives one,
        indexed as the target's job table is.
    """
    if not isinstance(run.get("predictions"), dict):
        raise ValueError("this run kept no predictions; make it with grid(..., predictions=True)")
    return pd.DataFrame(run["predictions"]).set_index("index").rename_axis(None)


def published(table: int) -> pd.DataFrame:
    """Return the accuracies that the paper printed, in the shape of run records.

    Parameters
    ----------
    table : int
        The paper's table: 1 between sites, or 2 between weeks.

    Returns
    -------
    pandas.DataFrame
        ``source``, ``target``, ``method``, ``accuracy`` (a share) and ``seed`` (always 0).
    """
    check_choice("the paper's table", table, (1, 2))
    cells = pd.read_csv(PROJECT / "data" / "published.csv", index_col="table").loc[[table]]
    return cells.melt(["source", "target"], var_name="method", value_name="accuracy").assign(seed=0)
