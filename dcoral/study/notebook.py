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

from dcoral.common.checks import check_choice, check_count
from dcoral.common.files import atomic
from dcoral.common.style import SHARP, png
from dcoral.study.engine.experiment import Experiment
from dcoral.study.parameters import check_names, in_one_line
from dcoral.study.reference import check, is_standard, largest_gap

__all__ = [
    "between_weeks",
    "check",
    "is_standard",
    "largest_gap",
    "link",
    "say",
    "show",
    "show_table",
    "start",
]
PASSING = "dcoral_passing"  # marks the outputs that publishing drops


def start(notebook: dict[str, Any]) -> Experiment:
    """The `Experiment` for a notebook's `globals()`. Call it in the cell that follows the parameters."""
    pd.set_option("display.max_colwidth", 120, "display.max_columns", 30, "display.width", 200)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"  # type: ignore[assignment]
    if hasattr(get_ipython(), "kernel"):
        sys.stderr = Notices()
    shared = list(inspect.signature(Experiment).parameters)
    with in_one_line():
        own = check_names(notebook.get("In", [])[:-1], shared)
        if "procs" in own and notebook["procs"] is not None:
            check_count("procs", notebook["procs"])
        if "show_users" in own:
            check_choice("show_users", notebook["show_users"], [True, False])
        if "reservations" in own and notebook["reservations"] != "all":
            check_count('reservations, unless it is "all",', notebook["reservations"])
        settings = {name: notebook[name] for name in shared if name in notebook}
        if "log" in own and "targets" in own:  # notebook 08's name for it
            settings["targets"] = settings["targets"] or notebook["log"]
        experiment = Experiment(**settings)
        if "log" in own and notebook["log"] is not None:
            experiment.name(notebook["log"], "log")
        experiment.shelf.read_named()
    return experiment


class Notices(io.TextIOBase):
    """Standard error as plain text, since Jupyter paints it red. A progress bar is redrawn in place."""

    encoding = "utf-8"
    bar: DisplayHandle | None = None

    def write(self, text: str) -> int:
        line, is_progress = text.strip(), text.startswith("\r")
        shown: dict[str, Any] = {"raw": True, "metadata": {PASSING: True}}
        if is_progress and self.bar:
            self.bar.update({"text/plain": line}, **shown)
        elif line:
            self.bar = display({"text/plain": line}, display_id=is_progress or None, **shown)
        if text and not (is_progress and line):
            self.bar = None
        return len(text)


def between_weeks(experiment: Experiment) -> Experiment | None:
    """`Experiment.between_weeks`, saying so if there are none."""
    with in_one_line():
        weekly = experiment.between_weeks()
    if weekly is None:
        say(
            f"**Table 2 is left out.** It needs jobs in each of the three weeks after a month's first Saturday, which "
            f"{' and '.join(experiment.given)} cannot give. Set `weeks_log` to a longer log."
        )
    return weekly


def show(figure: Figure, name: str, experiment: Experiment) -> Image:
    """Save a figure as PNG and PDF, under figures/ in the output folder, and return it for display."""
    image = png(figure, SHARP)
    with atomic(experiment.out / "figures" / f"{name}.png") as scratch:
        scratch.write_bytes(image)
    figure.set_layout_engine("none")  # it is laid out already, which is half of the work
    with atomic(experiment.out / "figures" / f"{name}.pdf") as scratch:
        figure.savefig(scratch, dpi=SHARP, metadata={"CreationDate": None})
    return Image(image, width=round(85 * figure.get_figwidth()), alt=name[3:].replace("_", " "))


def show_table(table: pd.DataFrame, caption: str = "") -> None:
    """Display a table in one piece, under its caption.

    A cell that starts with a figure stays on one line, so a table that is too wide scrolls.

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
    if isinstance(cell, str) and re.match(r"[+-]?\d", cell):
        return cell.replace(" ", "\N{NO-BREAK SPACE}")
    return cell


def say(*sentences: str) -> None:
    """Display a paragraph of Markdown that was computed from the results."""
    text = " ".join(filter(None, sentences))
    display({"text/markdown": text, "text/plain": text}, raw=True)


def link(path: str | Path, text: str | None = None) -> None:
    """Display a link that JupyterLab opens, to a file that the notebook wrote."""
    address = quote(Path(os.path.relpath(Path(path).resolve())).as_posix())
    say(f"[{text or Path(path).name}]({address})")
