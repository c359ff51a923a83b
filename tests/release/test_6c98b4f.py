"""The names and calls that release 6c98b4f documented work. Its own are in 6c98b4f/."""

import inspect
import json
from pathlib import Path
from pkgutil import resolve_name

import pytest
from reader import run_notebook, run_snippet, snippets

from dcoral.cli import main

RELEASE = Path(__file__).parent / "6c98b4f"
INTERFACE = json.loads((RELEASE / "interface.json").read_text())


def test_its_names_take_the_arguments_that_they_took():
    """A star marks a parameter that could only be given by name."""
    for name, parameters in INTERFACE["names"].items():
        value = resolve_name(name)
        if released := parameters.split():
            today = list(inspect.signature(value).parameters)
            by_position = [one for one in released if not one.startswith("*")]
            assert today[: len(by_position)] == by_position, name
            assert {one.lstrip("*") for one in released} <= set(today), name


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_its_commands_take_the_flags_that_they_took(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    offered = capsys.readouterr().out.replace(",", " ").split()
    assert set(INTERFACE["flags"][command].split()) <= set(offered)


@pytest.mark.parametrize("path", sorted(RELEASE.glob("notebooks/*")), ids=lambda path: path.stem)
def test_its_notebooks_run(path, smoke_folder, few_repeats):
    for figure in smoke_folder.glob(f"out/figures/{path.name[:2]}_*"):
        figure.unlink()
    run_notebook(path, smoke_folder)
    assert list(smoke_folder.glob(f"out/figures/{path.name[:2]}_*.png"))


def test_its_docs_run(desk):
    namespace = {}
    for language, code in snippets((RELEASE / "snippets.md").read_text()):
        run_snippet(language, code, namespace)
    written = {path.name for path in desk.iterdir()}
    assert {"report.html", "mine.csv", "site.safetensors", "recent.csv"} <= written
