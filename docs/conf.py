"""Settings for `make docs`. The source folder is the project's, so links work on GitHub too."""

import sys
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx

from dcoral import __version__

sys.path.append(str(Path(__file__).parent / "site" / "extensions"))

project = html_title = "dcoral"
release = __version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
extensions += ["linked_names", "mathml", "notebook_links", "text_columns"]  # our own

root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "data/README.md",
    "docs/*.md",
    "docs/api/*.rst",
    "notebooks/*.ipynb",
]
exclude_patterns = [".*", "output", "tests"]  # not even searched

nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes = False  # they would give --apply an en dash
default_role = "py:obj"
# scikit-learn adds these methods to every estimator, with links to its own manual.
added = ", ".join(f"set_{method}_request" for method in ("fit", "predict", "score", "transform"))
autodoc_default_options = {"members": True, "exclude-members": added}
autodoc_typehints = "none"  # the docstrings give the types, with their units
napoleon_use_rtype = False
napoleon_use_ivar = True

html_theme = "furo"
html_show_copyright = False
html_static_path = ["site/static"]
html_css_files = ["site.css"]
html_extra_path = ["site/index.html", "site/report.html"]
html_math_renderer = "mathml"
templates_path = ["site/templates"]
copybutton_exclude = ".linenos, .gp, .go"  # an example's prompts and output
copybutton_selector = "div.highlight pre:not(.cell_output pre)"


def add_contents(app: Sphinx, name: str, source: list[str]) -> None:
    """The README is the front page. Its sidebar is kept apart, since GitHub would show the code."""
    if name == root_doc:
        source[0] += (Path(app.confdir) / "site" / "contents.md").read_text()


def set_dashes(app: Sphinx, page: nodes.document) -> None:
    """Sphinx writes " -- " after a parameter, and counts on smartquotes to make a dash of it."""
    for text in list(page.findall(nodes.Text)):
        if text == " -- ":
            text.parent.replace(text, nodes.Text(" \N{EN DASH} "))


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", set_dashes)
    app.connect("source-read", add_contents)
