"""Figures of how far one method leads another."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from dcoral.common.style import error_bars, panels
from dcoral.scoring.estimates import MEAN

MARKERS = "osD^v"
PANELS = {
    "accuracy": "own class",
    "accuracy_from_seconds": "class from seconds",
    "min_max_accuracy": "min/max accuracy",
}


def gain_intervals(tables: Mapping[str, pd.DataFrame], rows: str, hue: str, label: str) -> Figure:
    """Draw gains in points of accuracy, with their 95% intervals. A dot with no bar has none.

    Parameters
    ----------
    tables : mapping of str to DataFrame
        Each panel's title and gains: `gain`, `low` and `high` as shares, as from
        `dcoral.study.gains`.
    rows, hue : str
        The columns whose values get a row each, and a colour each.
    label : str
        Of the horizontal axis.

    Returns
    -------
    matplotlib.figure.Figure
    """
    every = pd.concat(tables)
    names = list(every[rows].unique())
    groups = every[hue].unique()
    height = 1.3 + len(names) * (0.2 + 0.1 * len(groups))
    figure, axes = panels(len(tables), height=height, sharex=True, sharey=True)
    for ax, (title, table) in zip(axes, tables.items()):
        for index, (group, marker) in enumerate(zip(groups, cycle(MARKERS))):
            part = table[table[hue] == group]
            y = part[rows].map(names.index) + 0.7 * ((index + 0.5) / len(groups) - 0.5)
            gain, low, high = 100 * part[["gain", "low", "high"]].to_numpy().T
            bars = error_bars(gain, low, high)
            colour = "black" if group == MEAN else f"C{index}"
            ax.errorbar(gain, y, xerr=bars, fmt=marker, ms=5, color=colour, label=group)
        ax.axvline(0, color="black", lw=0.8)
        ax.set_title(title)
    figure.supxlabel(label, fontsize="medium")
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    if len(groups) > 1:
        legend_above(figure)
    return figure


def score_leads(scores: pd.DataFrame, title: str = "") -> Figure:
    """Draw each method's lead over its rival, in both class accuracies and in min/max accuracy.

    Parameters
    ----------
    scores : DataFrame
        From `dcoral.score`. Several logs get a colour each.
    title : str
        Put before each panel's title.

    Returns
    -------
    matplotlib.figure.Figure
    """
    leads = scores.reset_index()
    leads["log"] = leads.get("log", "")
    # Where either method has no class of its own, the lead in accuracy is the one from seconds.
    repeated = leads["accuracy_lead"] == leads["accuracy_from_seconds_lead"]
    leads.loc[repeated, "accuracy_lead"] = None
    tables = {
        f"{title}: {words}" if title else words: leads.rename(
            columns={f"{metric}_lead": "gain", f"{metric}_low": "low", f"{metric}_high": "high"}
        )
        for metric, words in PANELS.items()
    }
    rivals = scores.filter(regex="accuracy.*_rival").stack().dropna().unique()
    rival = rivals[0] if len(rivals) == 1 else "the best rival"
    label = f"lead over {rival}, in points (95% intervals; no bar if too few days)"
    return gain_intervals(tables, "method", "log", label)


def legend_above(figure: Figure, markerscale: float = 1) -> None:
    """Put the first panel's legend in one row above all of the panels."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        handles,
        labels,
        loc="outside upper center",
        ncols=len(labels),
        markerscale=markerscale,
        frameon=False,
    )
