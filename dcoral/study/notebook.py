"""What every notebook does: check its parameters, and save the figures that it shows."""

import ast
import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import Image
from matplotlib.figure import Figure

from dcoral.files import atomic
from dcoral.study.experiment import Experiment
from dcoral.style import png


def start(**parameters: Any) -> Experiment:
    """The notebook's `Experiment`. Call it in the cell that follows the parameters."""
    if shell := get_ipython():
        check_parameters(shell.user_ns["In"][:-1])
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


def show(figure: Figure, name: str, experiment: Experiment) -> Image:
    """Save a figure under figures/ in the output folder, and display it."""
    image = png(figure)
    with atomic(experiment.out / "figures" / f"{name}.png") as scratch:
        scratch.write_bytes(image)
    return Image(image, alt=name[3:].replace("_", " "))
