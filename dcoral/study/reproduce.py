"""Run the notebooks through papermill, and gather their results on one page."""

import os
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import nbformat
import pandas as pd
import papermill
from joblib import Parallel, cpu_count, delayed

from dcoral.common.checks import check_choice
from dcoral.common.files import PROJECT, atomic, output_folder
from dcoral.study.display.index import write_index
from dcoral.study.engine import stand_ins
from dcoral.study.engine.experiment import Experiment

NOTEBOOKS = {path.name[:2]: path for path in sorted(PROJECT.glob("notebooks/[0-9]*.ipynb"))}
SHARE_FITS = ("03", "04", "05")  # so these run one after another
AT_ONCE = 2  # notebooks, of over 1 GB each


def reproduce(numbers: Sequence[str] = (), **settings: Any) -> Path:
    """Run the notebooks with these `numbers`, or all, under an `Experiment`'s settings.

    Returns the page. One that fails is kept as it stopped, and the others go on. That is an error
    in the end, unless it only refused the reader's own logs.
    """
    check_numbers(numbers)
    experiment = Experiment(**settings)
    experiment.logs.names_flags = True
    for name in experiment.given:  # so that a bad log fails before any work is done
        experiment.log(name)
    # The sites are looked for now, so that the run goes to one folder, which says whose it is.
    logs = pd.DataFrame({"log": experiment.sites})
    variables = {}
    if experiment.logs.stood_in:  # offline, so that no notebook waits for the network again
        variables = {stand_ins.TAKE_PART: "1", "DCORAL_OFFLINE": "1"}
    else:
        stand_ins.move_run_aside(experiment.out)
    experiment.keep(logs, "logs")
    folder = experiment.out
    parameters = settings | {"out": str(folder)}
    if "seeds" in settings:
        parameters["seeds"] = experiment.seeds
    for side in "sources", "targets":
        if settings.get(side):  # in full, since the kernels run in another folder
            names = getattr(experiment, side)
            parameters[side] = [experiment.logs.paths.get(name, name) for name in names]
    parameters["log"] = (parameters.get("targets") or [None])[0]
    alone = experiment.profile.n_jobs == experiment.n_jobs == 1
    # A notebook's links start from the folder that it runs in.
    errors = run_notebooks(
        numbers, folder, parameters, folder / "notebooks", variables, AT_ONCE if alone else 1
    )
    page = write_index(folder, errors, experiment)
    refused = "ValueError" if experiment.given else None
    if failed := [
        name for name, error in errors.items() if error and error.split(":")[0] != refused
    ]:
        raise ValueError(f"{', '.join(failed)} failed; see {folder / 'notebooks'}")
    return page


def check_numbers(numbers: Sequence[str]) -> None:
    for number in numbers:
        check_choice("the notebook", number, NOTEBOOKS)


def run_notebooks(
    numbers: Sequence[str],
    folder: Path,
    parameters: dict[str, Any],
    cwd: Path,
    variables: dict[str, str],
    at_once: int = AT_ONCE,
) -> dict[str, str]:
    """Write the executed notebooks under `folder`, and return each one's error, or "".

    `variables` are added to their kernels' environment.
    """
    variables = variables | {"JUPYTER_PREFER_ENV_PATH": "1"}  # so the kernel is this environment's
    if data := os.environ.get("DCORAL_DATA"):
        variables["DCORAL_DATA"] = str(output_folder(data))
    numbers = sorted(numbers or NOTEBOOKS)
    sharing = [number for number in numbers if number in SHARE_FITS]
    slow_ones_first = [[number] for number in reversed(numbers) if number not in SHARE_FITS]
    chains = [sharing, *slow_ones_first]

    def run(chain: list[str]) -> dict[str, str]:
        paths = map(NOTEBOOKS.__getitem__, chain)
        with patch.dict(os.environ, variables):
            return {path.name: _execute(path, folder, parameters, cwd) for path in paths}

    errors = Parallel(min(at_once, cpu_count()), batch_size=1)(map(delayed(run), chains))
    return dict(sorted(error for chain in errors for error in chain.items()))


def _execute(notebook: Path, folder: Path, parameters: dict[str, Any], cwd: Path) -> str:
    known = papermill.inspect_notebook(str(notebook))
    # A figure that this run does not draw must not pass for one of its own.
    for name in figures_of(notebook):
        for stale in folder.glob(f"figures/{name}.*"):
            stale.unlink()
    began = time.monotonic()
    error = ""
    with atomic(folder / "notebooks" / notebook.name) as scratch:
        try:
            papermill.execute_notebook(
                notebook,
                scratch,
                {name: value for name, value in parameters.items() if value and name in known},
                cwd=cwd,
                progress_bar=False,
                request_save_on_cell_execute=False,
                # The kernel logs its own shutdown as an error.
                extra_arguments=["--log-level=CRITICAL"],
            )
        except papermill.PapermillExecutionError as failure:
            error = f"{failure.ename}: {failure.evalue}"
    print(f"{notebook.stem}: {time.monotonic() - began:.0f} s", error, file=sys.stderr)
    return error


def figures_of(notebook: Path) -> list[str]:
    """Return the names under which a notebook's code shows its figures."""
    code = "".join(
        cell.source for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"
    )
    return re.findall(r'"(\d\d_\w+)"', code)
