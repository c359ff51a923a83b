"""Figures of predictions at a site."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dcoral.common.style import BLUE, GREY, ORANGE, date_ticks, error_bars, panels
from dcoral.features.rules import RULES
from dcoral.logs.table import aligned, capped_runtime
from dcoral.site.tables import PLAIN_NAMES
from dcoral.workload import habits


def accuracy_bars(accuracy: pd.DataFrame, width: float = 10) -> Figure:
    """Each predictor's accuracy, with its interval."""
    figure, (ax,) = panels(width=width, height=2.7)
    colours = [GREY if name in RULES else BLUE for name in accuracy.index]
    spread = error_bars(accuracy["accuracy"], accuracy["low"], accuracy["high"])
    bars = ax.barh(
        accuracy.rename(index=PLAIN_NAMES).index, accuracy["accuracy"], xerr=spread, color=colours
    )
    ax.bar_label(bars, fmt="{:.1%}", padding=4)
    ax.set(xlim=(0, 1.3), xticks=[0, 0.5, 1])
    figure.supxlabel("jobs put in the right band (grey: simple rules)", size="medium")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.invert_yaxis()
    return figure


def coverage_over_time(
    jobs: pd.DataFrame, soft: pd.Series, coverage: float = 0.9, width: float = 10
) -> Figure:
    """The share of each week's jobs that ended within their soft walltime."""
    figure, (ax,) = panels(width=width, height=2.7)
    covered = pd.Series(capped_runtime(jobs) <= np.asarray(aligned(soft, jobs, "soft")))
    weekly = covered.groupby(habits.weeks(jobs)).mean()
    sns.lineplot(weekly, marker="o", ms=3, color=BLUE, label="each week", ax=ax)
    ax.axhline(coverage, color=ORANGE, ls="--", label="the aim")
    ax.set(xlabel="", ylabel="within the soft walltime", ylim=(min(0.7, weekly.min() - 0.02), 1.01))
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    date_ticks(ax, width)
    ax.legend(loc="lower right", ncols=2)
    return figure
