"""Tables built from run records."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.common.export import latex, write_csv
from dcoral.common.files import write_text
from dcoral.labels import EDGES, edges_as_text
from dcoral.scoring.estimates import MEAN
from dcoral.scoring.metrics import on_second_half
from dcoral.scoring.runs import check_same_jobs, methods_apart
from dcoral.study.engine.records import published

METRICS = ("accuracy", "macro_f1", "balanced_accuracy")
USUAL_EDGES = edges_as_text(EDGES)  # a record states only others


def table(runs: pd.DataFrame, metric: str = "accuracy", rows: str = "pair") -> pd.DataFrame:
    """Return a table of one metric, with a column for each method.

    Parameters
    ----------
    runs : pandas.DataFrame
        Run records, from `Experiment.run`, `load_results` or `published`.
    metric : str
        The column of `runs` to show, such as ``macro_f1`` or ``min_max_accuracy``.
    rows : str
        ``pair`` for a row per source and target, or a column of `runs`, such as ``target``.

    Returns
    -------
    pandas.DataFrame
        Text: the mean over seeds, ± their standard deviation where there are several. The last
        row, ``mean``, is blank for a method that lacks one of the rows. A method with several
        variants, studies or data sets in one row gets a column for each.

    Raises
    ------
    ValueError
        If the methods in a row were scored on different jobs, as under different profiles.
    """
    labelled = _with_columns_apart(runs, rows)
    if "confusion" in runs:  # published figures come without their jobs
        # Columns that are labelled with their data sets are not meant to share jobs.
        has_several = "dataset" in runs and runs.groupby("method")["dataset"].nunique().max() > 1
        scored = labelled.dropna(subset="confusion")
        for _, row in scored.groupby([rows, "dataset"] if has_several else rows):
            check_same_jobs(row)
    seeds = per_seed(labelled, metric, rows).groupby([rows, "method"], sort=False)
    cells = seeds.agg(_mean_and_spread).unstack(sort=False)
    cells = cells.reindex(columns=labelled["method"].unique()).fillna("")
    cells.loc[MEAN, (cells == "").any()] = ""
    return cells.rename_axis(index=None, columns=None)


def per_seed(runs: pd.DataFrame, metric: str = "accuracy", rows: str = "pair") -> pd.Series:
    """Return the metric by (row, method, seed), with the mean over rows as a further row."""
    runs = _with_columns_apart(runs, rows)
    if rows == "pair":
        runs = _each_pair_beside_its_reverse(runs)
    values = runs.groupby([rows, "method", "seed"], sort=False)[metric].mean()
    means = values.groupby(["method", "seed"], sort=False).mean()
    return pd.concat([values, pd.concat({MEAN: means}, names=[rows])])


def _each_pair_beside_its_reverse(runs: pd.DataFrame) -> pd.DataFrame:
    sites = pd.Index(pd.concat([runs["source"], runs["target"]]).unique())
    source = sites.get_indexer(runs["source"])
    target = sites.get_indexer(runs["target"])
    return runs.iloc[np.lexsort((source, np.maximum(source, target), np.minimum(source, target)))]


def _with_columns_apart(runs: pd.DataFrame, rows: str) -> pd.DataFrame:
    """Add `pair`, and rename a method whose cell would mix variants, studies or data sets."""
    runs = runs.assign(pair=runs["source"] + " → " + runs["target"])
    return methods_apart(runs, [rows])


def _mean_and_spread(values: pd.Series) -> str:
    if values.isna().all():
        return ""
    if len(values) == 1:
        return f"{values.mean():.3f}"
    return f"{values.mean():.3f} ± {values.std():.3f}"


def metrics_table(runs: pd.DataFrame, metrics: tuple[str, ...] = METRICS) -> pd.DataFrame:
    """Return each method's mean over the pairs, for several metrics.

    Parameters
    ----------
    runs : pandas.DataFrame
        Run records.
    metrics : tuple of str
        Columns of `runs`.

    Returns
    -------
    pandas.DataFrame
        A row per method and a column per metric, with cells as in `table`.
    """
    return pd.DataFrame({metric: table(runs, metric).loc[MEAN] for metric in metrics})


def beside_published(runs: pd.DataFrame, number: int = 1) -> pd.DataFrame:
    """Return our accuracies with the paper's beside them, narrow enough for one window.

    Parameters
    ----------
    runs : pandas.DataFrame
        Run records.
    number : int
        The paper's table. Table 2's log is not public, so only Table 1 has figures to show.

    Returns
    -------
    pandas.DataFrame
        A row per method. The mean, and then each pair, has the column ``ours``, and before it
        ``paper`` if the paper scored those same logs. Only the mean shows ± over seeds.
    """
    ours = table(runs)
    pairs = ours.index.drop(MEAN)
    ours.loc[pairs] = ours.loc[pairs].replace(" ±.*", "", regex=True)
    sides = {"ours": ours}
    if not (theirs := _published_for(runs, number)).empty:
        paper = table(theirs)
        sides = {"paper": paper if len(paper) == len(ours) else paper.drop(MEAN), "ours": ours}
    both = pd.concat(sides).swaplevel().loc[[MEAN, *pairs], ours.columns]
    return both.T.fillna("")


def _published_for(runs: pd.DataFrame, number: int) -> pd.DataFrame:
    """Return the published rows of the paper's own models, on its own logs and classes.

    Any log has weeks called M2 to M4, and any model may be called RF.
    """
    kinds = pd.json_normalize(runs["settings"]).get("model.class")
    own = runs[runs["method"].str.replace("-", "") == kinds]
    own = own[own["edges"].isin([np.nan, USUAL_EDGES])] if "edges" in own else own
    theirs = published(number).merge(own[["source", "target", "method"]].drop_duplicates())
    return theirs if number == 1 else theirs.head(0)


def domain_gap_table(transferred: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Return the accuracy of models trained elsewhere, beside that of one trained on the target.

    Parameters
    ----------
    transferred : pandas.DataFrame
        Runs between sites, as from `table1`. They are scored again on each target's second half.
    own : pandas.DataFrame
        Runs trained on each target's first half and scored on its second: the ``gap`` study.

    Returns
    -------
    pandas.DataFrame
        A row per method and a column per target. A transferred model's cell is the mean over
        its sources.
    """
    return table(pd.concat([on_second_half(transferred), own]), rows="target").T


def export_table(runs: pd.DataFrame, path: str | Path, number: int = 1) -> list[str]:
    """Write a table of runs as CSV and as LaTeX.

    The CSV has each metric's mean and standard deviation over seeds, and the published accuracy
    where the paper scored the same logs. The LaTeX has `table` for each data set. Both say which
    logs, classes, profile and seeds they are of, and how many jobs were scored.

    Parameters
    ----------
    runs : pandas.DataFrame
        Run records.
    path : str or pathlib.Path
        Where to write; ``.csv`` and ``.tex`` are added, or replace one of themselves.
    number : int
        The paper's table that the runs repeat: 1 between sites, or 2 between weeks.

    Returns
    -------
    list of str
        The names of the two files.
    """
    if runs.empty:
        raise ValueError("there are no runs to export")
    unstated = {"profile": "unrecorded", "edges": USUAL_EDGES}
    runs = runs.assign(profile=runs.get("profile"), edges=runs.get("edges")).fillna(unstated)
    datasets = [part for _, part in runs.groupby("dataset", sort=False)]
    labelled = pd.concat(_with_columns_apart(part, "target") for part in datasets)
    cells = labelled.groupby(["dataset", "source", "target", "method"], sort=False)
    numbers = cells[list(METRICS)].agg(["mean", "std"])
    numbers.columns = [metric + suffix for metric in METRICS for suffix in ("", "_sd")]
    origins = cells.agg(
        profile=("profile", _each),
        seeds=("seed", _each),
        jobs=("n_target", "first"),
        edges=("edges", _each),
    )
    theirs = _published_for(runs, number).drop(columns="seed")
    theirs = theirs.rename(columns={"accuracy": "published_accuracy"})
    rows = numbers.reset_index().merge(theirs, how="left").join(origins, origins.index.names)
    stem = re.sub(r"\.(csv|tex)$", "", str(path))
    write_csv(rows.round(4), f"{stem}.csv")
    write_text(f"{stem}.tex", "\n".join(latex(table(part), _origin(part)) for part in datasets))
    return [f"{Path(stem).name}{suffix}" for suffix in (".csv", ".tex")]


def _origin(runs: pd.DataFrame) -> str:
    jobs = runs["target"] + " " + runs["n_target"].astype(str)
    return (
        f"Accuracy; data set: {_each(runs['dataset'])}; sources: {_each(runs['source'])}\n"
        f"targets, with the jobs scored: {_each(jobs)}\n"
        f"profile: {_each(runs['profile'])}; seeds: {_each(runs['seed'])}\n"
        f"the classes' edges: {_each(runs['edges'])}"
    )


def _each(values: pd.Series) -> str:
    return ", ".join(map(str, values.unique()))
