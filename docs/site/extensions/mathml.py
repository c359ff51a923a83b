"""Write equations as MathML, which a browser shows with no script and no internet."""

import re

import pypandoc
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

TAG = re.compile(r"\\tag\{(\w+)\}")  # an equation's number, which pandoc does not show


def mathml(markdown: str) -> str:
    options = ["--mathml", "--fail-if-warnings"]  # or TeX that pandoc cannot read would stay raw
    paragraph = pypandoc.convert_text(markdown, "html", "markdown", options, verify_format=False)
    return paragraph.strip().removeprefix("<p>").removesuffix("</p>")


def write_inline(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(mathml(f"${node.astext().strip()}$"))
    raise nodes.SkipNode


def write_block(writer: HTML5Translator, node: nodes.math_block) -> None:
    equation = mathml(f"$${TAG.sub('', node.astext()).strip()}$$")
    tag = TAG.search(node.astext())
    number = f"<span>({tag[1]})</span>" if tag else ""
    writer.body.append(f'<div class="equation">{equation}{number}</div>')
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_inline, None), (write_block, None))
