"""The notebooks as a reader uses them: through papermill, cell by cell, and on their own logs."""

import ast
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from itertools import permutations
from pathlib import Path
from unittest import mock

import nbformat
import pandas as pd
import papermill
import pytest
import writers
from reader import run_notebook, run_snippet, snippets

from dcoral.cli import main
from dcoral.common.files import PROJECT, write_text
from dcoral.features.rules import RULES
from dcoral.logs.sources import synthetic
from dcoral.study import publish, reproduce
from dcoral.study.display import check
from dcoral.study.display.notebook import start
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.records import LABELS, read_records

NOTEBOOKS = list(reproduce.NOTEBOOKS.values())
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def sources(path, kind):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def assigned(code):
    """The names and values in a cell that only sets constants; otherwise nothing."""
    try:
        return {line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(code).body}
    except (AttributeError, ValueError):
        return {}


def test_reproduce_writes_every_notebook_and_figure_with_nothing_in_red(smoke_folder, capfd):
    out = smoke_folder / "out"
    shutil.rmtree(out / "figures", ignore_errors=True)
    assert main(["reproduce", "--profile", "smoke", "--out", str(out)]) == 0
    assert "unknown parameter" not in capfd.readouterr().err.lower()
    written = sorted((out / "notebooks").iterdir())
    assert [path.name for path in written] == [path.name for path in NOTEBOOKS]
    assert [path.name for path in written if '"name": "stderr"' in path.read_text()] == []
    figures = [figure.stem for figure in (PROJECT / "figures").iterdir()]
    expected = {figure + suffix for figure in figures for suffix in (".png", ".pdf")}
    assert {figure.name for figure in (out / "figures").iterdir()} == expected


def test_one_log_gives_one_page_of_its_own_results(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    writers.write_swf(synthetic.generate("synthetic-B", 9500), "my log.swf")
    earlier = ["tables/committed_table1.csv", "figures/05_literal.png"]
    for name in *earlier, "figures/05_mine.png":
        write_text(tmp_path / "output" / "smoke" / name, "an earlier run's")
    logs = ["--sources", "my log.swf", "--targets", "my log.swf"]
    assert main(["reproduce", "03", "05", "10", "--profile", "smoke", *logs]) == 0
    out = tmp_path / "output" / "smoke"
    assert [name for name in earlier if (out / name).exists()] == []
    assert (out / "figures" / "05_mine.png").exists()
    # Stand-ins are the sources, and some studies need no source. All is in one folder even so.
    studies = pd.read_csv(out / "results" / "runs.csv")["study"]
    assert set(studies) == {"gap", "table1", "table2", "drift"}
    assert (out / "tables" / "table2.csv").exists() and not (out / "synthetic").exists()
    page = (out / "index.html").read_text()
    for part in "synthetic-A → my_log", "M2 → M3", "lost per month", "best backbone", r"\toprule":
        assert part in page
    addresses = re.findall(r'(?:href|src)="([^"]{0,40})', page)
    assert {address[:10] for address in addresses} == {"data:image", "notebooks/"}
    assert all((out / address).exists() for address in addresses if address.endswith(".ipynb"))
    assert str(tmp_path) not in page and "committed" not in page and "<script" not in page


def notebook_of(path, code):
    notebook = nbformat.v4.new_notebook(metadata=nbformat.read(NOTEBOOKS[3], 4).metadata)
    notebook.cells = [nbformat.v4.new_code_cell(code, metadata={"tags": ["index"]})]
    write_text(path, nbformat.writes(notebook))
    return path


@pytest.mark.parametrize(("error", "status"), [("ValueError", 0), ("KeyError", 2)])
def test_a_notebook_that_fails_is_kept_and_the_others_go_on(tmp_path, monkeypatch, error, status):
    notebooks = {
        "03": notebook_of(tmp_path / "03_first.ipynb", f"raise {error}('/home/me/log: no waits')"),
        "04": notebook_of(tmp_path / "04_second.ipynb", "print('went', 'on')"),
    }
    monkeypatch.setattr(reproduce, "NOTEBOOKS", notebooks)
    monkeypatch.setattr(reproduce, "AT_ONCE", 1)
    kept = tmp_path / "out" / "notebooks" / "03_first.ipynb"
    write_text(kept, "the last success")
    options = ["--profile", "smoke", "--targets", "synthetic-A", "--out", str(tmp_path / "out")]
    assert main(["reproduce", *options]) == status
    assert f'"ename": "{error}"' in kept.read_text()
    page = (tmp_path / "out" / "index.html").read_text()
    assert "went on" in page and "log: no waits" in page and "/home" not in page


@every_notebook
def test_every_try_it_works_as_it_is_written(path, smoke_folder, desk):
    cells = [
        text[text.index("**Try it") :] for text in sources(path, "markdown") if "**Try it" in text
    ]
    assert cells and all(snippets(text) for text in cells)
    parameters, new_cells = assigned(sources(path, "code")[0]), []
    for language, code in (snippet for text in cells for snippet in snippets(text)):
        if language == "sh":
            run_snippet(language, code, {})
        elif (changed := assigned(code)) and set(changed) <= set(parameters):
            run_notebook(path, desk, out=str(smoke_folder / "out"), **changed)
        else:
            new_cells.append(code)
    if new_cells:
        run_notebook(path, desk, then=new_cells, out=str(smoke_folder / "out"))


@pytest.fixture(scope="module")
def uploads(tmp_path_factory, site):
    """JupyterLab's folder, with a log at its top and one beside the notebooks."""
    root = tmp_path_factory.mktemp("lab")
    (root / "notebooks").mkdir()
    writers.write_sacct(site, root / "my $jobs$.txt", at=site["submit"][1300])
    older = synthetic.generate("synthetic-B", 900)
    older.to_csv(root / "notebooks" / "older.csv")
    return root


@pytest.mark.parametrize(
    "path", [path for path in NOTEBOOKS if path.name[:2] != "08"], ids=lambda path: path.stem
)
def test_given_logs_are_all_that_is_read_or_reported(path, uploads, few_repeats):
    logs = {"sources": "notebooks/older.csv", "targets": "my $jobs$.txt"}
    names = run_notebook(path, uploads / "notebooks", until="## From the committed records", **logs)
    assert set(names["experiment"].logs.tables) == {"older", "my_jobs"}
    shown = "\n".join(map(str, names["Displayed"]))
    assert "my_jobs" in shown and not re.search("CTC|KTH|SDSC|Leuven|synthetic-[BC]", shown)
    for saved in uploads.glob("notebooks/out/runs/*"):
        assert {run["target"] for run in read_records(saved)} <= {
            "older",
            "my_jobs",
            "M2",
            "M3",
            "M4",
        }


def test_a_pbs_folder_gives_table_2_without_the_published_figures(desk):
    logs = {
        "sources": "synthetic-B",
        "targets": "jobs.txt",
        "weeks_log": "accounting",
        "month": "2019-04",
    }
    run_notebook(NOTEBOOKS[5], desk, until="## From the committed records", **logs)
    first, second = (
        pd.read_csv(desk / "out" / "tables" / f"table{number}.csv") for number in (1, 2)
    )
    assert set(first["target"]) == {"jobs"} and set(second["dataset"]) == {"accounting 2019-04"}
    assert len(second) == 6 * (6 + len(RULES)) and second["published_accuracy"].count() == 0


def test_a_log_without_three_weeks_has_no_table_2(site, tmp_path):
    writers.write_swf(site[:30], tmp_path / "short.swf")
    assert Experiment("smoke", targets=tmp_path / "short.swf").between_weeks() is None
    assert Experiment("smoke").between_weeks().months()[0][0] == "synthetic-A"


def test_a_table_is_read_with_the_command_lines_columns(desk):
    columns = "user=login,requested=limit:minutes,submit=sent:%d/%m/%Y %H:%M:%S"
    names = run_notebook(
        NOTEBOOKS[1], desk, until="## Request against", targets="jobs.csv", columns=columns
    )
    assert len(names["logs"]["jobs"]) == 1500


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sorces": "KTH"}, "^unknown parameter sorces; this notebook's are profile, out, targets"),
        ({"profile": "fast"}, "^profile is 'fast'; choose from smoke, quick"),
        ({"targets": "absent.log"}, "^targets: 'absent.log' is neither"),
        ({"sources": "jobs.txt", "targets": "jobs.csv"}, r'^targets \(jobs-2\): .*columns = "user'),
        ({"seeds": "one"}, "seeds is 'one'"),
        ({"columns": 3}, "^columns is 3"),
        (
            {"weeks_log": "jobs.txt", "month": "2001-01"},
            "^weeks_log and month: jobs has too few finished jobs",
        ),
    ],
)
def test_a_bad_parameter_is_named(desk, parameters, message):
    with pytest.raises(ValueError, match=message):
        run_notebook(NOTEBOOKS[1], desk, **parameters)


@pytest.mark.parametrize(
    ("line", "refused"),
    [("target = 'KTH'", True), ("logs = ['KTH']", False), ("targets = target = None", False)],
)
def test_a_name_mistyped_in_jupyter_is_caught_but_a_readers_own_is_not(line, refused):
    notebook = {"In": ["", f"profile = 'smoke'\n{line}", "start(globals())"], "profile": "smoke"}
    if refused:
        with pytest.raises(ValueError, match="did you mean targets"):
            start(notebook)
    else:
        assert start(notebook).profile.name == "smoke"


def test_a_kernel_shows_a_bad_parameter_as_one_line(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError) as caught:
        papermill.execute_notebook(
            NOTEBOOKS[1], tmp_path / "run.ipynb", {"profile": "fast"}, progress_bar=False
        )
    assert caught.value.exec_count == 3
    assert caught.value.traceback == [
        "ValueError: profile is 'fast'; choose from smoke, quick, paper"
    ]


@every_notebook
def test_lines_fit_a_window_of_1280_pixels(path):
    assert [
        line for cell in sources(path, "code") for line in cell.splitlines() if len(line) > 100
    ] == []
    # These are shown in a larger type.
    tries = [code for text in sources(path, "markdown") for _, code in snippets(text)]
    assert [line for code in tries for line in code.splitlines() if len(line) > 88] == []


@every_notebook
def test_papermill_can_list_the_parameters(path):
    assert list(papermill.inspect_notebook(str(path))) == list(assigned(sources(path, "code")[0]))


@pytest.mark.parametrize("study", ["table1", "table2", "beyond", "drift"])
def test_the_stored_quick_run_refuses_any_method_in_anothers_place(study):
    """It does so by the answers alone too, even if the run claims the right model."""
    stored = check.load(check.QUICK).query("study == @study")
    assert not check.departures(stored, stored)
    by_method = dict(list(stored[stored["variant"].isin(["headline", "frozen"])].groupby("method")))
    assert len(by_method) > len(RULES) + 2
    for name, other in permutations(by_method, 2):
        own = by_method[name].iloc[0]
        swapped = by_method[other].assign(method=name, variant=own["variant"], model=own["model"])
        assert check.departures(swapped, stored), (name, other)


def test_the_stored_quick_run_notices_one_pair_that_moved():
    stored = check.load(check.QUICK).query("study == 'table1' and method == 'XGB'")
    is_moved = stored["source"] + stored["target"] == "KTHCTC"
    moved = stored.assign(accuracy=stored["accuracy"] - 0.05 * is_moved)
    assert check.departures(moved, stored) == ["XGB (headline): one pair has moved by 0.050"]


def test_the_committed_notebooks_agree_on_the_same_fits():
    def row(number, method):
        """The first table's accuracies, but for the paper's, in order of size."""
        cells = nbformat.read(NOTEBOOKS[number], 4).cells
        shown = [one["data"] for cell in cells for one in cell.get("outputs", []) if "data" in one]
        table = next(
            data["text/html"]
            for data in shown
            if "SDSC → CTC" in data.get("text/html", "")
            and f"<th>{method}</th>" in data["text/html"]
        )
        numbers = re.findall(
            r"0\.\d{3}", table.partition(f"<th>{method}</th>")[2].partition("</tr>")[0]
        )
        return sorted(numbers[1::2] if "paper" in table else numbers)

    assert len(row(3, "CNN")) == 7 and row(3, "CNN") == row(4, "CNN") == row(5, "CNN")
    assert row(4, "DCORAL") == row(5, "DCORAL") and row(3, "FF") == row(5, "FF")


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        ("The best model is RF, at 0.61: -0.4 points on 1,010 jobs", True),
        ("The best model is XGB, at 0.58: +0.5 points on 1,000 jobs", False),
        ("The best model is XGB, at 0.60: +2.5 points on 1,000 jobs", False),
        ("The best model is XGB, at 0.60: +0.5 points on 1,100 jobs", False),
        ("The worst model is XGB, at 0.60: +0.5 points on 1,000 jobs", False),
    ],
)
def test_nbval_holds_an_approximate_cell_to_its_words_and_near_its_numbers(ours, expected):
    is_alike = runpy.run_path(PROJECT / "notebooks" / "conftest.py")["is_alike"]
    assert (
        is_alike(ours, "The best model is XGB, at 0.60: +0.5 points on 1,000 jobs", 0.015)
        == expected
    )


def test_nbval_notices_a_changed_number(tmp_path, real_log):
    for name in "CTC", "KTH", "SDSC", "Leuven":
        real_log(name)
    notebook = nbformat.read(NOTEBOOKS[1], 4)
    last = next(
        index
        for index, cell in enumerate(notebook.cells)
        if "28,467" in json.dumps(cell.get("outputs"))
    )
    notebook.cells = notebook.cells[: last + 1]
    (tmp_path / "changed.ipynb").write_text(nbformat.writes(notebook).replace("28,467", "28,468"))
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert f"1 failed, {notebook.cells[-1].execution_count - 1} passed" in report


@every_notebook
def test_committed_notebooks_were_run_and_show_no_path_or_login(path):
    """nbval passes a cell that has no execution count, whatever it prints."""
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert cells[0].metadata.tags == ["parameters"]
    text = re.sub(r'"image/png": "[^"]*"', "", path.read_text())
    assert not re.search(r"vsc\d{5}|/(home|root|tmp|Users)/|site-packages", text)


def test_a_log_is_taken_under_either_name(desk):
    names = run_notebook(NOTEBOOKS[8], desk, until="## The answer", targets="jobs.txt")
    assert set(names["experiment"].logs.tables) == {"jobs"}


PUBLISHED_CELL = """
from matplotlib.figure import Figure
from dcoral import study
from dcoral.study.display import check
import os

run = study.load_results("table1").head(1).assign(accuracy=0.123)
check.summed(run).to_csv(os.environ[check.RENEW] + "/run.csv", index=False)
study.show(Figure(), "03_new", study.Experiment("smoke", "../output/quick"), alt="Nothing")
"""


def test_one_notebook_is_published_and_all_else_is_kept(tmp_path):
    other = notebook_of(tmp_path / "notebooks" / "02_other.ipynb", "1 / 0")
    mine = notebook_of(tmp_path / "notebooks" / "03_mine.ipynb", PUBLISHED_CELL)
    for name in "02_kept.png", "03_dropped.png":
        write_text(tmp_path / "figures" / name, "")
    quick = shutil.copy(check.QUICK, tmp_path)
    with (
        mock.patch.multiple(
            reproduce, NOTEBOOKS={"02": other, "03": mine}, AT_ONCE=1, cpu_count=lambda: 1
        ),
        mock.patch.multiple(publish, PROJECT=tmp_path, QUICK=quick, fetch=bool),
        mock.patch.dict(os.environ),
    ):
        assert main(["reproduce", "--publish", "3"]) == 2
        assert main(["reproduce", "--publish", "03"]) == 0
    figures = sorted(path.name for path in tmp_path.glob("figures/*"))
    assert figures == ["02_kept.png", "03_new.png"]
    assert nbformat.read(mine, 4).cells[0].metadata.mystnb == {"image": {"alt": "Nothing"}}
    before, after = (
        check.load(path).set_index(LABELS)["accuracy"] for path in (check.QUICK, quick)
    )
    assert len(after) == len(before) and after[after != before[after.index]].tolist() == [0.123]


def test_real_and_invented_runs_never_share_a_folder(tmp_path, monkeypatch, site):
    monkeypatch.chdir(tmp_path)
    code = "print('of', 'stand-ins' if 'DCORAL_STAND_INS' in __import__('os').environ else 'logs')"
    only = {"06": notebook_of(tmp_path / "06_only.ipynb", code)}
    monkeypatch.setattr(reproduce, "NOTEBOOKS", only)
    writers.write_swf(site[:500], "non-synthetic-a.swf")
    writers.write_swf(site[500:1000], "b.swf")
    invented = ["reproduce", "--profile", "smoke", "--out", "out", "--jobs", "2"]
    real = [*invented, "--sources", "non-synthetic-a.swf", "--targets", "b.swf"]
    for arguments in invented, real, invented:
        assert main(arguments) == 0
        if arguments is real:
            assert "of stand-ins" in Path("out/synthetic/notebooks/06_only.ipynb").read_text()
    ours, theirs = (Path(out, "index.html").read_text() for out in ("out", "out/synthetic"))
    assert "of logs" in ours and "are invented" not in ours
    assert "of stand-ins" in theirs and "are invented" in theirs
