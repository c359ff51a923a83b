"""The docs' commands and snippets run, and their tables are what the records give."""

import re

import pytest
from reader import run_command, run_snippet, snippets

from dcoral.common.files import PROJECT
from dcoral.logs.parsing.sacct_lines import EXPORT
from dcoral.study.engine import tables
from dcoral.study.engine.records import load_results

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page.read_text())], ids=lambda page: page.name)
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
    assert EXPORT in (PROJECT / "docs" / "log-formats.md").read_text()


@pytest.mark.parametrize("study", ["table1", "table2"])
def test_the_results_page_matches_the_records(study):
    page = (PROJECT / "docs" / "results.md").read_text()
    for _, runs in load_results(study).groupby("dataset"):
        for cell in tables.table(runs).loc["mean"]:
            assert f"| {cell} |" in page


@pytest.mark.parametrize("page", [*PAGES, PROJECT / "data" / "README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", path.read_text(), re.M)
            ]
