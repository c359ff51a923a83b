"""What every notebook does: start from its parameters, and show figures, sentences and links."""

import inspect
import io
import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from IPython import get_ipython
from IPython.display import DisplayHandle, Image, display
from matplotlib.figure import Figure

from dcoral.common.checks import in_one_line
from dcoral.common.style import SHARP, png, save_figure
from dcoral.logs.sources.synthetic import SITES
from dcoral.study.display.parameters import check_names, wait_for_queued_cells
from dcoral.study.engine.experiment import Experiment

TRANSIENT = "dcoral_transient"  # marks the outputs that publishing drops
SHARED = list(inspect.signature(Experiment).parameters)  # every notebook accepts these


def start(notebook: dict[str, Any]) -> Experiment:
    """Check a notebook's parameters, read the logs that they name, and return its experiment.

    Call it in the cell after the parameters, as ``experiment = study.start(globals())``. A bad
    parameter raises an error of one line, at which Run All stops. The old ``experiment`` is then
    gone, and every other variable is as it was.

    Parameters
    ----------
    notebook : dict
        The notebook's ``globals()``.

    Returns
    -------
    Experiment
        Made from the variables that have the names of its parameters.
    """
    pd.set_option("display.max_colwidth", 120, "display.max_columns", 30, "display.width", 200)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"  # type: ignore[assignment]
    if (shell := get_ipython()) and hasattr(shell, "kernel"):
        sys.stderr = PlainStderr()
        shell.events.register("post_run_cell", wait_for_queued_cells)
    if isinstance(notebook.get("experiment"), Experiment):
        del notebook["experiment"]
    with in_one_line():
        check_names(notebook.get("In", [])[:-1], SHARED)
        experiment = Experiment(**{name: notebook[name] for name in SHARED if name in notebook})
        for name in experiment.logs.named_by:  # so that a bad log fails before any work is done
            experiment.log(name)
    return experiment


class PlainStderr(io.TextIOBase):
    """Standard error as plain text, since Jupyter paints it red. A progress bar stays in place."""

    encoding = "utf-8"
    bar: DisplayHandle | None = None

    def write(self, text: str) -> int:
        line = text.strip()
        is_progress = text.startswith("\r")
        options: dict[str, Any] = {"raw": True, "metadata": {TRANSIENT: True}}
        if is_progress and self.bar:
            self.bar.update({"text/plain": line}, **options)
        elif line:
            self.bar = display({"text/plain": line}, display_id=is_progress or None, **options)
        if text and not (is_progress and line):
            self.bar = None
        return len(text)


def drop_transient(notebook: Any) -> None:
    """Take from an executed notebook all that `PlainStderr` wrote: progress, and any paths."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [one for one in cell.outputs if TRANSIENT not in one.get("metadata", {})]


def between_weeks(experiment: Experiment) -> Experiment | None:
    """Return the experiment for Table 2, or say in the notebook why there is none.

    Parameters
    ----------
    experiment : Experiment
        From `start`.

    Returns
    -------
    Experiment or None
        None if logs were given, and none of them has three full weeks.
    """
    with in_one_line():
        months = dict(experiment.months())
    if short := [name for name in experiment.weekly_logs() if name not in months]:
        say(
            f"**Table 2 leaves out {' and '.join(short)}.** It needs jobs in each of the three",
            "weeks after a month's first Saturday. Set `weeks_log` to a longer log.",
        )
    return experiment if months else None


def show(
    figure: Figure, name: str, experiment: Experiment, alt: str = "", committed: bool = False
) -> Image:
    """Save a figure as PNG and PDF, under ``figures/`` in the output folder, and return it.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        What to save.
    name : str
        The files' name, starting with the notebook's number, such as ``02_shift``.
    experiment : Experiment
        Gives the output folder.
    alt : str
        What the figure shows, for a reader who cannot see it; by default the words of `name`.
    committed : bool
        Whether it shows the committed records. It is then not saved among your own logs' figures.

    Returns
    -------
    IPython.display.Image
        Shown if it is the last value in a cell.
    """
    if committed and experiment.given:
        image = png(figure, SHARP)
    else:
        # A later run on invented sites spares only a folder with a real result, so keep one.
        real_logs = experiment.logs.tables.keys() - SITES
        if real_logs and not experiment.logs.stood_in:
            experiment.keep(pd.DataFrame({"figure": [name]}), "last_figure")
        image = save_figure(figure, experiment.out / "figures" / name)
    alt = alt or name.lstrip("0123456789_").replace("_", " ")
    return Image(image, width=round(SHARP / 2 * figure.get_figwidth()), alt=alt)


def show_table(table: pd.DataFrame, caption: str = "") -> None:
    """Display a table in one piece, under its caption.

    A cell that starts with a decimal figure stays on one line, so a table that is too wide scrolls.

    Parameters
    ----------
    table : pandas.DataFrame
        What to show.
    caption : str
        Markdown that says what the cells hold.
    """
    if caption:
        say(caption)
    display(table.map(_unbreakable))


def _unbreakable(cell: Any) -> Any:
    if isinstance(cell, str) and re.match(r"[+-]?\d+\.\d", cell):
        return cell.replace(" ", "\N{NO-BREAK SPACE}")
    return cell


def say(*sentences: str) -> None:
    """Display a paragraph that was computed from the results.

    Parameters
    ----------
    *sentences : str
        Markdown, to be joined by spaces. Empty ones are left out.
    """
    text = " ".join(filter(None, sentences))
    display({"text/markdown": text, "text/plain": text}, raw=True)


def link(path: str | Path, text: str | None = None) -> None:
    """Display a link, which JupyterLab opens, to a file that the notebook wrote.

    Parameters
    ----------
    path : str or pathlib.Path
        The file.
    text : str, optional
        The link's words; by default the file's name.
    """
    address = quote(Path(os.path.relpath(Path(path).resolve())).as_posix())
    say(f"[{text or Path(path).name}]({address})")
