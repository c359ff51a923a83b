"""Tables built from run records."""

from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.common.files import write_text
from dcoral.scoring.metrics import on_second_half
from dcoral.study.engine.records import published

MEAN = "mean"


def per_seed(runs: pd.DataFrame, metric: str = "accuracy", rows: str = "pair") -> pd.Series:
    """The metric by (row, method, seed), with the mean over rows as a further row."""
    runs = _kept_apart(runs.assign(pair=runs["source"] + " → " + runs["target"]), rows)
    if rows == "pair":  # each pair beside its reverse, as in the paper
        sites = list(dict.fromkeys([*runs["source"], *runs["target"]]))
        order = [
            (*sorted(map(sites.index, pair)), sites.index(pair[0]))
            for pair in zip(runs["source"], runs["target"])
        ]
        runs = runs.iloc[sorted(range(len(runs)), key=order.__getitem__)]
    values = runs.groupby([rows, "method", "seed"], sort=False)[metric].mean()
    return pd.concat(
        [
            values,
            pd.concat({MEAN: values.groupby(["method", "seed"], sort=False).mean()}, names=[rows]),
        ]
    )


def _kept_apart(runs: pd.DataFrame, rows: str) -> pd.DataFrame:
    """Where one cell would hold several variants, studies or data sets, each gets a column of its own."""
    for label in (label for label in ("variant", "study", "dataset") if label in runs):
        mixed = runs.groupby([rows, "method"])[label].transform("nunique") > 1
        split = runs["method"].isin(runs["method"][mixed.to_numpy()])
        runs = runs.assign(
            method=np.where(
                split, runs["method"] + " (" + runs[label].astype(str) + ")", runs["method"]
            )
        )
    return runs


def table(runs: pd.DataFrame, metric: str = "accuracy", rows: str = "pair") -> pd.DataFrame:
    """Rows by method, as text: the mean over seeds ± their standard deviation, where there are several."""
    runs = _kept_apart(runs.assign(pair=runs["source"] + " → " + runs["target"]), rows)
    cells = per_seed(runs, metric, rows).groupby([rows, "method"], sort=False).agg(_mean_and_spread)
    return (
        cells.unstack(sort=False)
        .reindex(columns=runs["method"].unique())
        .fillna("")
        .rename_axis(index=None, columns=None)
    )


def _mean_and_spread(values: pd.Series) -> str:
    return (
        ""
        if values.isna().all()
        else f"{values.mean():.3f}" + (f" ± {values.std():.3f}" if len(values) > 1 else "")
    )


def summary(
    runs: pd.DataFrame, metrics: tuple[str, ...] = ("accuracy", "macro_f1", "balanced_accuracy")
) -> pd.DataFrame:
    """Each method's mean over pairs, for several metrics."""
    return pd.DataFrame({metric: table(runs, metric).loc[MEAN] for metric in metrics})


def beside_published(runs: pd.DataFrame, number: int) -> pd.DataFrame:
    """Ours and the paper's, cell by cell, for the pairs that both have."""
    ours, theirs = table(runs), table(published(number))
    both = pd.concat({"ours": ours, "published": theirs}).swaplevel()
    pairs = [pair for pair in ours.index if pair in theirs.index]
    return both.loc[[(pair, who) for pair in pairs for who in ("published", "ours")]].fillna("")


def domain_gap(transferred: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Accuracy on each target's second half. A transferred model's is the mean over its sources."""
    return table(pd.concat([on_second_half(transferred), own]), rows="target").T


def export(runs: pd.DataFrame, path: Path, number: int) -> list[str]:
    """Write `path`.csv, with numbers and the published accuracy, and `path`.tex, with the table."""
    metrics = ["accuracy", "macro_f1", "balanced_accuracy"]
    parts = [_kept_apart(part, "target") for _, part in runs.groupby("dataset", sort=False)]
    cells = (
        pd.concat(parts)
        .groupby(["dataset", "source", "target", "method"], sort=False)[metrics]
        .agg(["mean", "std"])
    )
    cells.columns = [
        name if statistic == "mean" else f"{name}_sd" for name, statistic in cells.columns
    ]
    theirs = (
        published(number).drop(columns="seed").rename(columns={"accuracy": "published_accuracy"})
    )
    write_text(
        path.with_suffix(".csv"),
        cells.reset_index().merge(theirs, how="left").round(4).to_csv(index=False),
    )
    tabulars = [
        f"% {dataset}\n"
        + table(part)
        .style.format_index(escape="latex")
        .format_index(escape="latex", axis=1)
        .to_latex(hrules=True)
        for dataset, part in runs.groupby("dataset", sort=False)
    ]
    write_text(
        path.with_suffix(".tex"), "\n".join(tabulars).replace("±", r"$\pm$").replace("→", r"$\to$")
    )
    return [path.with_suffix(suffix).name for suffix in (".csv", ".tex")]
