"""Settings for `make docs`. The source folder is the project's, so links work on GitHub too."""

from pathlib import Path

from sphinx.application import Sphinx

from dcoral import __version__

project = html_title = "dcoral"
release = __version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = [
    "README.md",
    "data/README.md",
    "docs/*.md",
    "docs/api/*.rst",
    "notebooks/*.ipynb",
]
exclude_patterns = [".*", "output", "tests"]  # not even searched

nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
# scikit-learn adds these methods to every estimator, with links to its own manual.
added = ", ".join(f"set_{method}_request" for method in ("fit", "predict", "score", "transform"))
autodoc_default_options = {"members": True, "exclude-members": added}
autodoc_typehints = "none"  # the docstrings give the types, with their units
napoleon_use_rtype = False
napoleon_use_ivar = True

html_theme = "furo"
html_show_copyright = False
html_static_path = ["site/static"]
html_css_files = ["tables.css"]
html_extra_path = ["site/index.html"]


def add_contents(app: Sphinx, name: str, source: list[str]) -> None:
    """The README is the front page. Its sidebar is kept apart, since GitHub would show the code."""
    if name == root_doc:
        source[0] += (Path(app.confdir) / "site" / "contents.md").read_text()


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
