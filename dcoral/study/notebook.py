"""What every notebook does: check its parameters, and save the figures that it shows."""

import ast
import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd
from IPython.display import Image
from matplotlib.figure import Figure

from dcoral.common.files import atomic
from dcoral.common.style import png
from dcoral.study.engine.experiment import PAPER_LOGS, Experiment


def start(notebook: dict[str, Any]) -> Experiment:
    """The `Experiment` for a notebook's `globals()`. Call it in the cell that follows the parameters."""
    check_parameters(notebook.get("In", [])[:-1])
    parameters = {name: notebook[name] for name in inspect.signature(Experiment).parameters if name in notebook}
    pd.set_option("display.max_colwidth", 120, "display.max_columns", 30, "display.width", 200)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"  # type: ignore[assignment]
    return Experiment(**parameters)


def check_parameters(cells: Sequence[str]) -> None:
    """papermill only warns of a parameter that a notebook does not have, and then runs without it."""
    if len(cells) > 1 and cells[-1].startswith("# Parameters"):
        known, given = map(_assigned, cells[-2:])
        if known and (unknown := [name for name in given if name not in known]):
            raise ValueError(f"unknown parameter {', '.join(unknown)}; this notebook's are {', '.join(known)}")


def _assigned(cell: str) -> list[str]:
    return [ast.unparse(line.targets[0]) for line in ast.parse(cell).body if isinstance(line, ast.Assign)]


def is_standard(experiment: Experiment) -> bool:
    """Whether this run should come out like the committed records."""
    same_logs = experiment.sources == experiment.targets == list(PAPER_LOGS)
    return same_logs and experiment.profile.name != "smoke"


def largest_gap(runs: pd.DataFrame, committed: pd.DataFrame) -> float:
    """The most that a method's mean accuracy differs between this run and the committed ones."""
    cell = ["dataset", "source", "target", "method", "variant"]
    gaps = (runs.groupby(cell)["accuracy"].mean() - committed.groupby(cell)["accuracy"].mean()).dropna()
    return float(gaps.groupby(["method", "variant"]).mean().abs().max())


def show(figure: Figure, name: str, experiment: Experiment) -> Image:
    """Save a figure under figures/ in the output folder, and display it."""
    image = png(figure)
    with atomic(experiment.out / "figures" / f"{name}.png") as scratch:
        scratch.write_bytes(image)
    return Image(image, alt=name[3:].replace("_", " "))
