"""Run the notebooks through papermill, and publish the result."""

import os
import shutil
import sys
import time
from pathlib import Path

import nbformat
import papermill

from dcoral.common.files import IN_CHECKOUT, PROJECT, atomic, output_folder, write_text
from dcoral.logs.sources.download import PUBLIC_LOGS, can_fetch
from dcoral.study import reference
from dcoral.study.notebook import PASSING

NOTEBOOKS = sorted((PROJECT / "notebooks").glob("[0-9]*.ipynb"))
QUICK_LOGS = ("CTC", "KTH", "SDSC", "SDSC-SP2", "Leuven")


def run_notebooks(
    profile: str,
    out: Path | None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    publish: bool = False,
) -> None:
    if publish and not (IN_CHECKOUT and profile == "quick" and out is n_jobs is scheduler is None):
        raise ValueError(
            "--publish needs a checkout, and takes no other option: it runs the notebooks as they stand"
        )
    if profile != "smoke" and not all(
        map(can_fetch, QUICK_LOGS if profile == "quick" else PUBLIC_LOGS)
    ):
        if publish:
            raise ValueError("--publish needs the real logs")
        os.environ["DCORAL_OFFLINE"] = "1"  # so that no notebook waits for the network again
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # the kernel must be this environment's
    if data := os.environ.get("DCORAL_DATA"):  # the kernels run in another folder
        os.environ["DCORAL_DATA"] = str(output_folder(data))
    folder = output_folder(out) if out else output_folder() / profile
    given = {"profile": profile, "out": str(folder), "n_jobs": n_jobs, "scheduler": scheduler}
    if publish:
        os.environ[reference.RENEW] = str(folder / reference.QUICK.name)
        (folder / reference.QUICK.name).unlink(missing_ok=True)
        shutil.rmtree(
            folder / "figures", ignore_errors=True
        )  # so that none is left from a reader's experiments
    for notebook in NOTEBOOKS:
        print(f"{notebook.stem} ...", end=" ", file=sys.stderr, flush=True)
        began, known = time.monotonic(), papermill.inspect_notebook(str(notebook))
        parameters = (
            {}
            if publish
            else {name: value for name, value in given.items() if value and name in known}
        )
        with atomic(folder / "notebooks" / notebook.name) as scratch:
            try:
                papermill.execute_notebook(
                    notebook,
                    scratch,
                    parameters,
                    cwd=notebook.parent
                    if publish
                    else scratch.parent,  # links start from where it will lie
                    progress_bar=False,
                    request_save_on_cell_execute=False,
                    extra_arguments=[
                        "--log-level=CRITICAL"
                    ],  # the kernel logs its own shutdown as an error
                )
            except papermill.PapermillExecutionError as error:
                raise ValueError(
                    f"{notebook.name}, cell {error.exec_count}: {error.ename}: {error.evalue}"
                ) from None
        print(f"{time.monotonic() - began:.0f} s", file=sys.stderr)
    if publish:
        _publish(folder)
    print(f"Notebooks, figures and tables are in {folder}")


def _publish(folder: Path) -> None:
    """Copy the run into the checkout, without what differs from run to run: timings, paths and progress bars."""
    for path in NOTEBOOKS:
        notebook = nbformat.read(folder / "notebooks" / path.name, 4)
        notebook.metadata = {
            name: notebook.metadata[name] for name in ("kernelspec", "language_info")
        }
        for cell in notebook.cells:
            cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
            if cell.cell_type == "code":
                cell.outputs = [
                    output for output in cell.outputs if PASSING not in output.get("metadata", {})
                ]
        write_text(path, nbformat.writes(nbformat.from_dict(notebook)) + "\n")
    write_text(reference.QUICK, (folder / reference.QUICK.name).read_text())
    for figure in (PROJECT / "figures").glob("*.png"):
        if not (folder / "figures" / figure.name).exists():
            figure.unlink()
    for figure in (folder / "figures").glob("[!.]*.png"):
        with atomic(PROJECT / "figures" / figure.name) as scratch:
            shutil.copyfile(figure, scratch)
