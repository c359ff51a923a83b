"""The report's figures of replays and predictions. Each `width` is in inches."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dcoral.common.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    date_ticks,
    duration_ticks,
    error_bars,
    panels,
)
from dcoral.common.units import MINUTE
from dcoral.features.rules import RULES
from dcoral.logs.table import capped_runtime
from dcoral.scheduler.comparison import BOUND
from dcoral.site.tables import PLAIN_NAMES, PLAIN_POLICIES
from dcoral.workload import habits


def weeks(weekly: pd.DataFrame, width: float) -> Figure:
    """A line for each column of `weekly_waits`, on a log scale so that no week hides the rest."""
    figure, (ax,) = panels(width=width, height=3.2)
    for name, colour in zip(weekly, ("black", BLUE, ORANGE)):
        ax.plot(weekly[name].clip(lower=MINUTE), ".-", color=colour, lw=1, ms=3, label=name)
    ax.set(ylabel="the week's average wait", yscale="log", ylim=(0.8 * MINUTE, None))
    duration_ticks(ax.yaxis, skip=())
    date_ticks(ax, width)
    figure.legend(loc="outside upper center", ncols=3 if width > 7 else 1, frameon=False)
    return figure


def slowdowns(policies: pd.DataFrame, width: float) -> Figure:
    """Each policy's slowdown over the first one's, with its interval."""
    figure, (ax,) = panels(width=width, height=0.8 + 0.33 * len(policies))
    colours = [GREY if needs == BOUND else GREEN for needs in policies["needs"]]
    _bars(ax, policies.rename(PLAIN_POLICIES), "ratio", colours)
    ax.axvline(1, color="black", lw=0.8)
    figure.supxlabel("slowdown, against no change (lower is better)", size="medium")
    return figure


def accuracy_bars(accuracy: pd.DataFrame, width: float) -> Figure:
    """Each predictor's accuracy, with its interval if it has one."""
    figure, (ax,) = panels(width=width, height=2.7)
    colours = [GREY if name in RULES else BLUE for name in accuracy.index]
    bars = _bars(ax, accuracy.rename(PLAIN_NAMES), "accuracy", colours)
    ax.bar_label(bars, fmt="{:.1%}", padding=4)
    ax.set(xlim=(0, 1.3), xticks=[0, 0.5, 1])
    figure.supxlabel("jobs put in the right band (grey: simple rules)", size="medium")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _bars(ax: Axes, table: pd.DataFrame, name: str, colours: list) -> BarContainer:
    spread = error_bars(table[name], table[f"{name}_ci_low"], table[f"{name}_ci_high"])
    ax.invert_yaxis()
    return ax.barh(table.index, table[name], xerr=spread, color=colours)


def coverage_over_time(jobs: pd.DataFrame, predictions: pd.DataFrame, width: float) -> Figure:
    """The share of each week's jobs that ended within their soft walltime."""
    figure, (ax,) = panels(width=width, height=2.7)
    covered = predictions.loc[jobs.index, "soft_walltime"] >= capped_runtime(jobs)
    weekly = covered.groupby(habits.weeks(jobs).to_numpy()).mean()
    ax.plot(weekly, ".-", color=BLUE, label="each week")
    ax.axhline(0.9, color=ORANGE, ls="--", label="the aim")
    ax.set(ylabel="within the soft walltime", ylim=(min(0.7, weekly.min() - 0.02), 1.01))
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    date_ticks(ax, width)
    ax.legend(loc="lower right", ncols=2)
    return figure
