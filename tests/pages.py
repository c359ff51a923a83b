"""Rewrite the tables and sentences of the README and the docs that come from the committed records.

Each stands directly under `<!-- records: EXPRESSION -->`, and ends at the next blank line. The expression gives a
DataFrame or a string, from the names in `NAMES` and the modules of `dcoral.study`.
"""

import pkgutil
import re
import runpy
import sys
import textwrap
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

import dcoral.study
from dcoral.common.files import PROJECT, write_text
from dcoral.features.rules import RULES
from dcoral.logs.sources.known import TUNING_LOGS
from dcoral.study.engine import tables, verdicts
from dcoral.study.engine.experiment import PAPER_LOGS
from dcoral.study.engine.records import COMMITTED, load_results, published
from dcoral.study.transfer import POOL

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
GENERATED = re.compile(r"^(<!-- records: (.+?) -->\n)(?:[^\n]+\n)*", re.DOTALL | re.MULTILINE)


def means(runs):
    """Each method's mean over pairs."""
    return tables.table(runs).loc["mean"]


runs = cache(load_results)


def months():
    return runs("table2").groupby("dataset", sort=False)


def on_paper_logs():
    found = runs("transfer").query(
        f"target in {PAPER_LOGS} and variant != 'coral' and method != 'commonest class'"
    )
    return found[(found["source"] == POOL) | ~found["method"].isin(RULES)].sort_values(
        "method",
        key=lambda names: names.map(found.groupby("method")["accuracy"].mean()),
        kind="stable",
    )


def pooled():
    """The runs of models that were trained on a pool of sites, and the rules'."""
    return runs("transfer").query("source == @POOL")


def marked(table):
    """With a dagger after each log that was used for tuning."""
    return table.rename(lambda log: log + "†" * (log in TUNING_LOGS)).rename_axis("site")


def by_site():
    """Each site's best rule."""
    rules = (
        pooled().query("method in @RULES").pivot_table("accuracy", "target", "method", sort=False)
    )
    best = {
        "best rule": rules.idxmax(axis=1),
        "its accuracy": rules.max(axis=1).map("{:.3f}".format),
    }
    return pd.DataFrame(best)


NAMES = {
    module.name: import_module(f"dcoral.study.{module.name}")
    for module in pkgutil.iter_modules(dcoral.study.__path__)
}
NAMES |= {"pd": pd, "tables": tables, "verdicts": verdicts, "published": published, "means": means}
NAMES |= {part.__name__: part for part in (months, on_paper_logs, pooled, marked, by_site)}
NAMES |= {"runs": runs, "csv": lambda name: pd.read_csv(COMMITTED / f"{name}.csv")}


def markdown(value):
    if isinstance(value, str):
        return textwrap.fill(value, 120, break_on_hyphens=False) + "\n"
    rows = [
        [value.index.name or "", *value.columns],
        *value.astype(object).fillna("").itertuples(name=None),
    ]
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:], ""])


def refreshed(text):
    names = dict(NAMES)
    for path in PROJECT.glob("docs/records/*.py"):
        names |= {f"{path.stem}_": SimpleNamespace(**runpy.run_path(str(path)))}
    return GENERATED.sub(lambda block: block[1] + markdown(value_of(block[2], names)), text)


def value_of(marker, names):
    if re.fullmatch(r"\w+\.\w+", marker):
        file, function = marker.split(".")
        return getattr(names[f"{file}_"], function)()
    return eval(f"({marker})", names)


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:]) if sys.argv[1:] else PAGES:
        write_text(page, refreshed(page.read_text()))
