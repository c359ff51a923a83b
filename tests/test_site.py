"""The docs site and the article: the API's examples, the link checker, and the typesetting."""

import doctest
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest
from bs4 import BeautifulSoup
from conftest import missing

import dcoral
from dcoral import study
from dcoral.common.files import PROJECT

DOCS = PROJECT / "docs"
API_PAGES = sorted(DOCS.glob("api/dcoral*.rst"))
SPACES = [import_module(page.stem) for page in API_PAGES]
DOCSTRINGS = [
    examples
    for space in SPACES
    for name in space.__all__
    if callable(value := getattr(space, name))
    for examples in doctest.DocTestFinder().find(value, f"{space.__name__}.{name}", globs={})
    if examples.examples
]


def script(path):
    return runpy.run_path(str(DOCS / path))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    def run(examples):
        examples.globs = {"dcoral": dcoral, "study": study}  # as the overview says
        result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
        assert result.attempted and not result.failed

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def typesetters():
    if not (find_spec("pypandoc") and find_spec("typst")):
        missing("pandoc and typst are not installed; `make docs` installs them")


@pytest.mark.parametrize("page", API_PAGES, ids=lambda page: page.stem)
def test_an_api_page_has_an_example_that_runs(page, run_examples):
    run_examples(doctest.DocTestParser().get_doctest(page.read_text(), {}, page.stem, page.name, 0))


@pytest.mark.parametrize("examples", DOCSTRINGS, ids=lambda examples: examples.name)
def test_a_docstrings_examples_run(examples, run_examples):
    run_examples(examples)


def test_the_docstrings_examples_are_found():
    assert {"dcoral.Relative", "dcoral.study.grid"} <= {examples.name for examples in DOCSTRINGS}


SOUND_SITE = {
    "index.html": """<meta http-equiv="refresh" content="0; url=docs/a%20page.html">
        <link rel="stylesheet" href="site.css?v=1"><img src="data:image/png;base64,AAAA">
        <a href="docs/a%20page.html#there">in</a><a href="https://example.org/#x">out</a>""",
    "docs/a page.html": '<h1 id="there"><a href="#there"></a><a href="#"></a><img src="../a.png">',
    "site.css": "p { background: url('a.png') }",
    "a.png": "",
}


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("b.html", '<a href="gone.html">', "gone.html is not in the site"),
        ("b.html", '<a href="../beside.html">', "../beside.html is not in the site"),
        ("b.html", '<a href="/index.html">', "/index.html is not in the site"),
        ("b.html", '<a href="index.html#there">', "index.html#there has no such anchor"),
        ("b.html", '<a href="#there">', "#there has no such anchor"),
        ("b.html", '<img src="b.png">', "b.png is not in the site"),
        ("b.html", '<img srcset="a.png 1x, b.png 2x">', "b.png is not in the site"),
        ("b.html", '<meta http-equiv="refresh" content="0; url=c">', "c is not in the site"),
        ("b.html", '<script src="//example.org"></script>', "//example.org is loaded from outside"),
        ("b.html", '<link href="http://example.org">', "http://example.org is loaded from outside"),
        ("b.html", "<style>p { background: url(b.png) }</style>", "b.png is not in the site"),
        ("b.css", '@import "//example.org";', "//example.org is loaded from outside"),
    ],
)
def test_the_checker_finds_the_one_fault(tmp_path, file, text, fault):
    write(tmp_path, {"beside.html": ""})
    write(tmp_path / "site", SOUND_SITE | {file: text})
    assert script("site/check_links.py")["faults"](tmp_path / "site") == [f"{file}: {fault}"]


@pytest.mark.parametrize(("gone", "status"), [(None, 0), ("a.png", 1), ("index.html", 1)])
def test_a_fault_fails_the_command(tmp_path, gone, status):
    write(tmp_path, {name: text for name, text in SOUND_SITE.items() if name != gone})
    command = [sys.executable, DOCS / "site" / "check_links.py", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == status


def test_a_name_is_linked_only_if_it_has_one_meaning():
    names = script("site/extensions/linked_names.py")["full_names"]()
    assert names["grid"] == names["study.grid"] == names["dcoral.study.grid"] == "dcoral.study.grid"
    assert (names["Relative"], names["dcoral.replay"]) == ("dcoral.Relative", "dcoral.replay")
    assert not {"replay", "table1", "start", "check"} & set(names)


def test_columns_of_words_are_told_from_those_of_figures():
    table = """<table><tr><th></th><th></th><th>meaning</th><th>lead</th></tr><tbody>
        <tr><th rowspan="2">CTC</th><th>a</th><td>1&nbsp;if the width has changed</td><td>3.1 h</td>
        </tr><tr><th>b</th><td>the width</td><td>+0.1 (-1.4 to +1.7)</td></tr></tbody></table>"""
    page = BeautifulSoup(script("site/extensions/text_columns.py")["marked"](table), "html.parser")
    wrapped = ["meaning", "1 if the width has changed", "the width"]
    assert [cell.text for cell in page.select(".long")] == wrapped
    assert [cell.text for cell in page.select("td:not(.words)")] == ["3.1 h", "+0.1 (-1.4 to +1.7)"]


def test_an_equation_becomes_mathml_or_an_error(typesetters):
    mathml = script("site/extensions/mathml.py")["mathml"]
    assert "<mfrac><mn>1</mn><mi>n</mi></mfrac>" in mathml(r"$\frac{1}{n}$")
    with pytest.raises(RuntimeError, match="nosuch"):
        mathml(r"$\nosuch{n}$")


ARTICLE = {
    "method.md": "# A title\n\n## Rules\n\n[All](results.md), [theirs](results.md#rules), "
    "[ours](#rules) and [a notebook](../notebooks/02_features.ipynb).\n",
    "results.md": "# Results\n\n## Rules\n\n<!-- records: paper.table_1 -->\n| → ± † ≥ |\n|---|\n"
    "| 1 |\n\n*Study table1:* its command.\n\n![Its caption](../figures/one.png)\n\nThe end.\n",
}


@pytest.fixture
def pages(tmp_path, typesetters):
    write(tmp_path / "docs", ARTICLE)
    (tmp_path / "figures").mkdir()
    shutil.copy(next(PROJECT.glob("figures/*.png")), tmp_path / "figures" / "one.png")
    return tmp_path / "docs"


def test_two_pages_become_one_article(pages, tmp_path):
    build = script("article/build.py")
    source = " ".join(build["typst_source"](pages).split())
    assert "document(title: [A title])" in source and source.count("= Rules") == 2
    assert "#link(<resultsmd__rules>)[theirs], #link(<methodmd__rules>)[ours]" in source
    assert "and a notebook." in source and "caption: [ Its caption ]" in source
    assert "][ #emph[Study table1:] its command. ]" in source
    assert "Results" not in source and "records:" not in source
    build["write_article"](pages, tmp_path / "article.pdf")
    assert (tmp_path / "article.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("text", "error"),
    [("[a](method.md#gone)", "gone"), ("![a](gone.png)", "gone"), ("漢", "font")],
)
def test_a_broken_link_figure_or_glyph_fails_the_article(pages, tmp_path, text, error):
    write(pages, {"results.md": f"{ARTICLE['results.md']}\n{text}\n"})
    with pytest.raises(RuntimeError, match=error):
        script("article/build.py")["write_article"](pages, tmp_path / "article.pdf")
