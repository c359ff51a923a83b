"""Figures built from run records."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcoral.common.style import BLUE, GREY, ORANGE, panels
from dcoral.features.rules import LAST_JOB_RULE, REQUEST_RULE, RULES, VOTE_RULE
from dcoral.scoring.estimates import MEAN
from dcoral.scoring.plots import MARKERS, legend_above
from dcoral.study.display.claims import mean_cells
from dcoral.study.display.tables import per_seed
from dcoral.study.engine.records import published

FEWEST_IN_A_BIN = 0.002  # as a share of the jobs; a smaller bin's accuracy is mostly noise


def method_accuracies(
    tables: Mapping[str, pd.DataFrame], published: pd.DataFrame | None = None
) -> Figure:
    """Draw a bar for each method's mean accuracy, and a dot for each pair of domains.

    Parameters
    ----------
    tables : mapping of str to DataFrame
        Each panel's title and run records.
    published : DataFrame, optional
        From `dcoral.study.published`, to mark the paper's own means.

    Returns
    -------
    matplotlib.figure.Figure
    """
    height = 1.4 + 0.3 * max(runs["method"].nunique() for runs in tables.values())
    width = 8 if len(tables) == 1 else 10
    figure, axes = panels(len(tables), width=width, height=height, sharex=True, sharey=True)
    for ax, (title, runs) in zip(axes, tables.items()):
        cells = per_seed(runs).groupby(["pair", "method"], sort=False).mean()
        means = cells[MEAN]
        pairs = cells.drop(MEAN).reset_index()
        colours = [GREY if name in RULES else BLUE for name in means.index]
        ax.barh(means.index, means, color=colours, alpha=0.55)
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
        Patch(color=GREY, alpha=0.55, label="rule's mean"),
        Patch(color=BLUE, alpha=0.55, label="model's mean"),
    ]
    dots, _ = axes[0].get_legend_handles_labels()
    figure.legend(handles=bars + dots, loc="outside lower center", ncols=4, frameon=False)
    return figure


def coral_weights(runs: pd.DataFrame) -> Figure:
    """Draw accuracy, and the CORAL term at the end of training, against the CORAL weight.

    Parameters
    ----------
    runs : DataFrame
        From `dcoral.study.weight_sweep`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    figure, (left, right) = panels(2, height=3.4)
    runs = runs.assign(pair=runs["source"] + " → " + runs["target"])
    lines = {"x": "variant", "hue": "pair", "marker": "o", "lw": 1, "sort": False}
    sns.lineplot(runs, y="accuracy", legend=False, ax=left, **lines)
    sns.lineplot(runs, y="alignment_loss", ax=right, **lines)
    means = runs.groupby("variant", sort=False)["accuracy"].mean()
    left.plot(means, color="black", lw=3, label="mean")
    left.legend()
    left.set(xlabel="CORAL weight", ylabel="accuracy on the target")
    right.set(xlabel="CORAL weight", ylabel="CORAL term at the end of training", yscale="log")
    sns.move_legend(right, "upper left", bbox_to_anchor=(1, 1), title=None, frameon=False)
    return figure


def accuracy_steps(steps: Mapping[str, pd.DataFrame], rule: pd.DataFrame) -> Figure:
    """Draw mean accuracy as a method is built up, each bar starting from the step before.

    Parameters
    ----------
    steps : mapping of str to DataFrame
        Each step's name and run records, in order.
    rule : DataFrame
        The run records of one or more rules. Each is drawn as a vertical line.

    Returns
    -------
    matplotlib.figure.Figure
    """
    figure, (ax,) = panels(width=9, height=1.1 + 0.42 * len(steps))
    means = np.array([runs.groupby("target")["accuracy"].mean().mean() for runs in steps.values()])
    gains = np.diff(means, prepend=means[0])
    colours = [BLUE if gain >= 0 else ORANGE for gain in gains]
    ax.barh(list(steps), gains, height=0.6, left=means - gains, color=colours)
    ax.plot(means, list(steps), "o", color="black", ms=5)
    for row, (mean, gain) in enumerate(zip(means, gains)):
        text = f"{mean:.3f} ({100 * gain:+.1f})" if row else f"{mean:.3f}"
        bar_end = max(mean, mean - gain)
        ax.annotate(text, (bar_end, row), (8, 0), textcoords="offset points", va="center")
    rules = rule.groupby("method", sort=False)["accuracy"].mean()
    for (name, mean), line in zip(rules.items(), cycle([":", "--", "-."])):
        ax.axvline(mean, color=GREY, ls=line, label=f"{name}: {mean:.3f}", zorder=0.9)
    ax.set_xlabel("mean accuracy on the targets")
    ax.set_xlim(min(*means, *rules) - 0.015, max(*means, *rules) + 0.035)
    ax.invert_yaxis()
    ax.legend(loc="lower left")
    return figure


def reliability(runs: pd.DataFrame) -> Figure:
    """Draw how often the likeliest class is right, against the probability stated for it.

    Parameters
    ----------
    runs : DataFrame
        Run records of models that give probabilities. Each target gets a panel.

    Returns
    -------
    matplotlib.figure.Figure
    """
    targets = runs.groupby("target", sort=False)
    figure, axes = panels(len(targets), height=3.2, sharex=True, sharey=True)
    for ax, (target, part) in zip(axes, targets):
        ax.plot([0.2, 1], [0.2, 1], color=GREY, lw=1)
        for marker, (method, rows) in zip(cycle(MARKERS), part.groupby("method", sort=False)):
            jobs, stated, right = np.sum(rows["reliability"].tolist(), axis=0)
            full = jobs >= FEWEST_IN_A_BIN * jobs.sum()
            jobs = jobs[full]
            ax.plot(stated[full] / jobs, right[full] / jobs, marker=marker, ms=4, label=method)
        ax.set(title=target, xlabel="stated probability of the top class")
    axes[0].set_ylabel("how often it is right")
    axes[0].legend()
    return figure


def days_of_history(runs: pd.DataFrame) -> Figure:
    """Draw the pre-trained network's and the rules' accuracy against the days of log they see.

    Parameters
    ----------
    runs : DataFrame
        The records of the study `days`. Each target gets a panel.

    Returns
    -------
    matplotlib.figure.Figure
    """
    shown = ["history-pretrained", VOTE_RULE, LAST_JOB_RULE, REQUEST_RULE]
    targets = runs.groupby("target", sort=False)
    figure, axes = panels(len(targets), height=3.1)
    for ax, (target, part) in zip(axes, targets):
        for method, marker in zip(shown, MARKERS):
            rows = part[part["method"] == method]
            ax.plot("variant", "accuracy", data=rows, marker=marker, ms=4, label=method)
        ax.set(title=target, xlabel="days of log before the test day")
    axes[0].set_ylabel("accuracy")
    legend_above(figure)
    return figure


def against_published(runs: pd.DataFrame) -> Figure:
    """Draw the cells of the paper's Table 1 against those of its literal reading.

    Each method has a panel, and each pair a dot for the arithmetic and one for the trained
    method. A dot on the diagonal has the published accuracy.

    Parameters
    ----------
    runs : DataFrame
        The records of the study `literal`, with the `variant` "literal".

    Returns
    -------
    matplotlib.figure.Figure
    """
    ours, theirs = mean_cells(runs), mean_cells(published(1))
    figure, axes = panels(3, 2, width=9, height=2.8, sharex=True, sharey=True)
    for ax, (method, cells) in zip(axes, theirs.items()):
        ax.plot([0, 1], [0, 1], color=GREY, lw=1)
        ax.plot(cells, ours["arithmetic"][cells.index], "o", label="arithmetic, with no training")
        ax.plot(cells, ours[method][cells.index], "X", label="the method, trained")
        ax.set(title=method, xlabel="published accuracy", ylabel="under the literal reading")
        ax.label_outer()
    legend_above(figure)
    return figure
