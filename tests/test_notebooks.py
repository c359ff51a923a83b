"""The notebooks, through papermill and nbval, away from the checkout."""

import json
import re
import subprocess
import sys

import nbformat
import pandas as pd
import papermill
import pytest

from dcoral.cli import main
from dcoral.common.files import PROJECT
from dcoral.logs.sources import writers
from dcoral.study.reproduce import NOTEBOOKS


def run(notebook, folder, **parameters):
    parameters = {"profile": "smoke", "out": "out"} | parameters
    papermill.execute_notebook(notebook, folder / notebook.name, parameters, cwd=folder, progress_bar=False)


def test_reproduce_writes_every_notebook_and_figure(tmp_path):
    assert main(["reproduce", "--profile", "smoke", "--out", str(tmp_path)]) == 0
    for folder in "notebooks", "figures":
        committed = {path.name for path in (PROJECT / folder).glob("[0-9]*")}
        assert {path.name for path in (tmp_path / folder).iterdir()} == committed


def test_a_slurm_export_as_target_and_a_pbs_folder_for_table_2(tmp_path, site):
    writers.write_sacct(site, tmp_path / "my $jobs$.txt", at=site["submit"][1300])
    writers.write_pbs(site, tmp_path / "ncar")
    for notebook in NOTEBOOKS[1:6]:
        run(notebook, tmp_path, sources="synthetic-B", targets="my $jobs$.txt", weeks_log="ncar", month="2019-04")
    first, second = (pd.read_csv(tmp_path / "out" / "tables" / f"table{number}.csv") for number in (1, 2))
    assert set(first["target"]) == {"my_jobs"} and set(second["dataset"]) == {"ncar 2019-04"}
    assert len(second) == 6 * 9 and second["published_accuracy"].count() == 6 * 6


@pytest.mark.parametrize(
    ("parameter", "message"), [({"sorces": "KTH"}, "sorces.*sources, targets"), ({"profile": "fast"}, "smoke, quick")]
)
def test_a_bad_parameter_fails_in_the_first_cell_after_them(tmp_path, parameter, message):
    with pytest.raises(papermill.PapermillExecutionError, match=message) as caught:
        run(NOTEBOOKS[1], tmp_path, **parameter)
    assert caught.value.exec_count == 3


def test_nbval_notices_a_changed_number(tmp_path, real_log):
    for name in "CTC", "KTH", "SDSC", "Leuven":
        real_log(name)
    notebook = nbformat.read(NOTEBOOKS[1], 4)
    last = next(index for index, cell in enumerate(notebook.cells) if "28,467" in json.dumps(cell.get("outputs")))
    notebook.cells = notebook.cells[: last + 1]
    (tmp_path / "changed.ipynb").write_text(nbformat.writes(notebook).replace("28,467", "28,468"))
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    assert "1 failed, 3 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_notebooks_were_run_and_show_no_path_or_login(path):
    """nbval passes a cell that has no execution count, whatever it prints."""
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert cells[0].metadata.tags == ["parameters"]
    text = re.sub(r'"image/png": "[^"]*"', "", path.read_text())
    assert not re.search(r"vsc\d{5}|/(home|root|tmp|Users)/|site-packages", text)
