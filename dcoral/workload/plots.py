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

BANDS = [
    "ran over",
    "up to 15 min",
    "15-60 min",
    "1-3 h",
    "3-7 h",
    "over 7 h",
]  # the classes, in plain words


def request_against_runtime(logs: Mapping[str, pd.DataFrame], least_width: float = 5.5) -> Figure:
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
    figure, (ax,) = panels(height=1 + 0.45 * len(logs))
    shares = pd.DataFrame(
        {name: habits.class_counts(jobs) / len(jobs) for name, jobs in logs.items()}
    ).T
    shares.plot.barh(
        stacked=True, color=CLASS_COLOURS, width=0.75, ax=ax, xlim=(0, 1), xlabel="share of jobs"
    )
    for index, bars in enumerate(ax.containers):
        texts = [f"{bar.get_width():.0%}" if bar.get_width() > 0.035 else "" for bar in bars]
        ax.bar_label(
            bars, texts, label_type="center", color="black" if index in (1, 2) else "white"
        )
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
    figure, (ax,) = panels(width=width)
    shares = habits.class_counts(jobs) / len(jobs)
    bars = ax.barh(BANDS, shares, color=CLASS_COLOURS)
    ax.bar_label(bars, list(shares.map(habits.percent)), padding=4)
    ax.set(xlim=(0, 1.3 * shares.max()), xlabel="share of jobs", ylabel="requested time left over")
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.invert_yaxis()
    return figure


def near_the_limit(logs: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = panels(len(logs), height=2.8, sharex=True, sharey=True)
    edges = np.arange(-180, 181, 10)
    for ax, (name, jobs) in zip(axes, logs.items()):
        share = np.histogram(jobs["runtime"] - jobs["requested"] - 0.5, edges)[0] / len(jobs)
        for rows, colour, text in (
            (edges[:-1] < 0, BLUE, "within the request"),
            (edges[:-1] >= 0, RED, '"under"'),
        ):
            ax.bar(edges[:-1][rows], share[rows], 10, align="edge", color=colour, label=text, lw=0)
        ax.set(title=name, xlabel="runtime minus request (s)")
    axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].set_ylabel("share of jobs")
    axes[0].legend(loc="upper left")
    return figure


def weekly_drift(jobs: pd.DataFrame, width: float = 10) -> Figure:
    figure, (top, bottom) = panels(
        rows=2, width=width, height=1.9, sharex=True, height_ratios=[2.5, 1]
    )
    counts = habits.weekly_classes(jobs)
    shares, below = counts.div(counts.sum(axis=1), axis=0), np.zeros(len(counts))
    for name, band, colour in zip(CLASSES, BANDS, CLASS_COLOURS):
        top.bar(counts.index, shares[name], 7, below, align="edge", color=colour, label=band, lw=0)
        below = below + shares[name].to_numpy()
    top.set(ylabel="share of jobs", ylim=(0, 1))
    top.yaxis.set_major_formatter(PercentFormatter(1))
    columns = len(CLASSES) if width > 7 else 3
    figure.legend(
        title="requested time left over", ncols=columns, loc="outside upper center", frameon=False
    )
    bottom.bar(counts.index, counts.sum(axis=1), 7, align="edge", color=GREY, lw=0)
    bottom.set(ylabel="jobs a week")
    date_ticks(bottom, width)
    return figure
