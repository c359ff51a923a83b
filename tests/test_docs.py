"""The docs' commands and snippets run, and their tables are what the records give."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from dcoral.cli import main
from dcoral.common.files import PROJECT
from dcoral.logs import slurm
from dcoral.logs.sources import writers
from dcoral.study.engine import tables
from dcoral.study.engine.records import load_results

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^>]+ -->\n)?```(sh|python)\n(.*?)```", re.DOTALL)
SMOKE = {"quick": "smoke", "CTC": "synthetic-A", "KTH": "synthetic-B", "Curie": "synthetic-C"}


def snippets(page):
    return [(language, code) for skipped, language, code in BLOCK.findall(page.read_text()) if not skipped]


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.name)
def test_snippets_run(page, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dcoral.common.files.IN_CHECKOUT", False)  # so that output/ is here
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("notebooks").symlink_to(PROJECT / "notebooks")
    writers.write_sacct(site, "jobs.txt", at=site["submit"][1300])
    writers.write_pbs(site, "accounting")
    sent = pd.to_datetime(site["submit"], unit="s").dt.strftime("%d/%m/%Y %H:%M:%S")
    site[["runtime", "procs"]].assign(login=site["user"], limit=site["requested"] / 60, sent=sent).to_csv("jobs.csv")
    namespace = {}
    for language, code in snippets(page):
        code = re.sub("|".join(SMOKE), lambda name: SMOKE[name[0]], code)
        if language == "python":
            exec(code, namespace)
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            status = main(arguments) if program == "dcoral" else subprocess.run([program, *arguments]).returncode
            assert status == 0, line


def test_the_export_command_is_the_one_that_errors_give():
    assert slurm.EXPORT in (PROJECT / "docs" / "log-formats.md").read_text()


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
