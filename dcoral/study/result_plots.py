"""Figures built from run records."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcoral.common.style import BLUE, GREEN, GREY, ORANGE, error_bars, panels
from dcoral.features.rules import LAST_JOB_RULE, REQUEST_RULE, RULES, VOTE_RULE
from dcoral.study.engine.tables import MEAN, per_seed


def methods(tables: Mapping[str, pd.DataFrame], published: pd.DataFrame | None = None) -> Figure:
    """A bar for each method's mean and a dot for each pair, with the paper's own means if given."""
    height = 1.4 + 0.3 * max(runs["method"].nunique() for runs in tables.values())
    figure, axes = panels(
        len(tables), width=8 if len(tables) == 1 else 10, height=height, sharex=True, sharey=True
    )
    for ax, (title, runs) in zip(axes, tables.items()):
        cells = per_seed(runs).groupby(["pair", "method"], sort=False).mean()
        means, pairs = cells[MEAN], cells.drop(MEAN).reset_index()
        ax.barh(
            means.index,
            means,
            color=[GREY if name in RULES else BLUE for name in means.index],
            alpha=0.55,
        )
        ax.plot(pairs["accuracy"], pairs["method"], "o", ms=3.5, color="black", label="one pair")
        for name, mean in means.items():
            ax.text(1.02, name, f"{mean:.3f}", va="center", weight="bold")
        if published is not None:
            theirs = published.groupby("method")["accuracy"].mean()
            ax.plot(
                theirs, theirs.index, "D", ms=8, color=ORANGE, mec="black", label="published mean"
            )
        ax.set(title=title, xlim=(0, 1), xlabel="accuracy on the target")
    axes[0].invert_yaxis()
    bars = [
        Patch(color=color, alpha=0.55, label=f"{kind}'s mean")
        for color, kind in [(GREY, "rule"), (BLUE, "model")]
    ]
    dots, _ = axes[0].get_legend_handles_labels()
    figure.legend(handles=bars + dots, loc="outside lower center", ncols=4, frameon=False)
    return figure


def differences(tables: Mapping[str, pd.DataFrame], rows: str, hue: str, label: str) -> Figure:
    """Gains in points with their 95% intervals, as `verdicts` computes them."""
    names = list(dict.fromkeys(name for table in tables.values() for name in table[rows]))
    groups = list(dict.fromkeys(name for table in tables.values() for name in table[hue]))
    figure, axes = panels(
        len(tables), height=1.3 + len(names) * (0.2 + 0.1 * len(groups)), sharex=True, sharey=True
    )
    for ax, (title, table) in zip(axes, tables.items()):
        for index, group in enumerate(groups):
            part = table[table[hue] == group]
            y = part[rows].map(names.index) + 0.7 * ((index + 0.5) / len(groups) - 0.5)
            ends = 100 * part[["gain", "low", "high"]].to_numpy().T
            ax.errorbar(
                ends[0],
                y,
                xerr=error_bars(*ends),
                fmt="osD^v"[index % 5],
                ms=5,
                color=f"C{index}",
                label=group,
            )
        ax.axvline(0, color="black", lw=0.8)
        ax.set(title=title, xlabel=label)
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    if len(groups) > 1:
        figure.legend(
            *axes[0].get_legend_handles_labels(),
            loc="outside upper center",
            ncols=len(groups),
            frameon=False,
        )
    return figure


def leads(scores: pd.DataFrame, title: str = "") -> Figure:
    """From `dcoral.score`: each method's lead over the best other built-in one."""
    tables = {}
    for metric, words in ("accuracy", "class accuracy"), ("min_max_accuracy", "min/max accuracy"):
        names = {f"{metric}_lead": "gain", f"{metric}_low": "low", f"{metric}_high": "high"}
        table = scores[list(names)].dropna().rename(columns=names).reset_index(names="method")
        tables[f"{title}: {words}" if title else words] = table.assign(group="")
    return differences(
        tables, "method", "group", "lead over the best rival, in points (95% intervals)"
    )


def sweep(runs: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2, height=3.4)
    runs = runs.assign(pair=runs["source"] + " → " + runs["target"])
    for ax, metric in (left, "accuracy"), (right, "alignment_loss"):
        sns.lineplot(
            runs,
            x="variant",
            y=metric,
            hue="pair",
            marker="o",
            lw=1,
            sort=False,
            legend=ax is right,
            ax=ax,
        )
    means = runs.groupby("variant", sort=False)["accuracy"].mean()
    left.plot(means, color="black", lw=3, label="mean")
    left.legend()
    left.set(xlabel="CORAL weight", ylabel="accuracy on the target")
    right.set(xlabel="CORAL weight", ylabel="CORAL term at the end of training", yscale="log")
    sns.move_legend(right, "upper left", bbox_to_anchor=(1, 1), title=None, frameon=False)
    return figure


def ladder(steps: Mapping[str, pd.DataFrame], rule: pd.DataFrame) -> Figure:
    """Mean accuracy as the method is built up. A bar runs from the step before, and each rule in `rule` is a line."""
    figure, (ax,) = panels(width=9, height=1.1 + 0.42 * len(steps))
    means = np.array([runs.groupby("target")["accuracy"].mean().mean() for runs in steps.values()])
    before = np.r_[means[0], means[:-1]]
    ax.barh(
        list(steps),
        means - before,
        0.6,
        before,
        color=[BLUE if up else ORANGE for up in means >= before],
    )
    ax.plot(means, list(steps), "o", color="black", ms=5)
    for index, (mean, start) in enumerate(zip(means, before)):
        text = f"{mean:.3f}" + (f" ({100 * (mean - start):+.1f})" if index else "")
        ax.annotate(
            text, (max(mean, start), index), (8, 0), textcoords="offset points", va="center"
        )
    rules = rule.groupby("method", sort=False)["accuracy"].mean()
    for (name, mean), line in zip(rules.items(), cycle([":", "--", "-."])):
        ax.axvline(mean, color=GREY, ls=line, label=f"{name}: {mean:.3f}", zorder=0.9)
    ax.set(
        xlabel="mean accuracy on the targets",
        xlim=(min(*means, *rules) - 0.015, max(*means, *rules) + 0.035),
    )
    ax.invert_yaxis()
    ax.legend(loc="lower left")
    return figure


def reliability(runs: pd.DataFrame) -> Figure:
    groups = list(runs.groupby("target", sort=False))
    figure, axes = panels(len(groups), height=3.2, sharex=True, sharey=True)
    for ax, (target, part) in zip(axes, groups):
        ax.plot([0.2, 1], [0.2, 1], color=GREY, lw=1)
        for marker, (method, rows) in zip("osD^", part.groupby("method", sort=False)):
            jobs, claimed, earned = np.sum(rows["reliability"].tolist(), 0)
            full = jobs >= 0.002 * jobs.sum()
            ax.plot(
                claimed[full] / jobs[full],
                earned[full] / jobs[full],
                marker=marker,
                ms=4,
                label=method,
            )
        ax.set(title=target, xlabel="stated probability of the top class")
    axes[0].set_ylabel("how often it is right")
    axes[0].legend()
    return figure


def days_of_history(runs: pd.DataFrame) -> Figure:
    groups = list(runs.groupby("target", sort=False))
    figure, axes = panels(len(groups), height=3.1)
    styles = {"history-pretrained": (BLUE, "o-"), VOTE_RULE: (GREEN, "D-")}
    styles |= {LAST_JOB_RULE: (ORANGE, "s-"), REQUEST_RULE: (GREY, "--")}
    for ax, (target, part) in zip(axes, groups):
        for method, rows in part[part["method"].isin(styles)].groupby("method", sort=False):
            colour, line = styles[method]
            ax.plot(rows["variant"], rows["accuracy"], line, color=colour, ms=4, label=method)
        ax.set(title=target, xlabel="days of log before the test day")
    axes[0].set_ylabel("accuracy")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    return figure
