"""Catch a mistyped parameter of a notebook, and say so in one line."""

import ast
import difflib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress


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


def check_names(cells: Sequence[str], shared: Sequence[str]) -> list[str]:
    """The names in a notebook's first cell, from the `cells` that have run. Any notebook accepts the `shared` ones.

    papermill only warns of a name that a notebook lacks, and Jupyter cannot know of one.
    """
    injected = _assigned(cells[-1]) if cells and cells[-1].startswith("# Parameters\n") else []
    written = map(_assigned, reversed(cells[:-1] if injected else cells))
    own = next((names for names in written if "profile" in names or "out" in names), [])
    if own and (unknown := [name for name in injected if name not in (*own, *shared)]):
        raise ValueError(
            f"unknown parameter {', '.join(unknown)}; this notebook's are {', '.join(own)}"
        )
    # A reader may add names of their own to the cell, so a near miss is refused only if its parameter is absent.
    known = [*shared, "log", "procs", "show_users"]
    for name in own:
        if name not in known and (meant := difflib.get_close_matches(name, known, 1, 0.8)):
            problem = f"unknown parameter {name}; did you mean {meant[0]}?"
            if meant[0] not in own:
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=2)
    return own


def _assigned(cell: str) -> list[str]:
    with suppress(SyntaxError):
        return [
            ast.unparse(line.targets[0])
            for line in ast.parse(cell).body
            if isinstance(line, ast.Assign)
        ]
    return []
