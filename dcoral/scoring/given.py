"""Predictions that were made elsewhere: read, matched to the log's jobs, and checked."""

import csv
import io
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcoral.labels import class_names
from dcoral.logs import LogWarning
from dcoral.logs.parsing import text
from dcoral.logs.parsing.headers import plain
from dcoral.logs.table import aligned, finished

COLUMNS = ["predicted_runtime", "predicted_class"]
PROBABILITY = r"p\d+"  # the columns in which `predict` gives each class's
Faults = dict[str, list[str]]  # for each kind of fault, the ids that have it


def read_predictions(path: Path) -> pd.DataFrame:
    """A CSV file with `job_id`, and `predicted_runtime` in seconds or `predicted_class` or both."""
    content = "".join(block for _, block in text.blocks(path))
    names = re.search(r"(?im)^.*\bjob[ _]id\b.*$", content)  # a title may stand above the header
    first = content.count("\n", 0, names.start()) + 1 if names else 1
    delimiter = max(",;\t", key=(names[0] if names else "").count)
    reader = csv.reader(
        io.StringIO(content), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        numbered = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: not CSV ({error})") from None
    rows = {line: row for line, row in numbered if any(row) and line >= first}
    header = [name.lower().replace(" ", "_") for name in rows.pop(first, [])]
    wanted = [name for name in header if name in ("job_id", *COLUMNS)]
    if "job_id" not in wanted or not 1 < len(wanted) == len(set(wanted)):
        raise ValueError(
            f"{path}, line {first}: the header needs job_id, and {' or '.join(COLUMNS)}, once each"
        )
    for line, row in rows.items():
        if len(row) != len(header):
            raise ValueError(
                f"{path}, line {line}: {len(row)} fields where the header has {len(header)}"
            )
    table = pd.DataFrame(rows.values(), columns=header, dtype="str")
    table = table.loc[:, table.columns.isin(wanted) | table.columns.str.fullmatch(PROBABILITY)]
    if delimiter != "," and "predicted_runtime" in table:
        table["predicted_runtime"] = _with_decimal_points(
            table["predicted_runtime"].set_axis(list(rows)), path
        )
    return table.assign(
        job_id=table["job_id"].str.removeprefix("'")
    )  # as `dcoral predict` guards a formula


def _with_decimal_points(seconds: pd.Series, path: Path) -> np.ndarray:
    """A spreadsheet that separates fields with semicolons may write 12,5 for 12.5."""
    marked = seconds[seconds.str.contains(",")]
    if len(marked) and (
        marked.str.fullmatch(r"[1-9]\d{0,2}(,\d{3})+").all() or seconds.str.contains(r"\.").any()
    ):
        raise ValueError(
            f"{path}, line {marked.index[0]}: is the comma in {marked.iloc[0]!r} decimal? Write plain numbers"
        )
    return seconds.str.replace(",", ".").to_numpy()


def match(
    name: str, given: Any, jobs: pd.DataFrame, edges: np.ndarray
) -> tuple[pd.DataFrame, Faults]:
    """A row per job, which is NaN where no single possible prediction was given, and what was wrong."""
    if not isinstance(given, pd.Series | pd.DataFrame):
        given = pd.Series(aligned(given, jobs, name), jobs.index)
    if isinstance(given, pd.Series):
        given = given.to_frame(given.name if given.name in COLUMNS else "predicted_runtime")
    if not (columns := [column for column in COLUMNS if column in given]):
        raise ValueError(f"{name} has no column {' or '.join(COLUMNS)}")
    n_classes = given.columns.astype("str").str.fullmatch(PROBABILITY).sum()
    if "predicted_class" in given and "p0" in given and n_classes != len(class_names(edges)):
        raise ValueError(
            f"{name} has {n_classes} classes, and these edges make {len(class_names(edges))}; predict with the same "
            "edges, or drop predicted_class so that the classes follow from the seconds"
        )
    theirs, ours = _labels(name, given, jobs)
    repeated = theirs.duplicated(keep=False) | theirs.isin(ours[ours.duplicated()])
    if theirs.equals(ours):  # row for row, so even repeated labels are clear
        table, repeated = given[columns].set_axis(jobs.index), np.zeros(len(theirs), bool)
    else:
        table = given[columns].set_axis(theirs)[~repeated].reindex(ours).set_axis(jobs.index)
    numbers = pd.DataFrame({column: _possible(table[column], edges) for column in columns})
    unusable, ids = numbers.isna().any(axis=1).to_numpy(), jobs["job_id"].astype("str")
    faults = {
        "ids that the log's usable jobs lack": theirs[~theirs.isin(ours)],
        "repeated ids": theirs[repeated & theirs.isin(ours)].unique(),
        "jobs with no prediction": ids[~ours.isin(theirs) & finished(jobs)],
        "empty or impossible values": ids[unusable & ours.isin(theirs[~repeated]) & finished(jobs)],
    }
    numbers.loc[unusable] = np.nan
    return numbers, {kind: list(map(str, found)) for kind, found in faults.items() if len(found)}


def _labels(name: str, given: pd.DataFrame, jobs: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """What the predictions' rows are known by, and the jobs' likewise: ids, or else the jobs' own index."""
    ours = pd.Index(jobs["job_id"].astype("str"))
    theirs = pd.Index(given.get("job_id", given.index.to_flat_index())).astype("str")
    theirs = theirs.where(
        theirs.isin(ours), theirs.str.removesuffix(".0")
    )  # ids that passed through floats
    as_ids, as_rows = theirs.isin(ours).sum(), given.index.isin(jobs.index).sum()
    if "job_id" in given or plain(given.index.name) == "jobid" or as_ids > as_rows:
        return theirs, ours
    if as_ids == as_rows and not ours.equals(jobs.index.astype("str")):
        message = f"{name}: its index is read as the job table's, though it could hold ids; if so, name it job_id"
        warnings.warn(message, LogWarning, 5)
    return given.index, jobs.index


def _possible(values: pd.Series, edges: np.ndarray) -> pd.Series:
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if values.name == "predicted_runtime":
        return numbers.where(np.isfinite(numbers) & (numbers >= 0))
    classes = {name: index for index, name in enumerate(class_names(edges))}
    return numbers.where(numbers.isin(classes.values()), values.astype(object).map(classes)).astype(
        float
    )
