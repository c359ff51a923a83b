"""The one look of every figure: colour-blind-safe, with times written as people say them."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.text import Text
from matplotlib.ticker import NullLocator

from dcoral.common.files import atomic

BLUE, ORANGE, GREEN, RED = sns.color_palette("colorblind", 4)
GREY = (0.45, 0.45, 0.45)
CLASS_COLOURS = [RED, *sns.color_palette("crest", 5)]  # "under" stands apart; the rest are in order
SHARP = 170  # dots per inch: two for each pixel that a notebook gives a figure
_DURATIONS = {
    1: "1 s",
    60: "1 min",
    900: "15 min",
    3600: "1 h",
    25_200: "7 h",
    86_400: "1 d",
    604_800: "7 d",
}


class Figure(matplotlib.figure.Figure):
    """A figure in which no label is read as mathtext, whatever dollar signs a name holds."""

    def draw(self, renderer: Any) -> None:
        for text in self.findobj(Text):
            text.set_parse_math(False)
        for axis in self.findobj(Axis):
            if axis.get_scale() != "linear":  # matplotlib writes its powers of ten as mathtext
                for tick in axis.get_ticklabels(which="both"):
                    tick.set_parse_math(True)
        super().draw(renderer)


def panels(
    columns: int = 1, rows: int = 1, width: float = 10, height: float = 3.3, **shared: Any
) -> tuple[Figure, Any]:
    """A figure and its axes as a flat array. `height` is per row."""
    sns.set_theme(
        "notebook",
        "whitegrid",
        "colorblind",
        font="DejaVu Sans",
        font_scale=0.85,
        rc={"grid.color": "0.92"},
    )
    figure = Figure((width, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared).ravel()


def duration_ticks(axis: Axis, skip: Sequence[int] = (900, 25_200)) -> None:
    """Label a logarithmic axis of seconds."""
    low, high = axis.get_view_interval()
    ticks = {
        seconds: text
        for seconds, text in _DURATIONS.items()
        if low <= seconds <= high and seconds not in skip
    }
    axis.set_ticks(list(ticks), list(ticks.values()))
    axis.set_minor_locator(NullLocator())


def date_ticks(ax: Axes, width: float) -> None:
    """Label the x axis with as many dates as fit a figure `width` inches wide."""
    locator = AutoDateLocator(minticks=3, maxticks=round(1.6 * width))
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def error_bars(middle: Any, low: Any, high: Any) -> np.ndarray:
    """Lengths for matplotlib. A skewed bootstrap interval can miss its own estimate by a hair."""
    return np.maximum([np.subtract(middle, low), np.subtract(high, middle)], 0)


def png(figure: matplotlib.figure.Figure, dpi: int = 100) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, metadata={"Software": None})
    return buffer.getvalue()


def save_figure(figure: matplotlib.figure.Figure, stem: str | Path) -> bytes:
    """Write STEM.png and STEM.pdf, and return the PNG."""
    image = png(figure, SHARP)
    with atomic(f"{stem}.png") as scratch:
        scratch.write_bytes(image)
    figure.set_layout_engine("none")  # it is laid out already, which is half of the work
    with atomic(f"{stem}.pdf") as scratch:
        figure.savefig(scratch, dpi=SHARP, metadata={"CreationDate": None})
    return image
