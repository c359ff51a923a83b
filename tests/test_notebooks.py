"""The notebooks as a reader uses them: through papermill, cell by cell, and on their own logs."""

import ast
import json
import os
import re
import subprocess
import sys
from unittest import mock

import nbformat
import pandas as pd
import papermill
import pytest
import writers
from dcoral.study.notebook import start
from dcoral.study.parameters import ParameterError, check_names
from reader import run_notebook, run_snippet, snippets

from dcoral.cli import main
from dcoral.common.files import PROJECT
from dcoral.features.rules import RULES
from dcoral.logs.sources import synthetic
from dcoral.study import reference, reproduce
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.records import LABELS, read_records
from dcoral.study.reproduce import NOTEBOOKS

every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def sources(path, kind):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def assigned(code):
    """The names and values in a cell that only sets constants; otherwise nothing."""
    try:
        return {line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(code).body}
    except (AttributeError, ValueError):
        return {}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared, so that each fit is made once."""
    return tmp_path_factory.mktemp("notebooks")


def test_reproduce_writes_every_notebook_and_figure_with_nothing_in_red(folder):
    assert main(["reproduce", "--profile", "smoke", "--out", str(folder / "out")]) == 0
    written = sorted((folder / "out" / "notebooks").iterdir())
    assert [path.name for path in written] == [path.name for path in NOTEBOOKS]
    assert [path.name for path in written if '"name": "stderr"' in path.read_text()] == []
    expected = {
        figure.stem + suffix
        for figure in (PROJECT / "figures").iterdir()
        for suffix in (".png", ".pdf")
    }
    assert {figure.name for figure in (folder / "out" / "figures").iterdir()} == expected


@every_notebook
def test_every_try_it_works_as_it_is_written(path, folder, desk):
    cells = [
        text[text.index("**Try it") :] for text in sources(path, "markdown") if "**Try it" in text
    ]
    assert cells and all(snippets(text) for text in cells)
    parameters, new_cells = assigned(sources(path, "code")[0]), []
    for language, code in (snippet for text in cells for snippet in snippets(text)):
        if language == "sh":
            run_snippet(language, code, {})
        elif (changed := assigned(code)) and set(changed) <= set(parameters):
            run_notebook(path, desk, out=str(folder / "out"), **changed)
        else:
            new_cells.append(code)
    if new_cells:
        run_notebook(path, desk, then=new_cells, out=str(folder / "out"))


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
def test_given_logs_are_all_that_is_read_or_reported(path, uploads):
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
        ({"sources": "jobs.txt", "targets": "jobs.csv"}, r"^targets \(jobs-2\): .*jobs.csv"),
        ({"seeds": "one"}, "seeds is 'one'"),
        ({"columns": 3}, "^columns is 3"),
        (
            {"weeks_log": "jobs.txt", "month": "2001-01"},
            "^weeks_log and month: jobs has no finished job",
        ),
    ],
)
def test_a_bad_parameter_is_named(desk, parameters, message):
    with pytest.raises(ParameterError, match=message):
        run_notebook(NOTEBOOKS[1], desk, **parameters)


@pytest.mark.parametrize(("line", "refused"), [("target = 'KTH'", True), ("my_limit = 3", False)])
def test_a_name_mistyped_in_jupyter_is_caught_but_a_readers_own_is_not(line, refused):
    notebook = {"In": ["", f"profile = 'smoke'\n{line}", "start(globals())"], "profile": "smoke"}
    if refused:
        with pytest.raises(ParameterError, match="did you mean targets"):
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
        "ParameterError: profile is 'fast'; choose from smoke, quick, paper"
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


@pytest.mark.parametrize("study", ["table1", "table2"])
def test_the_stored_quick_run_refuses_any_rule_in_any_models_place(study):
    stored = reference.load(reference.QUICK).query("study == @study")
    models = set(stored["method"]) - set(RULES)
    assert len(models) == 6 and not reference.departures(stored, stored)
    for rule in RULES:
        for model in models:
            swapped = stored[stored["method"] == rule].assign(method=model)
            assert reference.departures(swapped, stored), (rule, model)


def test_the_stored_quick_run_notices_one_pair_that_moved():
    stored = reference.load(reference.QUICK).query("study == 'table1' and method == 'XGB'")
    moved = stored.assign(
        accuracy=stored["accuracy"] - 0.05 * (stored["source"] + stored["target"] == "KTHCTC")
    )
    assert [line.partition(":")[0] for line in reference.departures(moved, stored)] == [
        "XGB (headline), KTH → CTC"
    ]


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
    cell = 'profile = "smoke"\ntargets = None\nlog = "jobs.txt"'
    given = {
        "In": [cell, "start(globals())"],
        "profile": "smoke",
        "targets": None,
        "log": desk / "jobs.txt",
    }
    assert start(given).targets == ["jobs"]


PUBLISHED_CELL = """
from matplotlib.figure import Figure
from dcoral import study
from dcoral.study import reference
import os, pathlib

run = study.load_results("table1").head(1).assign(accuracy=0.123)
reference.store(run, pathlib.Path(os.environ[reference.RENEW]))
study.show(Figure(), "03_new", study.Experiment("smoke", "../output/quick"), alt="Nothing")
"""


def test_one_notebook_is_published_and_all_else_is_kept(tmp_path, monkeypatch):
    notebooks = [tmp_path / "notebooks" / name for name in ("02_other.ipynb", "03_mine.ipynb")]
    figures = tmp_path / "figures"
    for path in *notebooks, figures / "02_kept.png", figures / "03_dropped.png":
        path.parent.mkdir(exist_ok=True)
        path.touch()
    mine = nbformat.v4.new_notebook(metadata=nbformat.read(NOTEBOOKS[3], 4).metadata)
    mine.cells = [nbformat.v4.new_code_cell(PUBLISHED_CELL)]
    nbformat.write(mine, notebooks[1])
    quick = tmp_path / "quick.csv"
    quick.write_text(reference.QUICK.read_text())
    monkeypatch.setattr("dcoral.common.files.PROJECT", tmp_path)
    with (
        mock.patch.multiple(
            reproduce, NOTEBOOKS=notebooks, FIGURES=figures, QUICK=quick, can_fetch=bool
        ),
        mock.patch.dict(os.environ),
    ):
        assert main(["reproduce", "--publish", "3"]) == 2
        assert main(["reproduce", "--publish", "03"]) == 0
    assert sorted(path.name for path in figures.iterdir()) == ["02_kept.png", "03_new.png"]
    assert notebooks[0].read_text() == ""
    assert nbformat.read(notebooks[1], 4).cells[0].metadata.mystnb == {"image": {"alt": "Nothing"}}
    before, after = (
        reference.load(path).set_index(LABELS)["accuracy"] for path in (reference.QUICK, quick)
    )
    assert len(after) == len(before) and after[after != before[after.index]].tolist() == [0.123]


def test_a_bad_parameter_leaves_no_variable_of_the_old_settings():
    notebook = {"profile": "smoke", "pd": pd}
    notebook["experiment"] = start(notebook)
    notebook |= {"runs": "old", "targets": "absent.log"}
    with pytest.raises(ParameterError):
        start(notebook)
    assert list(notebook) == ["profile", "pd", "targets"]


def test_a_near_miss_beside_the_parameter_itself_is_a_warning():
    with pytest.warns(UserWarning, match="target; did you mean targets"):
        check_names(["out = None\ntargets = None\ntarget = 'KTH'"], ["out", "targets"])
