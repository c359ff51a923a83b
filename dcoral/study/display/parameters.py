"""Catch a mistyped parameter of a notebook, and stop Run All at an error."""

import ast
import difflib
import time
from collections.abc import Sequence
from contextlib import suppress

from IPython.core.interactiveshell import ExecutionResult

QUEUEING_SECONDS = 1.0  # for the rest of Run All to reach the kernel


def wait_for_queued_cells(result: ExecutionResult) -> None:
    """Make Run All stop at a cell that fails quickly.

    JupyterLab sends every cell without waiting for a reply, and after an error the kernel cancels
    only those that have arrived. ipykernel 7 ignores its own setting for this, which is
    `stop_on_error_timeout`.
    """
    if not result.success:
        time.sleep(QUEUEING_SECONDS)


def check_names(cells: Sequence[str], shared: Sequence[str]) -> None:
    """Refuse a mistyped parameter, given the `cells` that have run and the names that all accept.

    papermill only warns of a name that a notebook lacks, and Jupyter cannot know of one.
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
    absent = [name for name in shared if name not in own]
    for name in own:
        if name not in shared and (meant := difflib.get_close_matches(name, absent, cutoff=0.85)):
            raise ValueError(f"unknown parameter {name}; did you mean {meant[0]}?")


def _assigned(cell: str) -> list[str]:
    with suppress(SyntaxError):
        lines = ast.parse(cell).body
        return [ast.unparse(line.targets[0]) for line in lines if isinstance(line, ast.Assign)]
    return []
