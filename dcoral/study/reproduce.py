"""Run the notebooks through papermill, and publish the result."""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import papermill

from dcoral.common.checks import check_choice
from dcoral.common.files import IN_CHECKOUT, PROJECT, atomic, output_folder, write_text
from dcoral.logs.sources.download import PUBLIC_LOGS, can_fetch
from dcoral.study.notebook import TRANSIENT
from dcoral.study.reference import QUICK, RENEW

NOTEBOOKS = sorted((PROJECT / "notebooks").glob("[0-9]*.ipynb"))
CELL_METADATA = ("tags", "jupyter")  # the second folds the cells that exist for CI
FIGURES = PROJECT / "figures"
LOGS = {"smoke": (), "quick": ("CTC", "KTH", "SDSC", "SDSC-SP2", "Leuven"), "paper": PUBLIC_LOGS}


def run_notebooks(
    profile: str,
    out: Path | None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    publish: bool = False,
    numbers: Sequence[str] = (),
) -> None:
    """Run the notebooks with these `numbers`, such as "03", or else all of them."""
    by_number = {path.name[:2]: path for path in NOTEBOOKS}
    for number in numbers:
        check_choice("the notebook", number, by_number)
    as_they_stand = profile == "quick" and out is n_jobs is scheduler is None
    have_logs = all(map(can_fetch, LOGS[profile]))
    if publish and not (IN_CHECKOUT and as_they_stand and have_logs):
        raise ValueError("--publish needs a checkout and the real logs, and takes no other option")
    if not have_logs:
        os.environ["DCORAL_OFFLINE"] = "1"  # so that no notebook waits for the network again
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # the kernel must be this environment's
    if data := os.environ.get("DCORAL_DATA"):  # the kernels run in another folder
        os.environ["DCORAL_DATA"] = str(output_folder(data))
    folder = output_folder(out or output_folder() / profile)
    given = {"profile": profile, "out": str(folder), "n_jobs": n_jobs, "scheduler": scheduler}
    for number in numbers or by_number:
        notebook = by_number[number]
        if publish:
            _publish(notebook, folder)
        else:
            known = papermill.inspect_notebook(str(notebook))
            parameters = {name: value for name, value in given.items() if value and name in known}
            # A notebook's links start from the folder that it runs in.
            _execute(notebook, folder, parameters, cwd=folder / "notebooks")
    print(f"Notebooks, figures and tables are in {folder}")


def _execute(notebook: Path, folder: Path, parameters: dict[str, Any], cwd: Path) -> Any:
    """Run a notebook, write it under `folder`, and return it."""
    print(f"{notebook.stem} ...", end=" ", file=sys.stderr, flush=True)
    began = time.monotonic()
    with atomic(folder / "notebooks" / notebook.name) as scratch:
        try:
            executed = papermill.execute_notebook(
                notebook,
                scratch,
                parameters,
                cwd=cwd,
                progress_bar=False,
                request_save_on_cell_execute=False,
                # The kernel logs its own shutdown as an error.
                extra_arguments=["--log-level=CRITICAL"],
            )
        except papermill.PapermillExecutionError as error:
            raise ValueError(
                f"{notebook.name}, cell {error.exec_count}: {error.ename}: {error.evalue}"
            ) from None
    print(f"{time.monotonic() - began:.0f} s", file=sys.stderr)
    return executed


def _publish(notebook: Path, folder: Path) -> None:
    """Run a notebook as it stands, and copy it, its figures and its runs into the checkout."""
    its_figures = f"{notebook.name[:2]}_*.png"
    for figure in (folder / "figures").glob(its_figures):  # perhaps from a reader's experiments
        figure.unlink()
    renewed = folder / QUICK.name
    write_text(renewed, QUICK.read_text())
    os.environ[RENEW] = str(renewed)
    executed = _execute(notebook, folder, {}, cwd=notebook.parent)
    write_text(notebook, _for_publishing(executed))
    write_text(QUICK, renewed.read_text())
    for figure in FIGURES.glob(its_figures):
        figure.unlink()
    for figure in (folder / "figures").glob(its_figures):
        with atomic(FIGURES / figure.name) as scratch:
            shutil.copyfile(figure, scratch)


def _for_publishing(notebook: Any) -> str:
    """Return a notebook's text without what differs from run to run: times, paths and progress."""
    notebook.metadata = {name: notebook.metadata[name] for name in ("kernelspec", "language_info")}
    for cell in notebook.cells:
        cell.metadata = {key: cell.metadata[key] for key in CELL_METADATA if cell.metadata.get(key)}
        if cell.cell_type == "code":
            cell.outputs = [one for one in cell.outputs if TRANSIENT not in one.get("metadata", {})]
            for output in cell.outputs:
                # Jupyter reads a figure's alt text from its output, and Sphinx from its cell.
                if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                    cell.metadata["mystnb"] = {"image": {"alt": alt}}
    return nbformat.writes(nbformat.from_dict(notebook)) + "\n"
