"""Typeset method.md and results.md as one PDF, with no network: build.py ARTICLE.pdf"""

import sys
from pathlib import Path

import pypandoc
import typst

HERE = Path(__file__).resolve().parent
PAGES = ["method.md", "results.md"]


def typst_source(docs: Path) -> str:
    options = [
        "--file-scope",  # keeps the pages' anchors apart, and makes links between them internal
        "--fail-if-warnings",
        f"--lua-filter={HERE / 'filter.lua'}",
        f"--template={HERE / 'template.typ'}",
    ]
    # The pages go by their bare names, as in their links.
    return pypandoc.convert_text(
        "", "typst", "gfm+implicit_figures", [*options, *PAGES], cworkdir=str(docs)
    )


def write_article(docs: Path, pdf: Path) -> None:
    source = typst_source(docs).encode()
    pdf.parent.mkdir(parents=True, exist_ok=True)
    # typst's own fonts are alike everywhere. Under PDF/A, a glyph that they lack is an error.
    typst.compile(source, pdf, root=docs.parent, ignore_system_fonts=True, pdf_standards="a-2b")


if __name__ == "__main__":
    write_article(HERE.parent, Path(sys.argv[1]).resolve())
