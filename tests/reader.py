"""Do what a reader does with a notebook or a page, in this process and on synthetic sites."""

import ast
import re
import shlex
import warnings
from contextlib import chdir
from itertools import takewhile
from pathlib import Path
from unittest import mock

import nbformat
import pandas as pd
import writers
from papermill.cli import _resolve_type
from papermill.parameterize import parameterize_notebook

from dcoral import cli
from dcoral.common.files import PROJECT

BLOCK = re.compile(r"(<!-- not run: [^>]+ -->\n)?```(sh|python)\n(.*?)```", re.DOTALL)
SMOKE = {"quick": "smoke", "CTC": "synthetic-A", "KTH": "synthetic-B", "10_000": "400"}
SMOKE |= dict.fromkeys(["Curie", "Leuven", "Theta", "SDSC-SP2", "SDSC"], "synthetic-C")


def snippets(text):
    """The blocks that are meant to run, as (language, code), on synthetic logs for real ones."""
    names = re.compile(rf"\b({'|'.join(SMOKE)})\b")
    found = [(language, code) for skipped, language, code in BLOCK.findall(text) if not skipped]
    return [(language, names.sub(lambda name: SMOKE[name[0]], code)) for language, code in found]


def write_logs(jobs):
    """The files that the docs speak of, in the current folder."""
    writers.write_sacct(jobs, "jobs.txt", at=jobs["submit"][1300])
    writers.write_pbs(jobs, "accounting")
    Path("config.txt").write_text("PriorityWeightAge = 100000\nPriorityWeightFairShare = 100000\n")
    sent = pd.to_datetime(jobs["submit"], unit="s").dt.strftime("%d/%m/%Y %H:%M:%S")
    jobs[["runtime", "procs"]].assign(
        login=jobs["user"], limit=jobs["requested"] / 60, sent=sent
    ).to_csv("jobs.csv")


def run_snippet(language, code, namespace):
    if language == "python":
        exec(code, namespace)
        return
    for line in code.replace("\\\n", "").splitlines():
        if words := shlex.split(line, comments=True):
            run_command(*words)


def run_command(program, *arguments):
    """No other program is started. `steer` is only parsed, since it would talk to a scheduler."""
    assert program in ("dcoral", "papermill"), (
        f"put <!-- not run: why --> above the block that runs {program}"
    )
    if program == "papermill":
        notebook, _, *options = arguments
        assert set(options[::3]) <= {"-p"}
        parameters = dict(zip(options[1::3], map(_resolve_type, options[2::3])))
        run_notebook(PROJECT / notebook, Path.cwd(), **parameters | {"profile": "smoke"})
    elif "steer" in arguments:
        cli._parser().parse_args(arguments)
    else:
        assert cli.main(arguments) == 0, arguments


def run_notebook(path, folder, then=(), until="no such heading", **parameters):
    """Run the cells with papermill's parameters, and `then` further ones.

    Returns their names, with all that they displayed as `Displayed`.
    """
    notebook = nbformat.read(path, 4)
    notebook.metadata.papermill = {}
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    cells = parameterize_notebook(notebook, {"profile": "smoke", "out": "out"} | parameters).cells
    cells = takewhile(lambda cell: until not in cell.source, cells)
    shown = []
    namespace = {
        "In": [""],
        "Displayed": shown,
        "display": lambda *values, **_: shown.extend(values),
        "__name__": "__main__",
    }
    with (
        chdir(folder),
        warnings.catch_warnings(),
        mock.patch("dcoral.study.display.notebook.display", namespace["display"]),
    ):
        for source in *(cell.source for cell in cells if cell.cell_type == "code"), *then:
            run_cell(source, namespace)
    return namespace


def run_cell(source, namespace):
    namespace["In"].append(source)
    tree = ast.parse(source)
    last = (
        tree.body.pop().value
        if isinstance(tree.body[-1], ast.Expr)
        else ast.parse("None").body[0].value
    )
    exec(compile(tree, "<cell>", "exec"), namespace)
    namespace["Displayed"].append(eval(compile(ast.Expression(last), "<cell>", "eval"), namespace))
