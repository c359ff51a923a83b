"""The docs' commands and snippets run, and their tables are what the records give."""

import re

import pytest
from pages import GENERATED, PAGES, refreshed
from reader import run_command, run_snippet, snippets

from dcoral.common.files import PROJECT
from dcoral.logs.parsing.sacct_lines import EXPORT


@pytest.mark.parametrize(
    "page", [page for page in PAGES if snippets(page.read_text())], ids=lambda page: page.name
)
def test_snippets_run(page, desk):
    namespace = {}
    for language, code in snippets(page.read_text()):
        run_snippet(language, code, namespace)


def test_no_snippet_reaches_a_scheduler(monkeypatch):
    monkeypatch.setattr("dcoral.cli.main", lambda _: pytest.fail("steer was run"))
    with pytest.raises(SystemExit):
        run_command("dcoral", "steer", "--no-such-flag")
    with pytest.raises(AssertionError, match="not run"):
        run_command("no-such-program", "--version")


def test_the_export_command_is_the_one_that_errors_give():
    assert all(
        EXPORT in (PROJECT / "docs" / f"{page}.md").read_text()
        for page in ("log-formats", "your-site")
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages_match_the_records(page):
    assert page.read_text() == refreshed(page.read_text()), "run: python tests/pages.py"


@pytest.mark.parametrize("name", ["README.md", "docs/results.md"])
def test_every_table_of_results_is_generated(name):
    typed = GENERATED.sub("", (PROJECT / name).read_text())
    assert re.findall(r"^\|.*\| *[-+]?\d+\.\d.*", typed, re.MULTILINE) == []


def test_a_stale_table_is_rewritten():
    page = refreshed("<!-- records: paper.table_1 -->\n| CNN | 0.999 |\n\nText.\n")
    assert "0.999" not in page and page.endswith("| 0.390 |\n\nText.\n")


@pytest.mark.parametrize(
    "page", [*PAGES, PROJECT / "data" / "README.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles
            ]  # as GitHub does
