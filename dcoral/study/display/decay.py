"""What the runs of `drift` say: as a table, in words, and as curves."""

import math
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dcoral.common.checks import check_choice
from dcoral.common.style import GREY, panels
from dcoral.features.rules import REQUEST_RULE, VOTE_RULE
from dcoral.scoring.plots import MARKERS, legend_above
from dcoral.scoring.runs import over_months
from dcoral.study.display.gains import format_gain
from dcoral.study.display.sentences import describe_gain

RUN = ["dataset", "target", "seed"]


def drift_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Return what age costs each model, in points of accuracy.

    Parameters
    ----------
    runs : pandas.DataFrame
        From `drift`.

    Returns
    -------
    pandas.DataFrame
        Text, with a column per model. Each row but the first is a loss against that model at age
        0, which is refitted every month; logs count equally, among those that reach the age. The
        95% intervals resample the seeds and the logs, or with under three logs the scored months.
        With under three of either there is no interval.
    """
    columns = {}
    for name, rows in runs[runs["variant"] == "frozen"].groupby("method", sort=False):
        by_age = rows.pivot_table("loss", RUN, "age")
        fresh = rows[rows["age"] == 0].set_index(RUN)["accuracy"]
        losses = {f"lost at age {age:.0f}": by_age[age] for age in by_age if age}
        losses["lost per month"] = by_age.apply(_slope, axis=1)
        monthly = by_age.reindex(columns=range(13)).interpolate(axis=1, limit_area="inside")
        for months in 3, 6, 12:
            between_refits = monthly.iloc[:, :months].mean(axis=1, skipna=False)
            losses[f"lost by refitting every {months} months"] = between_refits
        so_far = runs[(runs["method"] == name) & (runs["variant"] == "all so far")]
        losses["lost by refitting on all so far"] = fresh - so_far.set_index(RUN)["accuracy"]
        columns[name] = {"accuracy at age 0": f"{over_months(fresh).value:.3f}"} | {
            title: in_points(loss) for title, loss in losses.items() if loss.notna().any()
        }
    return pd.DataFrame(columns).fillna("")


def stale_means(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the means over all ages above 0, by method, log, scored month and seed."""
    stale = runs[runs["age"] > 0].groupby(["method", *RUN])
    return stale[["accuracy", "loss", "loss_on_new", "new_share"]].mean()


def in_points(scores: pd.Series) -> str:
    return format_gain(*over_months(scores).with_interval())


def _slope(losses: pd.Series) -> float:
    known = losses.dropna()
    slope, _ = np.polyfit(known.index, known, 1)
    return slope


def describe_drift(runs: pd.DataFrame, model: str = "CNN", aligned: str = "DCORAL") -> str:
    """Say what a stale model loses, on whose jobs, and what its alignment wins back.

    Parameters
    ----------
    runs : pandas.DataFrame
        From `drift`. A stale model is one of any age above 0.
    model, aligned : str
        A method, and the same with an alignment.

    Returns
    -------
    str
        Sentences, with intervals as in `drift_table`. Without runs of `aligned`, none is about it.
    """
    if runs.empty:
        return "No log was long enough to age a model."
    check_choice("the model", model, list(runs["method"][runs["variant"] == "frozen"].unique()))
    means = stale_means(runs)
    ours = means.loc[model]
    needs = "3 seeds and 3 scored months"
    lost = over_months(-ours["loss"]).with_interval()
    on_new = in_points(-ours["loss_on_new"])
    on_old = in_points(ours["loss_on_new"] - ours["loss"])
    text = (
        f"{describe_gain(f'A stale {model}', 'a fresh one', *lost, needs)} "
        f"Users that it never saw send {over_months(ours['new_share']).value:.0%} of the jobs and "
        f"account for {on_new} of that, and the others for {on_old}."
    )
    if aligned not in means.index:
        return text
    won = over_months(means.loc[aligned, "accuracy"] - ours["accuracy"]).with_interval()
    return f"{text} {describe_gain(f'A stale {aligned}', f'a stale {model}', *won, needs)}"


def decay_curves(runs: pd.DataFrame) -> Figure:
    """Draw each model's accuracy against its age, beside what does not age.

    Parameters
    ----------
    runs : DataFrame
        From `dcoral.study.drift`. Each log gets a panel.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if runs.empty:
        raise ValueError("there are no runs to draw: no log was long enough")
    logs = runs.groupby("dataset", sort=False)
    n_columns = min(len(logs), 5)
    height = 2.7 if len(logs) > n_columns else 3.6
    figure, axes = panels(n_columns, math.ceil(len(logs) / n_columns), height=height)
    for ax, (log, rows) in zip(axes, logs):
        curves = rows.pivot_table("accuracy", "age", "method", sort=False).sort_index()
        for marker, name in zip(cycle(MARKERS), curves):
            ax.plot(curves[name], marker=marker, ms=4, label=name)
        online = rows["method"][rows["variant"] == "target labels"].unique()
        for name, line in zip([VOTE_RULE, REQUEST_RULE, *online], cycle(["--", ":", "-."])):
            level = rows["accuracy"][rows["method"] == name].mean()
            ax.axhline(level, color=GREY, ls=line, lw=1.2, label=name)
        ax.set(title=log, xticks=curves.index)
    for ax in axes[len(logs) :]:
        ax.set_axis_off()
    figure.supxlabel("the model's age, in months", fontsize="medium")
    figure.supylabel("accuracy on the same months", fontsize="medium")
    legend_above(figure)
    return figure
