"""Findings in words, computed from runs, so that a notebook's prose fits the logs it was given."""

from collections.abc import Iterable

import pandas as pd

from dcoral.features.rules import RULES
from dcoral.study.engine.verdicts import gain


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


def describe_gain(name: str, other: str, gain: float, low: float, high: float) -> str:
    """Put a gain into words. It is a lead only if its whole interval is on one side of zero.

    Parameters
    ----------
    name, other : str
        What to call the method, and what it is compared with.
    gain, low, high : float
        The difference in accuracy and the ends of its 95% interval, as shares (0.01 is one
        point). `dcoral.study.gain` returns them under these names.

    Returns
    -------
    str
        As in "DCORAL cannot be told from CNN: +0.5 points (95% interval -0.2 to +1.2)."
    """
    interval = f"95% interval {100 * low:+.1f} to {100 * high:+.1f}"
    if not low < high:
        standing = "against"
        interval = "too few jobs for an interval"
    elif low > 0:
        standing = "is ahead of"
    elif high < 0:
        standing = "is behind"
    else:
        standing = "cannot be told from"
    return f"{name[0].upper()}{name[1:]} {standing} {other}: {100 * gain:+.1f} points ({interval})."


def describe_difference(runs: pd.DataFrame, method: str, other: str) -> str:
    """Compare two methods' mean accuracies, in a sentence.

    Parameters
    ----------
    runs : DataFrame
        Run records that hold both methods, scored on the same jobs.
    method, other : str
        Values of the column `method`.

    Returns
    -------
    str
        `describe_gain`'s sentence, with a paired interval over blocks of time and seeds.
    """
    ours, theirs = (runs[runs["method"] == name] for name in (method, other))
    return describe_gain(_called(method), _called(other), **gain(ours, theirs))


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
    means = runs.groupby("method", sort=False)["accuracy"].mean()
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
    return (
        f"Of {len(gains)} pairings of a model and an alignment, the interval is above zero for "
        f"{(gains['low'] > 0).sum() or 'none'} and below it for "
        f"{(gains['high'] < 0).sum() or 'none'}. "
        f"The best is {best} points, and the worst is {worst}."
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
    ahead = leads["low"] > 0
    behind = leads["high"] < 0
    parts: list[str] = []
    for standing, rows in ("ahead of", ahead), ("level with", ~ahead & ~behind), ("behind", behind):
        if rows.any():
            rival = "it" if parts else "the best rule"
            parts.append(f"{standing} {rival} on {listed(leads['target'][rows])}")
    return f"{name} is {'; '.join(parts)}."


def _called(method: str) -> str:
    if method == "history":
        return "the history network"
    return f"the {method}" if method in RULES else method


# As released.
compared = describe_gain
difference = describe_difference
against_rules = describe_best
helped = describe_alignments
by_site = describe_sites
