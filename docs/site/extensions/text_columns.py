"""Mark the columns of words in every table, which site.css sets apart from those of figures."""

from collections import defaultdict
from typing import Any

from bs4 import BeautifulSoup, Tag
from sphinx.application import Sphinx

LONG = 20  # characters; a column with a longer text wraps


def columns_of(table: Tag) -> list[list[Tag]]:
    """Count from the right, since a row name that spans rows leaves a gap on the left."""
    columns = defaultdict(list)
    for row in table.select("tr:not(:has([colspan]))"):
        for place, cell in enumerate(reversed(row.select("th, td"))):
            columns[place].append(cell)
    return list(columns.values())


def marked(html: str) -> str:
    page = BeautifulSoup(html, "html.parser")
    for table in page.select("table"):
        for column in columns_of(table):
            texts = [cell.text.strip() for cell in column if cell.find_parent("tbody")]
            figures = [text for text in texts if is_figure(text)]
            words = [text for text in texts if text and not is_figure(text)]
            if len(words) > len(figures):
                classes = ["words", "long"] if max(map(len, words)) > LONG else ["words"]
                for cell in column:
                    mark(cell, classes)
    return str(page)


def mark(cell: Tag, classes: list[str]) -> None:
    cell["class"] = [*cell.get("class", []), *classes]
    for text in list(cell.strings):  # show_table binds whatever starts with a digit
        text.replace_with(text.replace("\N{NO-BREAK SPACE}", " "))


def is_figure(text: str) -> bool:
    """It may have a unit or an interval, as in "3.1 h" and "0.42 (0.38 to 0.46)"."""
    digits = sum(map(str.isdigit, text))
    letters = sum(map(str.isalpha, text))
    return digits > 0 and letters <= 2 * digits


def mark_page(app: Sphinx, name: str, template: str, context: dict[str, Any], _: Any) -> None:
    if "<table" in context.get("body", ""):
        context["body"] = marked(context["body"])


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", mark_page)
