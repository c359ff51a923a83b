"""Run the notebooks as they stand, and copy them, their figures and runs into the checkout."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd

from dcoral.common.files import IN_CHECKOUT, PROJECT, atomic, write_text
from dcoral.logs.sources.download import fetch
from dcoral.study.display.check import QUICK, RENEW, load
from dcoral.study.display.notebook import drop_transient
from dcoral.study.engine.records import LABELS
from dcoral.study.reproduce import check_numbers, figures_of, run_notebooks

CELL_METADATA = ("tags", "jupyter")  # the second folds the cells that exist for CI
LOGS = ("CTC", "KTH", "SDSC", "SDSC-SP2", "Leuven")


def publish_notebooks(numbers: Sequence[str] = ()) -> None:
    check_numbers(numbers)
    if not IN_CHECKOUT:
        raise ValueError("--publish needs a checkout")
    for name in LOGS:
        fetch(name)
    folder = PROJECT / "output" / "quick"
    with tempfile.TemporaryDirectory() as renewed:
        errors = run_notebooks(numbers, folder, {}, PROJECT / "notebooks", {RENEW: renewed})
        if any(errors.values()):
            raise ValueError(f"a notebook failed, so nothing is published; see {folder}/notebooks")
        stored = [*([QUICK] if numbers else []), *Path(renewed).iterdir()]
        runs = pd.concat(map(load, stored)).drop_duplicates(LABELS, keep="last")
    write_text(QUICK, runs.sort_values(LABELS).to_csv(index=False))
    if any(name.startswith("08") for name in errors):  # the docs link to its page
        write_text(PROJECT / "docs/site/report.html", (folder / "report.html").read_text("utf-8"))
    for name in errors:
        text = _for_publishing(nbformat.read(folder / "notebooks" / name, 4))
        write_text(PROJECT / "notebooks" / name, text)
        for old in PROJECT.glob(f"figures/{name[:2]}_*"):
            old.unlink()
        for figure in figures_of(PROJECT / "notebooks" / name):
            with atomic(PROJECT / "figures" / f"{figure}.png") as scratch:
                shutil.copyfile(folder / "figures" / f"{figure}.png", scratch)


def _for_publishing(notebook: Any) -> str:
    """Return a notebook's text without what differs from run to run: times, paths and progress."""
    notebook.metadata = {name: notebook.metadata[name] for name in ("kernelspec", "language_info")}
    drop_transient(notebook)
    for cell in notebook.cells:
        cell.metadata = {key: cell.metadata[key] for key in CELL_METADATA if cell.metadata.get(key)}
        for output in cell.get("outputs", []):
            # Jupyter reads a figure's alt text from its output, and Sphinx from its cell.
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell.metadata["mystnb"] = {"image": {"alt": alt}}
    return nbformat.writes(nbformat.from_dict(notebook)) + "\n"
