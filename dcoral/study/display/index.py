"""One page of a run's results, made of the executed notebooks' cells that are tagged for it."""

import html
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template

import nbformat
from nbconvert import HTMLExporter

from dcoral import __version__
from dcoral.common.files import write_text
from dcoral.logs.sources.synthetic import SITES
from dcoral.study.display.notebook import drop_transient
from dcoral.study.engine.experiment import Experiment

TAG = "index"
PAGE = Path(__file__).with_suffix(".html")


def write_index(folder: Path, errors: Mapping[str, str], experiment: Experiment) -> Path:
    """Write index.html for the notebooks that were run, given each one's error or ""."""
    cells = []
    links = []
    for name, error in errors.items():
        notebook = nbformat.read(folder / "notebooks" / name, 4)
        drop_transient(notebook)
        cells += [cell for cell in notebook.cells if TAG in cell.metadata.tags and not error]
        # The page is for sending on, so a folder's name is no part of it.
        reason = html.escape(re.sub(r"\S*[/\\](?=\S)", "", error.partition(": ")[2]))
        note = f" <b>stopped:</b> {reason}" if error else ""
        links.append(f'<li><a href="notebooks/{name}">{name}</a>{note}</li>')
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input=True,
        exclude_output_prompt=True,
        exclude_input_prompt=True,
        exclude_anchor_links=True,
    )
    results, _ = exporter.from_notebook_node(nbformat.v4.new_notebook(cells=cells))
    cautions = []
    if experiment.logs.stood_in:
        cautions.append("The sites named synthetic-… are invented.")
    elif any(name in results for name in SITES):  # for Table 2's log alone
        cautions.append("A site named synthetic-… is invented; that chapter wrote to synthetic/.")
    if experiment.profile.name == "smoke":
        cautions.append("This profile hardly trains, so the models' figures mean nothing.")
    page = Template(PAGE.read_text("utf-8"))
    write_text(
        folder / "index.html",
        page.substitute(
            run=html.escape(repr(experiment)),
            cautions=" ".join(cautions),
            results=results,
            links="\n".join(links),
            version=__version__,
        ),
    )
    return folder / "index.html"
