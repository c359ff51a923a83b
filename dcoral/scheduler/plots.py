"""Figures of replayed schedules."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcoral.common.style import BLUE, GREEN, GREY, ORANGE, error_bars, panels
from dcoral.common.units import HOUR, MINUTE
from dcoral.scheduler.comparison import BOUND, CHANGE, TODAY
from dcoral.scheduler.waits import BAND_TITLES

NEEDS = {TODAY: (GREEN, "o"), CHANGE: (BLUE, "s"), BOUND: (GREY, "D")}


def trade_off(policies: pd.DataFrame, baseline: str = "EASY's") -> Figure:
    """Each policy's mean slowdown beside its longest wait, both as ratios to a baseline.

    Parameters
    ----------
    policies : DataFrame
        A row per policy, as `dcoral.scheduler.compare_head_starts` returns them: ``needs``,
        ``ratio``, ``ratio_ci_low``, ``ratio_ci_high`` and ``max_wait_ratio``.
    baseline : str
        What the axes call the baseline, as a possessive.

    Returns
    -------
    Figure
    """
    figure, (left, right) = panels(
        2, height=1.3 + 0.3 * len(policies), sharey=True, width_ratios=[3, 2]
    )
    for needs, rows in policies.groupby("needs"):
        colour, marker = NEEDS[needs]
        spread = error_bars(rows["ratio"], rows["ratio_ci_low"], rows["ratio_ci_high"])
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
        labels = [f"{band}\n{jobs:,} jobs" for band, jobs in table["jobs"].items()]
        ax.set_xticks(places, labels, size="small")
        ax.set(xlabel=title, ylabel="mean wait (h)")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure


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
