"""Figures of replayed schedules."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcoral.common.style import BLUE, GREEN, GREY, ORANGE, date_ticks, error_bars, panels
from dcoral.common.units import HOUR, MINUTE
from dcoral.scheduler.comparison import BOUND, CHANGE, TODAY
from dcoral.scheduler.waits import BAND_TITLES, waits_by_width

NEEDS = {TODAY: (GREEN, "o"), CHANGE: (BLUE, "s"), BOUND: (GREY, "D")}


def trade_off(policies: pd.DataFrame, baseline: str = "EASY's") -> Figure:
    """Each policy's mean slowdown beside its longest wait, both as ratios to a baseline.

    Parameters
    ----------
    policies : DataFrame
        A row per policy, as `dcoral.scheduler.compare_head_starts` returns them: ``needs``,
        ``ratio``, ``ratio_low``, ``ratio_high`` and ``max_wait_ratio``.
    baseline : str
        What the axes call the baseline, as a possessive.

    Returns
    -------
    Figure
    """
    figure, (left, right) = panels(
        2, height=1.3 + 0.3 * len(policies), sharey=True, width_ratios=[3, 2]
    )
    for needs, (colour, marker) in NEEDS.items():
        rows = policies[policies["needs"] == needs]
        if rows.empty:
            continue
        spread = error_bars(rows["ratio"], rows["ratio_low"], rows["ratio_high"])
        left.errorbar(rows["ratio"], rows.index, xerr=spread, fmt=marker, color=colour, label=needs)
        right.plot(rows["max_wait_ratio"], rows.index, marker, color=colour)
    left.set_xlabel(f"mean slowdown / {baseline} (95% interval)")
    right.set_xlabel(f"longest wait / {baseline}")
    for ax in left, right:
        ax.axvline(1, color="black", lw=0.8)
        ax.set_xlim(0, 1.06 * ax.get_xlim()[1])
    left.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def slowdowns(policies: pd.DataFrame, width: float = 10) -> Figure:
    """`trade_off`'s first panel as bars, for a page."""
    figure, (ax,) = panels(width=width, height=0.8 + 0.33 * len(policies))
    spread = error_bars(policies["ratio"], policies["ratio_low"], policies["ratio_high"])
    colours = [GREY if needs == BOUND else GREEN for needs in policies["needs"]]
    ax.barh(policies.index, policies["ratio"], xerr=spread, color=colours)
    ax.axvline(1, color="black", lw=0.8)
    ax.invert_yaxis()
    figure.supxlabel("slowdown, against no change (lower is better)", size="medium")
    return figure


def weeks(weekly: pd.DataFrame, width: float = 10) -> Figure:
    """A line in hours for each column of `weekly_waits`."""
    figure, (ax,) = panels(width=width, height=3.2)
    for name, colour in zip(weekly, ("black", BLUE, ORANGE)):
        ax.plot(weekly[name] / HOUR, ".-", color=colour, lw=1, ms=3, label=name)
    ax.set(ylabel="the week's average wait (h)", ylim=(0, None))
    date_ticks(ax, width)
    figure.legend(loc="outside upper center", ncols=3 if width > 7 else 1, frameon=False)
    return figure


def before_and_after(bands: pd.DataFrame) -> Figure:
    """Mean waits in hours without and with head starts, by runtime and by width.

    Parameters
    ----------
    bands : DataFrame
        The result of `dcoral.scheduler.who_pays`.

    Returns
    -------
    Figure
    """
    figure, axes = panels(2, height=3.2, width_ratios=[5, 4])
    for ax, (by, title) in zip(axes, BAND_TITLES.items()):
        table = bands.loc[by]
        places = np.arange(len(table))
        ax.bar(places - 0.2, table["before"] / HOUR, 0.4, color=GREY, label="no head start")
        ax.bar(places + 0.2, table["after"] / HOUR, 0.4, color=GREEN, label="with head starts")
        _label_bands(ax, table)
        ax.set(xlabel=title, ylabel="mean wait (h)")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure


def policy_frontier(ranked: pd.DataFrame) -> Figure:
    """Each candidate's mean slowdown against its longest wait. The first is ringed. As released."""
    figure, (ax,) = panels(width=8, height=3.8)
    sns.scatterplot(ranked.reset_index(), x="max_wait_ratio", y="ratio", hue="quantile", ax=ax)
    ax.plot(*ranked[["max_wait_ratio", "ratio"]].iloc[0], "o", ms=16, mfc="none", color="black")
    ax.axvline(2, color=GREY, ls="--")
    ax.set(xscale="log", xlabel="longest wait / EASY's, at worst", ylabel="mean slowdown / EASY's")
    return figure


def by_width(schedules: Mapping[str, pd.DataFrame]) -> Figure:
    """Each schedule's mean wait in hours, by the jobs' share of the machine. As released."""
    figure, (ax,) = panels(height=3.2)
    step = 0.8 / len(schedules)
    for index, (name, schedule) in enumerate(schedules.items()):
        table = waits_by_width(schedule)
        mean, low, high = table[["mean_wait", "low", "high"]].T.to_numpy() / HOUR
        places = np.arange(len(table)) + step * (index + 0.5) - 0.4
        ax.bar(places, mean, step, yerr=error_bars(mean, low, high), label=name)
    _label_bands(ax, table)
    ax.set(xlabel="the job's share of the machine", ylabel="mean wait (h), 95% interval")
    ax.legend()
    return figure


def _label_bands(ax: Axes, table: pd.DataFrame) -> None:
    labels = [f"{band}\n{jobs:,} jobs" for band, jobs in table["jobs"].items()]
    ax.set_xticks(range(len(table)), labels, size="small")


def gantt(schedules: Mapping[str, pd.DataFrame]) -> Figure:
    """Small schedules, processor by processor over time. Jobs are lettered in order of arrival.

    Parameters
    ----------
    schedules : mapping
        A title and a result of `dcoral.replay` for each panel. A few dozen jobs are legible.

    Returns
    -------
    Figure
    """
    figure, axes = panels(rows=len(schedules), height=2.3, sharex=True)
    for ax, (name, schedule) in zip(axes, schedules.items()):
        machine = schedule.attrs["machine_procs"]
        jobs = schedule.assign(
            start=schedule["start"] - schedule["submit"].min(),
            letter=np.resize(list(ascii_uppercase), len(schedule)),
            backfilled=schedule["start"] < schedule["start"].cummax(),
        )
        free_from = np.zeros(machine)
        for job in jobs.sort_values("start", kind="stable").itertuples():
            taken = np.flatnonzero(free_from <= job.start)[: job.procs]
            free_from[taken] = job.start + job.runtime
            _draw_job(ax, job, taken)
        title = f"{name}: mean wait {schedule['wait'].mean() / MINUTE:.0f} min"
        ax.set(title=title, ylabel="processors", ylim=(0, machine))
        ax.grid(False)
    ax.set_xlabel("hours")
    legend = [
        Patch(color=BLUE, label="started in its turn"),
        Patch(color=ORANGE, label="backfilled"),
    ]
    figure.legend(handles=legend, loc="outside upper right", ncols=2, frameon=False)
    return figure


def _draw_job(ax: Axes, job: Any, processors: np.ndarray) -> None:
    """A box for each run of neighbouring processors."""
    start = job.start / HOUR
    length = job.runtime / HOUR
    fill, ink = (ORANGE, "black") if job.backfilled else (BLUE, "white")
    for run in np.split(processors, np.flatnonzero(np.diff(processors) > 1) + 1):
        box = ax.barh(run.min(), length, len(run), start, align="edge", color=fill, lw=1.5)
        ax.bar_label(box, [job.letter], label_type="center", color=ink)
