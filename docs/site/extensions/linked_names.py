"""Link inline code that names one public object to its entry in the API reference."""

import inspect
from collections import defaultdict
from functools import cache
from importlib import import_module
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from dcoral.cli import COMMANDS
from dcoral.logs.table import COLUMNS
from dcoral.study.catalogue import STUDIES

API = Path(__file__).parents[2] / "api"
UNLINKED = (nodes.reference, nodes.title, addnodes.pending_xref, addnodes.desc_signature)


@cache
def full_names() -> dict[str, str]:
    """Map `grid`, `study.grid` and `dcoral.study.grid` to the last, and so for every public name.

    A word that is also a command, study, job's column or parameter may mean that, and is left out.
    """
    meanings = defaultdict(set)
    taken = {*COMMANDS, *STUDIES, *COLUMNS}
    for page in API.glob("dcoral*.rst"):
        module = import_module(page.stem)
        for name in module.__all__:
            full = f"{page.stem}.{name}"
            for spelling in name, full.removeprefix("dcoral."), full:
                meanings[spelling].add(full)
            if inspect.isfunction(value := getattr(module, name)):
                taken.update(inspect.signature(value).parameters)
    return {
        spelling: found.pop()
        for spelling, found in meanings.items()
        if len(found) == 1 and spelling not in taken
    }


def full_name(name: str) -> str | None:
    """Return that of a public name, or of a member of one, such as `Experiment.run`."""
    owner, _, member = name.rpartition(".")
    if owner in full_names():
        return f"{full_names()[owner]}.{member}"
    return full_names().get(name)


def ancestors(node: nodes.Node) -> list[nodes.Element]:
    return [node.parent, *ancestors(node.parent)] if node.parent else []


def parameters_around(node: nodes.Node) -> set[str]:
    """Return the parameters of the function, or method and class, whose docstring holds a node."""
    entries = [parent for parent in ancestors(node) if isinstance(parent, addnodes.desc)]
    signatures = [entry.next_node(addnodes.desc_signature) for entry in entries]
    return {
        parameter.astext().lstrip("*").partition("=")[0]
        for signature in signatures
        for parameter in signature.findall(addnodes.desc_parameter)
    }


def link_docstrings(app: Sphinx, page: nodes.document) -> None:
    """Sphinx looks for a name in the docstring's own namespace only, and knows no parameters."""
    for link in list(page.findall(addnodes.pending_xref)):
        if link.get("refdomain") != "py":
            continue
        name = link["reftarget"]
        if name in parameters_around(link):
            link.replace_self(link.children)
        else:
            link["reftarget"] = full_name(name) or name


def link_prose(app: Sphinx, page: nodes.document) -> None:
    if app.env.docname.startswith("docs/api/"):
        return
    for code in list(page.findall(nodes.literal)):
        target = full_name(code.astext().partition("(")[0])  # a call links to what it calls
        if target and not any(isinstance(parent, UNLINKED) for parent in ancestors(code)):
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=target)
            code.parent.replace(code, link)
            link.append(code)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", link_docstrings)
    app.connect("doctree-read", link_prose)
