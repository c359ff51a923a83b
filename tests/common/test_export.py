import csv
import re
import string

import numpy as np
import pandas as pd
import pytest
from typeset import typeset

from dcoral.common.export import latex, write_csv


def written(table, folder, **options):
    write_csv(table, folder / "table.csv", **options)
    with open(folder / "table.csv", newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize(
    ("text", "harmless"),
    [
        *[(text, "'" + text) for text in ("=1+1", " +a", "-1+1", "@a", "\ta", "\n=1")],
        *[(text, text) for text in ("-0.3", "+1e-05", 'a,"b\nc', "é = 1")],
        ("\x1b[2J\r\x00\x9b\u202e", r"\x1b[2J\r\x00\x9b\u202e"),
    ],
)
def test_text_is_harmless_in_a_cell_a_header_and_an_index(tmp_path, text, harmless, dtype):
    table = pd.DataFrame({text: [text]}, pd.Index([text], name=text), dtype=dtype)
    assert written(table, tmp_path, index=True) == [[harmless] * 2] * 2


def test_numbers_and_gaps_are_left_alone(tmp_path):
    columns = {"x": [-0.3, np.nan], "n": [-1, 2], "mixed": [-2.5, "=a"], "none": None}
    table = pd.DataFrame(columns | {"flag": [True, False], "gap": ["a", None]})
    assert written(table, tmp_path)[1:] == [
        ["-0.3", "-1", "-2.5", "", "True", "a"],
        ["", "2", "'=a", "", "False", ""],
    ]
    assert written(table[:0], tmp_path) == [list(table)]


def test_a_tabular_by_hand():
    rows = [("A → B", "x_1"), ("A → B", "y"), ("C", "x_1")]
    cells = pd.DataFrame(
        {"50%": ["0.5 ± 0.1", None, ("1,200", "900", "1,500")]},
        pd.MultiIndex.from_tuples(rows, names=["pair", None]),
    )
    assert latex(cells, "two\nlines").splitlines() == [
        "% two",
        "% lines",
        r"\begin{tabular}{llr}",
        r"\toprule",
        r" &  & 50\% \\",
        r"pair &  &  \\",
        r"\midrule",
        r"A $\to$ B & x\_1 & 0.5 $\pm$ 0.1 \\",
        r" & y & -- \\",
        r"\cline{1-3}",
        r"C & x\_1 & $1\,200_{900}^{1\,500}$ \\",
        r"\cline{1-3}",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_any_label_compiles_and_is_printed_as_it_is(tmp_path):
    names = ["[a]", "[b", "*c", r"$\frac{a$", "\x1b[2J\x7f\n\n", "é ± →", *string.punctuation]
    cells = pd.DataFrame({r"\bad{": names}, pd.Index(names, name="[x"))
    page = typeset(latex(cells, "a\r\\bad\n\\bad"), tmp_path)
    # Left raw, these three come out as ¡, ¿ and a dash of the text font, and a leading * vanishes.
    assert not re.search(r"\\OT1/\S+ [<>|]$", page, re.MULTILINE)
    assert len(re.findall(r"\\OT1/\S+ \*$", page, re.MULTILINE)) == 4
