"""Figures of replayed schedules."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcoral.common.style import BLUE, GREEN, GREY, ORANGE, date_ticks, error_bars, panels
from dcoral.scheduler.comparison import BOUND, CHANGE, TODAY
from dcoral.scheduler.waits import waits_by_width

NEEDS = {TODAY: (GREEN, "o"), CHANGE: (BLUE, "s"), BOUND: (GREY, "D")}


def trade_off(policies: pd.DataFrame, baseline: str = "EASY's") -> Figure:
    """Mean slowdown beside the longest wait, both over the baseline's, a row per policy."""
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
    for ax, title in (
        (left, f"mean slowdown / {baseline} (95% interval)"),
        (right, f"longest wait / {baseline}"),
    ):
        ax.axvline(1, color="black", lw=0.8)
        ax.set(xlabel=title, xlim=(0, None))
        ax.set_xlim(0, 1.06 * ax.get_xlim()[1])
    left.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def slowdowns(policies: pd.DataFrame, width: float = 10) -> Figure:
    """`trade_off`'s first panel as bars, for a page."""
    figure, (ax,) = panels(width=width, height=0.8 + 0.33 * len(policies))
    spread = error_bars(policies["ratio"], policies["ratio_low"], policies["ratio_high"])
    ax.barh(
        policies.index,
        policies["ratio"],
        xerr=spread,
        color=[NEEDS[needs][0] for needs in policies["needs"]],
    )
    ax.axvline(1, color="black", lw=0.8)
    ax.invert_yaxis()
    figure.supxlabel("slowdown, against no change (lower is better)", size="medium")
    return figure


def weeks(weekly: pd.DataFrame, width: float = 10) -> Figure:
    """`weekly_waits`, in hours."""
    figure, (ax,) = panels(width=width, height=3.2)
    for name, colour in zip(weekly, ("black", BLUE, ORANGE)):
        ax.plot(weekly[name] / 3600, ".-", color=colour, lw=1, ms=3, label=name)
    ax.set(ylabel="the week's average wait (h)", ylim=(0, None))
    date_ticks(ax, width)
    figure.legend(loc="outside upper center", ncols=3 if width > 7 else 1, frameon=False)
    return figure


def before_and_after(bands: pd.DataFrame) -> Figure:
    """`who_pays`, in hours."""
    figure, axes = panels(2, height=3.2, width_ratios=[5, 4])
    for ax, (by, title) in zip(
        axes, {"length": "runtime", "width": "share of the machine"}.items()
    ):
        table = bands.loc[by]
        places = np.arange(len(table))
        ax.bar(places - 0.2, table["before"] / 3600, 0.4, color=GREY, label="no head start")
        ax.bar(places + 0.2, table["after"] / 3600, 0.4, color=GREEN, label="with head starts")
        ax.set_xticks(
            places, [f"{band}\n{jobs:,} jobs" for band, jobs in table["jobs"].items()], size="small"
        )
        ax.set(xlabel=title, ylabel="mean wait (h)")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure


def policy_frontier(ranked: pd.DataFrame) -> Figure:
    """Each candidate's mean slowdown against its longest wait. The first is ringed."""
    figure, (ax,) = panels(width=8, height=3.8)
    points = ranked.reset_index()
    points["head protected after"] = [
        f"{h:g} h" if np.isfinite(h) else "never" for h in points["patience_hours"]
    ]
    ordered = points.sort_values(["patience_hours", "quantile"])
    sns.scatterplot(
        ordered,
        x="max_wait_ratio",
        y="ratio",
        hue="head protected after",
        style="quantile",
        s=55,
        ax=ax,
    )
    ax.plot(*points.loc[0, ["max_wait_ratio", "ratio"]], "o", ms=16, mfc="none", color="black")
    ax.axvline(2, color=GREY, ls="--")
    ax.set(xscale="log", xlabel="longest wait / EASY's, at worst", ylabel="mean slowdown / EASY's")
    ticks = [
        tick for tick in (1, 1.5, 2, 3, 5, 10, 20) if tick <= 1.2 * points["max_wait_ratio"].max()
    ]
    ax.set_xticks(ticks, map(str, ticks))
    ax.set_xticks([], minor=True)
    sns.move_legend(ax, "upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def by_width(schedules: Mapping[str, pd.DataFrame]) -> Figure:
    figure, (ax,) = panels(height=3.2)
    for index, (name, schedule) in enumerate(schedules.items()):
        table, step = waits_by_width(schedule), 0.8 / len(schedules)
        hours = table[["mean_wait", "low", "high"]].T.to_numpy() / 3600
        ax.bar(
            np.arange(len(table)) + step * (index + 0.5) - 0.4,
            hours[0],
            step,
            yerr=error_bars(*hours),
            label=name,
        )
    ax.set_xticks(
        range(len(table)), [f"{band}\n{jobs:,} jobs" for band, jobs in table["jobs"].items()]
    )
    ax.set(xlabel="the job's share of the machine", ylabel="mean wait (h), 95% interval")
    ax.legend()
    return figure


def gantt(schedules: Mapping[str, pd.DataFrame]) -> Figure:
    """A small schedule, processor by processor. Jobs are lettered in order of arrival."""
    figure, axes = panels(rows=len(schedules), height=2.3, sharex=True)
    for ax, (name, schedule) in zip(axes, schedules.items()):
        origin, machine = schedule["submit"].min(), schedule.attrs["machine_procs"]
        free_from = np.full(machine, origin)
        lettered = schedule.assign(letter=[chr(65 + index % 26) for index in range(len(schedule))])
        overtook = lettered["start"] < lettered["start"].cummax()
        for job in (
            lettered.assign(overtook=overtook).sort_values("start", kind="stable").itertuples()
        ):
            lanes = np.flatnonzero(free_from <= job.start)[: job.procs]
            free_from[lanes] = job.start + job.runtime
            start, length = (job.start - origin) / 3600, job.runtime / 3600
            for run in np.split(lanes, np.flatnonzero(np.diff(lanes) > 1) + 1):
                ax.barh(
                    run[0],
                    length,
                    len(run),
                    start,
                    align="edge",
                    color=ORANGE if job.overtook else BLUE,
                    lw=1.5,
                )
                colour = "black" if job.overtook else "white"
                ax.text(
                    start + length / 2,
                    run[0] + len(run) / 2,
                    job.letter,
                    ha="center",
                    va="center",
                    color=colour,
                )
        ax.set(
            title=f"{name}: mean wait {schedule['wait'].mean() / 60:.0f} min",
            ylabel="processors",
            ylim=(0, machine),
        )
        ax.grid(False)
    axes[-1].set_xlabel("hours")
    legend = [
        Patch(color=BLUE, label="started in its turn"),
        Patch(color=ORANGE, label="backfilled"),
    ]
    figure.legend(handles=legend, loc="outside upper right", ncols=2, frameon=False)
    return figure
