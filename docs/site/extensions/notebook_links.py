"""Offer each notebook for download, and lead notebook 08's link to the shipped report."""

from base64 import b64encode
from fnmatch import fnmatch

from docutils import nodes
from sphinx.application import Sphinx


def offer_download(app: Sphinx, page: nodes.document) -> None:
    """The link holds the file, since Chromium shows one that is on the disk, and won't save it."""
    path = app.env.doc2path(app.env.docname)
    if path.suffix == ".ipynb":
        address = f"data:application/x-ipynb+json;base64,{b64encode(path.read_bytes()).decode()}"
        link = f'<p><a download="{path.name}" href="{address}">Download this notebook</a></p>'
        title = page.next_node(nodes.title)
        title.parent.insert(title.parent.index(title) + 1, nodes.raw("", link, format="html"))


def open_shipped_report(app: Sphinx, page: nodes.document) -> None:
    """The notebook links to the report that it wrote, under output/, which the site lacks."""
    if app.env.docname.startswith("notebooks/08"):
        for link in page.findall(nodes.reference):
            if fnmatch(link.get("refuri", ""), "../output/*.html"):
                link["refuri"] = "../report.html"


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", offer_download)
    app.connect("doctree-read", open_shipped_report)
