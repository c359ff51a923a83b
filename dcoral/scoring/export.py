"""The result of `score`, written for a paper."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dcoral.common.checks import check_choice
from dcoral.common.export import latex, write_csv
from dcoral.common.files import write_text
from dcoral.common.style import save_figure
from dcoral.scoring.metrics import METRICS, OF_CLASSES
from dcoral.scoring.plots import score_leads

USUAL = ("accuracy", "accuracy_from_seconds", "min_max_accuracy", "mae", "pinball", "coverage")
ABOUT = """Below and above a value are the ends of its 95% interval.
Too few days of jobs give no interval. A job is left out if a method lacks it."""


def write_scores(scores: pd.DataFrame, path: str | Path, metrics: Sequence[str] = USUAL) -> Figure:
    """Write the result of `score` as CSV and as LaTeX, with a figure.

    Parameters
    ----------
    scores : DataFrame
        That result, or some of its rows.
    path : str or Path
        Without a suffix. `.csv` gets every column. `.tex` gets a `tabular`, which needs the
        booktabs package, with each 95% interval's ends below and above its value, and the number
        of jobs that were scored and left out. `.pdf` and `.png` get the figure.
    metrics : sequence of str
        The columns of the LaTeX. There, `accuracy` and `macro_f1` are shown only for methods with
        a class of their own, so that each column compares like with like.

    Returns
    -------
    matplotlib.figure.Figure
        Each method's lead on each log, with its paired interval: by its own class, by the class
        that its seconds imply, and in min/max accuracy.
    """
    cells = pd.DataFrame(index=scores.index)
    for metric in metrics:
        check_choice("a metric", metric, METRICS)
        ends = scores[[metric, f"{metric}_ci_low", f"{metric}_ci_high"]]
        if metric in OF_CLASSES:
            ends = ends.where(scores["own_class"], axis=0)
        cells[METRICS[metric].title] = ends.apply(_cell, axis=1, form=METRICS[metric].form)
    cells[["jobs", "left out"]] = scores[["jobs", "left_out"]].map("{:,}".format)
    path = re.sub(r"\.(csv|tex)$", "", str(path))
    write_csv(scores, f"{path}.csv", index=True)
    write_text(f"{path}.tex", latex(cells, ABOUT))
    figure = score_leads(scores)
    save_figure(figure, path)
    return figure


def _cell(ends: pd.Series, form: str) -> tuple[str, ...] | None:
    """A value and its interval's ends, as far as they are known."""
    if ends.isna().all():
        return None
    return tuple(ends.map(form.format, "ignore").fillna(""))
