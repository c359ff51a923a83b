"""Catch a mistyped parameter of a notebook, say so in one line, and stop the notebook there."""

import ast
import difflib
import time
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from IPython.core.interactiveshell import ExecutionResult

QUEUEING_SECONDS = 1.0  # for the rest of Run All to reach the kernel


class ParameterError(ValueError):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the traceback."""
        return [f"ParameterError: {self}"]


@contextmanager
def in_one_line() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise ParameterError(str(error)) from None


def wait_for_queued_cells(result: ExecutionResult) -> None:
    """Make Run All stop at a cell that fails quickly.

    JupyterLab sends every cell without waiting for a reply, and after an error the kernel cancels
    only those that have arrived. ipykernel 7 ignores its own setting for this, which is
    `stop_on_error_timeout`.
    """
    if not result.success:
        time.sleep(QUEUEING_SECONDS)


def forget_experiment(notebook: dict[str, Any], parameters: Collection[str]) -> None:
    """Delete `experiment` and the names made after it, so that no cell can use old settings."""
    names = list(notebook)  # in the order that they were made
    if "experiment" in names:
        for name in names[names.index("experiment") :]:
            if name not in parameters and not name.startswith("_"):
                del notebook[name]


def check_names(cells: Sequence[str], shared: Sequence[str]) -> list[str]:
    """Return the names in a notebook's first cell, given the `cells` that have run.

    Every notebook accepts the `shared` names too. papermill only warns of a name that a notebook
    lacks, and Jupyter cannot know of one.
    """
    injected = []
    if cells and cells[-1].startswith("# Parameters\n"):  # papermill's cell
        injected = _assigned(cells[-1])
        cells = cells[:-1]
    latest_first = map(_assigned, reversed(cells))
    own = next((names for names in latest_first if "profile" in names or "out" in names), [])
    if own and (unknown := [name for name in injected if name not in (*own, *shared)]):
        raise ValueError(
            f"unknown parameter {', '.join(unknown)}; this notebook's are {', '.join(own)}"
        )
    # A reader may add names of their own, so a near miss is refused only in a parameter's place.
    known = [*shared, "log", "procs", "show_users", "priority", "resource"]
    for name in own:
        if name not in known and (meant := difflib.get_close_matches(name, known, n=1, cutoff=0.8)):
            problem = f"unknown parameter {name}; did you mean {meant[0]}?"
            if meant[0] not in own:
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=2)
    return own


def _assigned(cell: str) -> list[str]:
    with suppress(SyntaxError):
        lines = ast.parse(cell).body
        return [ast.unparse(line.targets[0]) for line in lines if isinstance(line, ast.Assign)]
    return []
