import io

import matplotlib
import pytest

from dcoral.common.style import panels, save_figure

NAME = r"$\frac{a$"


def drawn_texts(figure):
    """SVG keeps a plain text whole, and sets mathtext sign by sign."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    return [part.rpartition(">")[2] for part in svg.getvalue().split("</text>")[:-1]]


def test_no_label_is_read_as_mathtext(tmp_path):
    figure, (ax,) = panels()
    ax.barh([NAME, "$5 to $6"], [1, 2], label=NAME)
    ax.set(title=NAME, xlabel=NAME)
    ax.annotate(NAME, (1, 0))
    figure.legend()
    save_figure(figure, tmp_path / "figure")
    texts = drawn_texts(figure)
    assert texts.count(NAME) == 5 and "$5 to $6" in texts
    assert matplotlib.rcParams["text.parse_math"]  # a reader's own figures keep it


@pytest.mark.parametrize(("scale", "top"), [("log", 1e6), ("log", 3), ("symlog", 1e6)])
def test_powers_of_ten_are_still_typeset(scale, top):
    figure, axes = panels(2, sharey=True)
    axes[1].plot([1, top])
    axes[0].set(yscale=scale, ylabel=NAME)
    texts = drawn_texts(figure)
    assert any("mathdefault" in tick.get_text() for tick in axes[0].get_yticklabels(which="both"))
    assert NAME in texts and not any("mathdefault" in text for text in texts)
