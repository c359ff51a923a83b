"""The result of `score`, written for a paper."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dcoral.common.checks import check_choice
from dcoral.common.files import write_text
from dcoral.common.style import save_figure
from dcoral.scoring.metrics import METRICS, OF_CLASSES
from dcoral.study.result_plots import score_leads

USUAL = ("accuracy", "accuracy_from_seconds", "min_max_accuracy", "mae", "pinball", "coverage")


def write_scores(scores: pd.DataFrame, path: str | Path, metrics: Sequence[str] = USUAL) -> Figure:
    """Write the result of `score` as CSV and as LaTeX, with a figure.

    Parameters
    ----------
    scores : DataFrame
        That result, or some of its rows.
    path : str or Path
        Without a suffix. `.csv` gets every column. `.tex` gets a `tabular`, which needs the
        booktabs package, with each 95% interval's ends below and above its value. `.pdf` and
        `.png` get the figure.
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
    tabular = cells.style.format_index(escape="latex").to_latex(
        hrules=True, multirow_align="naive", clines="skip-last;data"
    )
    write_text(f"{path}.csv", scores.to_csv())
    write_text(f"{path}.tex", tabular)
    figure = score_leads(scores)
    save_figure(figure, path)
    return figure


def _cell(ends: pd.Series, form: str) -> str:
    """A value and its interval's ends in LaTeX, as far as they are known."""
    value, low, high = (form.format(end).replace(",", r"\,") for end in ends)
    return "--" if value == "nan" else f"${value}_{{{low}}}^{{{high}}}$".replace("nan", "")
