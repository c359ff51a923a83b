"""The public namespaces: all that the notebooks and docs use, documented and typed."""

import ast
import inspect
import re
from importlib import import_module

import nbformat
import pytest
from pages import PAGES
from reader import BLOCK

from dcoral.common.files import PROJECT

NAMESPACES = sorted(path.stem for path in PROJECT.glob("docs/api/dcoral*.rst"))
PUBLIC = {f"{space}.{name}" for space in NAMESPACES for name in import_module(space).__all__}


def code_in(path):
    """A notebook's cells, and the Python blocks in its prose or in a page."""
    cells = nbformat.read(path, 4).cells if path.suffix == ".ipynb" else []
    prose = "\n".join(cell.source for cell in cells) or path.read_text()
    blocks = [code for _, language, code in BLOCK.findall(prose) if language == "python"]
    return "\n".join([*(cell.source for cell in cells if cell.cell_type == "code"), *blocks])


def private_names(code):
    """What the code takes from the package that is not public."""
    nodes = list(ast.walk(ast.parse(code)))
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {one.asname or one.name: one.name for one in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {one.asname or one.name: f"{node.module}.{one.name}" for one in node.names}
    used = set(imported.values())
    for node in nodes:
        if isinstance(node, ast.Attribute):
            owner = imported.get(ast.unparse(node.value), ast.unparse(node.value))
            if owner in NAMESPACES:
                used.add(f"{owner}.{node.attr}")
    return {name for name in used if name.split(".")[0] == "dcoral"} - PUBLIC - set(NAMESPACES)


def test_there_are_at_most_eight():
    assert "dcoral" in NAMESPACES and len(NAMESPACES) <= 8


@pytest.mark.parametrize(
    "path", [*PAGES, *sorted(PROJECT.glob("notebooks/*.ipynb"))], ids=lambda path: path.name
)
def test_notebooks_and_pages_use_public_names_alone(path):
    assert private_names(code_in(path)) == set()


@pytest.mark.parametrize(
    "code",
    [
        "from dcoral.study.engine.grid import grid",
        "from dcoral.study import paper",
        "from dcoral import study\nstudy.paper.table1",
        "import dcoral\ndcoral.logs.table",
        "import dcoral\ndcoral.study.engine",
    ],
)
def test_a_private_name_is_caught(code):
    assert private_names(code)


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_a_public_name_documents_its_parameters_and_result(name):
    space, _, own_name = name.rpartition(".")
    value = getattr(import_module(space), own_name)
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        assert not inspect.ismodule(value) or callable(value), "a module hides it"
        return
    text = inspect.getdoc(value)
    assert text
    if inspect.isclass(value) and issubclass(value, Exception):
        return
    signature = inspect.signature(value)
    section = text.partition("Parameters\n----------\n")[2]
    headings = re.findall(r"^([\w*\\, ]+?)(?: :.*)?$", section, re.MULTILINE)
    assert set(signature.parameters) <= set(re.findall(r"\w+", " ".join(headings)))
    if inspect.isfunction(value) and signature.return_annotation is not None:
        assert re.search(r"^(Returns|Yields)\n-+$", text, re.MULTILINE)
