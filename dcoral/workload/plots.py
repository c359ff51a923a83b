"""Figures of a workload. No text from a log is ever drawn."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dcoral.common.style import (
    BLUE,
    CLASS_COLOURS,
    GREY,
    RED,
    date_ticks,
    duration_ticks,
    panels,
)
from dcoral.labels import CLASSES
from dcoral.workload import habits

# The classes, in plain words.
BANDS = ["ran over", "up to 15 min", "15-60 min", "1-3 h", "3-7 h", "over 7 h"]


def request_against_runtime(logs: Mapping[str, pd.DataFrame], least_width: float = 5.5) -> Figure:
    """Draw where jobs lie by requested time and runtime.

    Parameters
    ----------
    logs : mapping of str to DataFrame
        Tables of finished jobs, by the name to show.
    least_width : float
        The figure's smallest width, in inches.

    Returns
    -------
    Figure
        A heat map for each log, on logarithmic axes of time.
    """
    figure, axes = panels(
        len(logs), width=max(least_width, 3.4 * len(logs)), sharex=True, sharey=True
    )
    longest = 1.5 * max(
        3600, *(jobs[["requested", "runtime"]].max().max() for jobs in logs.values())
    )
    bins = np.geomspace(30, longest, 45), np.geomspace(1, longest, 55)
    for ax, (name, jobs) in zip(axes, logs.items()):
        counts = np.histogram2d(jobs["requested"].clip(30), jobs["runtime"].clip(1), bins)[0]
        mesh = ax.pcolormesh(*bins, counts.T / len(jobs), norm=LogNorm(1e-5, 0.05), cmap="crest")
        ax.plot([30, longest], [30, longest], color=RED, lw=1, label="runtime = request")
        ax.set(xscale="log", yscale="log", xlabel="requested", title=name)
    duration_ticks(axes[0].xaxis)
    duration_ticks(axes[0].yaxis)
    axes[0].set_ylabel("runtime")
    axes[0].legend(loc="upper left")
    figure.colorbar(mesh, ax=axes, label="share of jobs")
    return figure


def class_shares(logs: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw the share of jobs in each class of request minus runtime.

    Parameters
    ----------
    logs : mapping of str to DataFrame
        Tables of finished jobs, by the name to show.

    Returns
    -------
    Figure
        A stacked bar for each log.
    """
    figure, (ax,) = panels(height=1 + 0.45 * len(logs))
    shares = pd.DataFrame(
        {name: habits.class_counts(jobs) / len(jobs) for name, jobs in logs.items()}
    ).T
    shares.plot.barh(
        stacked=True, color=CLASS_COLOURS, width=0.75, ax=ax, xlim=(0, 1), xlabel="share of jobs"
    )
    for bars, ink in zip(ax.containers, "white black black white white white".split()):
        texts = [f"{share:.0%}" if share > 0.035 else "" for share in bars.datavalues]
        ax.bar_label(bars, texts, label_type="center", color=ink)
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(
        title="request minus runtime",
        ncols=len(CLASSES),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        frameon=False,
    )
    return figure


def class_bars(jobs: pd.DataFrame, width: float = 10) -> Figure:
    """A bar for each class's share of the jobs; `width` is in inches."""
    figure, (ax,) = panels(width=width)
    shares = habits.class_counts(jobs) / len(jobs)
    bars = ax.barh(BANDS, shares, color=CLASS_COLOURS)
    ax.bar_label(bars, list(shares.map(habits.percent)), padding=4)
    ax.set(xlim=(0, 1.3 * shares.max()), xlabel="share of jobs", ylabel="requested time left over")
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.invert_yaxis()
    return figure


def near_the_limit(logs: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw the jobs that end within three minutes of their time limit.

    Parameters
    ----------
    logs : mapping of str to DataFrame
        Tables of finished jobs, by the name to show.

    Returns
    -------
    Figure
        For each log, a histogram of runtime minus request, in steps of 10 s.
    """
    figure, axes = panels(len(logs), height=2.8, sharex=True, sharey=True)
    sides = [(-180, BLUE, "within the request"), (0, RED, '"under"')]
    for ax, (name, jobs) in zip(axes, logs.items()):
        # Less half a second, so that a job that ends exactly on time is within its request.
        over = jobs["runtime"] - jobs["requested"] - 0.5
        for first, colour, text in sides:
            counts, edges = np.histogram(over, bins=18, range=(first, first + 180))
            ax.bar(edges[:-1], counts / len(jobs), 10, align="edge", color=colour, label=text, lw=0)
        ax.set(title=name, xlabel="runtime minus request (s)")
    axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].set_ylabel("share of jobs")
    axes[0].legend(loc="upper left")
    return figure


def weekly_drift(jobs: pd.DataFrame, width: float = 10) -> Figure:
    """Each week's shares of the classes, above its number of jobs; `width` is in inches."""
    figure, (top, bottom) = panels(
        rows=2, width=width, height=1.9, sharex=True, height_ratios=[2.5, 1]
    )
    shares = habits.weekly_shares(jobs)
    below = 0
    for (_, share), band, colour in zip(shares.items(), BANDS, CLASS_COLOURS):
        top.bar(share.index, share, 7, below, align="edge", color=colour, label=band, lw=0)
        below += share
    top.set(ylabel="share of jobs", ylim=(0, 1))
    top.yaxis.set_major_formatter(PercentFormatter(1))
    columns = len(CLASSES) if width > 7 else 3
    figure.legend(
        title="requested time left over", ncols=columns, loc="outside upper center", frameon=False
    )
    counts = habits.weeks(jobs).value_counts()
    bottom.bar(counts.index, counts, 7, align="edge", color=GREY, lw=0)
    bottom.set(ylabel="jobs a week")
    date_ticks(bottom, width)
    return figure
