"""A reader's predictors: run or read, matched to the log's jobs, and checked."""

import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from dcoral.common.checks import check_choice
from dcoral.labels import CLASSES, EDGES, class_names, edges_as_text
from dcoral.logs import LogWarning
from dcoral.logs.parsing.delimited import read_table
from dcoral.logs.table import aligned, finished, row_labels
from dcoral.scoring import rivals
from dcoral.scoring.measures import CLASS, QUANTILE, SECONDS, chance_columns, quantile_levels
from dcoral.scoring.rolling import Rolling, usual_features

EXAMPLES = 5  # of the ids that a warning names


def check_names(predictors: Any, built_in: Collection, baseline: str | None) -> None:
    """Refuse predictors that have no names of their own, or that are classes."""
    if not isinstance(predictors, Mapping):
        raise ValueError('predictors need names: give them as {"mine": ...}')
    for name, predictor in predictors.items():
        if name in built_in:
            raise ValueError(f"{name!r} is the name of a built-in method; choose another")
        if isinstance(predictor, type):
            raise ValueError(f"{name} is a class; give an instance, as in {predictor.__name__}()")
    if baseline is not None:
        check_choice("baseline", baseline, [*built_in, *predictors])


def opened(predictor: Any) -> Any:
    """A Series, or the CSV file that `predictor` names, as a table. Any other, as it is."""
    if isinstance(predictor, str | Path):
        table = read_table(Path(predictor).expanduser(), numeric=rf"{SECONDS}|{QUANTILE}")
        # `dcoral predict` puts an apostrophe before an id that a spreadsheet would run.
        return table.assign(job_id=table["job_id"].str.removeprefix("'"))
    if isinstance(predictor, pd.Series):
        # A column of the predictions that `score` returns is named (method, column).
        column = predictor.name[-1] if isinstance(predictor.name, tuple) else predictor.name
        return predictor.to_frame(CLASS if column == CLASS else SECONDS)
    return predictor


def predictions(
    name: str, predictor: Any, rolling: Rolling, X: pd.DataFrame | None, chosen: np.ndarray
) -> tuple[pd.DataFrame, dict]:
    """A row per job, NaN unless it has one possible prediction; and the ids by kind of fault.

    Each kind is also warned of. Only the `chosen` jobs need a prediction.
    """
    jobs = rolling.jobs
    mended = {}
    if isinstance(predictor, pd.DataFrame):
        table = predictor
    elif isinstance(predictor, np.ndarray | list):
        table = pd.DataFrame({SECONDS: aligned(predictor, jobs, name)}, jobs.index)
    elif hasattr(predictor, "has_seen"):
        if predictor.has_seen(jobs[chosen]):
            raise ValueError(
                f"{name} was trained on these jobs, so its score would be in-sample; score other "
                "rows, or a network that never saw them, as HistoryNetwork.pretrained(unseen=jobs)"
            )
        table = pd.DataFrame(rivals.network(rolling, predictor))
    elif hasattr(predictor, "__sklearn_tags__") and (
        is_regressor(predictor) or is_classifier(predictor)
    ):
        X = usual_features(jobs) if X is None else X
        runtime = jobs["runtime"].to_numpy(float)
        table = pd.DataFrame(rolling.predict(name, predictor, X, runtime), jobs.index)
        if SECONDS in table:
            # A linear model can dip below zero. To leave those jobs out would hide its mistakes.
            mended["negative runtimes, scored as 1 s"] = jobs["job_id"][table[SECONDS] < 0]
            table = table.mask(table < 0, 1)
    else:
        kind = type(predictor).__name__
        raise ValueError(f"{name} is a {kind}; give seconds, a CSV file, a regressor or classifier")
    table, found = _matched(name, table, jobs, chosen, rolling.edges)
    if "q50" in table and SECONDS not in table:
        table[SECONDS] = table["q50"]
    faults = {kind: list(map(str, ids)) for kind, ids in (found | mended).items() if len(ids)}
    for kind, ids in faults.items():
        examples = ", ".join(repr(one[:40]) for one in ids[:EXAMPLES])
        warnings.warn(f"{name}: {kind}: {len(ids):,}, such as {examples}", LogWarning, 4)
    return table, faults


def _matched(
    name: str, given: pd.DataFrame, jobs: pd.DataFrame, chosen: np.ndarray, edges: np.ndarray
) -> tuple[pd.DataFrame, dict]:
    """The predictions as numbers in the jobs' order, and the ids that have each kind of fault."""
    columns = [*given.filter([SECONDS, CLASS]), *quantile_levels(given)]
    if not columns:
        raise ValueError(f"{name} has no column {SECONDS}, {CLASS}, or quantile such as q90")
    if CLASS in given:
        _check_edges(name, given, edges)
    theirs, ours = row_labels(given, jobs, name)
    if len(theirs) < len(ours) and _looks_renumbered(theirs, ours[finished(jobs)]):
        raise ValueError(
            f"{name} has {len(theirs):,} rows numbered from 0, which could be any of the "
            f"{len(ours):,} jobs. Give it those jobs' index or job_id; if they are the first, "
            "use .reindex(jobs.index)"
        )
    table = given[columns].set_axis(theirs)
    repeated = theirs[:0]
    if not theirs.equals(ours):  # row for row, even repeated labels are clear
        repeated = theirs[theirs.duplicated() | theirs.isin(ours[ours.duplicated()])].unique()
        table = table.drop(repeated).reindex(ours)
    table = table.set_axis(jobs.index).apply(_possible, edges=edges)
    unusable = table.isna().any(axis=1).to_numpy()
    table.loc[unusable] = np.nan
    lacking = unusable & chosen & ~ours.isin(repeated)
    return table, {
        "ids that the log's usable jobs lack": theirs[~theirs.isin(ours)],
        "repeated ids": repeated[repeated.isin(ours)],
        "jobs with no prediction": jobs["job_id"][lacking & ~ours.isin(theirs)],
        "empty or impossible values": jobs["job_id"][lacking & ours.isin(theirs)],
    }


def _looks_renumbered(labels: pd.Index, of_finished: pd.Index) -> bool:
    """Whether the labels count up from 0, and either skip no number or stop before the log does."""
    if labels.dtype.kind != "i" or 0 not in labels:
        return False
    return labels.max() == len(labels) - 1 or labels.max() < of_finished.max()


def _check_edges(name: str, given: pd.DataFrame, edges: np.ndarray) -> None:
    """Refuse classes that show in any way that they were made with other edges."""
    ours = edges_as_text(edges)
    names = class_names(edges)
    n_chances = len(chance_columns(given))
    # A file from `predict` states its edges unless they are the paper's.
    unstated = edges_as_text(EDGES) if n_chances == len(CLASSES) else ours
    theirs = pd.Series(given.get("edges", given.attrs.get("edges", unstated))).dropna()
    beyond = pd.to_numeric(given[CLASS], errors="coerce") >= len(names)
    misnamed = given[CLASS].astype("str").str.contains(r"\d[mh]$|under") & ~given[CLASS].isin(names)
    if (theirs != ours).any() or n_chances not in (0, len(names)) or (beyond | misnamed).any():
        raise ValueError(
            f"{name} was made with other edges than {ours}, whose classes are {', '.join(names)}. "
            f"Give `score` its edges (a column `edges` can state them), or drop {CLASS} so that "
            "the classes follow from the seconds"
        )


def _possible(values: pd.Series, edges: np.ndarray) -> pd.Series:
    """Seconds, or the numbers of classes, as floats; NaN for any value that cannot be one."""
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if values.name != CLASS:
        return numbers.where(np.isfinite(numbers) & (numbers >= 0))
    classes = {name: index for index, name in enumerate(class_names(edges))}
    by_name = values.astype(object).map(classes).astype(float)
    return numbers.where(numbers.isin(classes.values()), by_name)
