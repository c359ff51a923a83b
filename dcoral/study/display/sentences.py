"""Findings in words, computed from runs, so that a notebook's prose fits the logs it was given."""

import re
from collections.abc import Iterable

import pandas as pd

from dcoral.common.checks import check_choice
from dcoral.features.rules import RULES
from dcoral.scoring.estimates import side
from dcoral.scoring.runs import lacking, methods_apart
from dcoral.study.display.gains import gain

STANDINGS = {"above": "is ahead of", "below": "is behind", "across": "cannot be told from"}


def listed(names: Iterable[str]) -> str:
    """Join names as in a sentence.

    Parameters
    ----------
    names : iterable of str
        One or more.

    Returns
    -------
    str
        As in "CTC, KTH and SDSC".
    """
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def describe_gain(
    name: str, other: str, gain: float, low: float, high: float, needs: str = "jobs on 3 days"
) -> str:
    """Put a gain into words. It is a lead only if its whole interval is on one side of zero.

    Parameters
    ----------
    name, other : str
        What to call the method, and what it is compared with.
    gain, low, high : float
        The difference in accuracy and the ends of its 95% interval, as shares (0.01 is one
        point). `dcoral.study.gain` returns them under these names.
    needs : str
        What would give an interval, to be said if its ends are NaN.

    Returns
    -------
    str
        As in "DCORAL cannot be told from CNN: +0.5 points (95% interval -0.2 to +1.2)."
    """
    name = re.sub("^the ", "The ", name)
    points = f"{100 * gain:+.1f} points"
    if not (found := side(low, high)):
        return f"{name} minus {other} is {points}; an interval and a verdict need {needs}."
    if low == high == 0:
        return f"{name} ties exactly with {other}."
    interval = f"95% interval {100 * low:+.1f} to {100 * high:+.1f}"
    return f"{name} {STANDINGS[found]} {other}: {points} ({interval})."


def describe_difference(runs: pd.DataFrame, method: str, other: str) -> str:
    """Compare two methods' mean accuracies, in a sentence.

    Parameters
    ----------
    runs : DataFrame
        Run records that hold both methods, scored on the same jobs.
    method, other : str
        Their names, as `table` shows them.

    Returns
    -------
    str
        `describe_gain`'s sentence, with a paired interval over blocks of time and seeds.
    """
    runs = methods_apart(runs)
    for name in method, other:
        check_choice("the method", name, list(runs["method"].unique()))
    ours, theirs = (runs[runs["method"] == name] for name in (method, other))
    needs = lacking(pd.concat([ours, theirs]))
    return describe_gain(_called(method), _called(other), needs=needs, **gain(ours, theirs))


def describe_best(runs: pd.DataFrame) -> str:
    """Name the best model and the best rule by mean accuracy, and compare the two.

    Parameters
    ----------
    runs : DataFrame
        Run records with at least one model and one rule.

    Returns
    -------
    str
        Two sentences.
    """
    means = methods_apart(runs).groupby("method", sort=False)["accuracy"].mean()
    is_rule = means.index.isin(RULES)
    model = means[~is_rule].idxmax()
    rule = means[is_rule].idxmax()
    return (
        f"The best model is {model}, at {means[model]:.3f}, and the best rule is the {rule}, "
        f"at {means[rule]:.3f}. {describe_difference(runs, model, rule)}"
    )


def describe_alignments(gains: pd.DataFrame) -> str:
    """Count the alignments that help and that harm, and name the best and the worst.

    Parameters
    ----------
    gains : DataFrame
        From `dcoral.study.gains`: a row for each model (`method`) and alignment (`variant`).

    Returns
    -------
    str
        Two sentences, with gains in points of accuracy.
    """
    best, worst = (
        f"{row['method']} with {row['variant']}, at {100 * row['gain']:+.1f}"
        for row in (gains.loc[gains["gain"].idxmax()], gains.loc[gains["gain"].idxmin()])
    )
    extremes = f"The best is {best} points, and the worst is {worst}."
    if gains["low"].hasnans:
        return f"{extremes} Intervals need 3 seeds, and jobs on 3 days."
    return (
        f"Of {len(gains)} pairings of a model and an alignment, the interval is above zero for "
        f"{(gains['low'] > 0).sum() or 'none'} and below it for "
        f"{(gains['high'] < 0).sum() or 'none'}. {extremes}"
    )


def describe_sites(leads: pd.DataFrame, name: str) -> str:
    """Say at which sites a method is ahead of the best rule, level with it, and behind it.

    Parameters
    ----------
    leads : DataFrame
        One method's lead over the best rule: a row per `target`, with its interval's `low` and
        `high`.
    name : str
        What to call the method.

    Returns
    -------
    str
        One sentence.
    """
    sides = pd.Series(map(side, leads["low"], leads["high"]), leads["target"])
    words = {"above": "ahead of", "across": "level with", "below": "behind", "": "untested against"}
    parts: list[str] = []
    for found, standing in words.items():
        if targets := list(sides.index[sides.fillna("") == found]):
            parts.append(f"{standing} {'it' if parts else 'the best rule'} on {listed(targets)}")
    return f"{name} is {'; '.join(parts)}."


def _called(method: str) -> str:
    if method == "history":
        return "the history network"
    return f"the {method}" if method in RULES else method
