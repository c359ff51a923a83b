"""Tables as CSV and as LaTeX, in which a name from a log or a reader is only ever text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from dcoral.common.files import atomic

# What a terminal obeys, but for the tab and the newline.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# What a spreadsheet runs. A signed number is not that.
FORMULA = re.compile(r"(?![-+][\d.]+([eE][-+]?\d+)?\Z)(\s*[-=+@]|\t)")
IN_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would belong to the \\ or the rule before it.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "→": r"$\to$",
        "\n": " ",
    }
)


def write_csv(table: pd.DataFrame, path: str | Path, index: bool = False) -> None:
    """Write a table, with an apostrophe before any text that a spreadsheet would run.

    Control characters are spelt out, and numbers are left alone.
    """
    if index:
        table = table.reset_index(allow_duplicates=True)
    header = table.columns.to_frame().T.apply(_for_csv)
    columns = [
        cells if cells.dtype.kind in "iuf" else _for_csv(cells) for _, cells in table.items()
    ]
    with atomic(path) as scratch, open(scratch, "wb") as file:
        # pandas writes the header, which pyarrow would quote. pyarrow is faster at the rest.
        header.to_csv(file, header=False, index=False, lineterminator="\n")
        rows = pa.table(columns, names=[""] * len(columns))
        pa.csv.write_csv(rows, file, pa.csv.WriteOptions(include_header=False))


def latex(cells: pd.DataFrame, comment: str = "") -> str:
    """A `tabular` for the booktabs package, below the lines of `comment`.

    A missing cell becomes a dash. One that is a tuple of three texts becomes a value, with its
    interval's ends below and above it.
    """
    style = cells.style.format(_for_latex)
    for axis in "index", "columns":
        style.format_index(_for_latex, axis).format_index_names(_for_latex, axis)
    tabular = style.to_latex(
        column_format="l" * cells.index.nlevels + "r" * cells.columns.size,
        hrules=True,
        multirow_align="naive",
        clines="skip-last;data",
    )
    return "".join(f"% {_spelt_out(line)}\n" for line in comment.splitlines()) + tabular


def _spelt_out(text: str) -> str:
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _for_csv(cells: pd.Series) -> pd.Series:
    return cells.astype("str").map(
        lambda text: _spelt_out("'" + text if FORMULA.match(text) else text), "ignore"
    )


def _for_latex(cell: Any) -> str:
    if isinstance(cell, tuple):
        return "${}_{{{}}}^{{{}}}$".format(*map(_for_latex, cell)).replace(",", r"\,")
    return "--" if pd.isna(cell) else _spelt_out(str(cell)).translate(IN_LATEX)
