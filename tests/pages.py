"""Rewrite the tables and sentences of the pages that come from the committed records.

Each stands directly under `<!-- records: FILE.function -->`, and ends at the next blank line. The
function is in docs/records/FILE.py, and returns a DataFrame, a string, or a list of items.
"""

import re
import runpy
import textwrap
from functools import cache

from dcoral.common.files import PROJECT, write_text

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
GENERATED = re.compile(r"^(<!-- records: (\w+)\.(\w+) -->\n)(?:[^\n]+\n)*", re.MULTILINE)


@cache
def functions_in(file):
    return runpy.run_path(str(PROJECT / "docs" / "records" / f"{file}.py"))


def markdown(value):
    if isinstance(value, str):
        return textwrap.fill(value, 120, break_on_hyphens=False) + "\n"
    if isinstance(value, list):
        return "".join(f"- {item}\n" for item in value)
    header = [value.index.name or "", *value.columns]
    rows = [header, *value.astype(object).fillna("").itertuples(name=None)]
    first, *others = ("| " + " | ".join(map(str, row)) + " |" for row in rows)
    return "\n".join([first, "|---" * len(header) + "|", *others, ""])


def refreshed(text):
    def rewrite(block):
        marker, file, function = block.groups()
        return marker + markdown(functions_in(file)[function]())

    return GENERATED.sub(rewrite, text)


if __name__ == "__main__":
    for page in PAGES:
        write_text(page, refreshed(page.read_text()))
