"""Findings in words, computed from runs, so that a notebook's prose is about the logs that it was given."""

from collections.abc import Iterable

import pandas as pd

from dcoral.features.rules import RULES
from dcoral.study.engine.verdicts import gain


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def compared(name: str, other: str, gain: float, low: float, high: float) -> str:
    """A difference in accuracy, called a lead only if its whole interval is on one side of zero."""
    standing = "is ahead of" if low > 0 else "is behind" if high < 0 else "cannot be told from"
    interval = (
        f"95% interval {100 * low:+.1f} to {100 * high:+.1f}"
        if low < high
        else "too few jobs for an interval"
    )
    sentence = f"{name} {standing if low < high else 'against'} {other}: {100 * gain:+.1f} points ({interval})."
    return sentence[0].upper() + sentence[1:]


def difference(runs: pd.DataFrame, method: str, other: str) -> str:
    ours, theirs = (runs[runs["method"] == name] for name in (method, other))
    return compared(_called(method), _called(other), **gain(ours, theirs))


def against_rules(runs: pd.DataFrame) -> str:
    """The best model against the best rule, by their mean accuracies."""
    means = runs.groupby("method", sort=False)["accuracy"].mean()
    rules, models = means[means.index.isin(RULES)], means[~means.index.isin(RULES)]
    model, rule = models.idxmax(), rules.idxmax()
    best = f"The best model is {model}, at {models.max():.3f}, and the best rule is the {rule}, at {rules.max():.3f}."
    return f"{best} {difference(runs, model, rule)}"


def helped(gains: pd.DataFrame) -> str:
    """How many alignments (`variant`) gain on none, of `verdicts.gains`, with the best and the worst."""
    best, worst = (gains.loc[row] for row in (gains["gain"].idxmax(), gains["gain"].idxmin()))
    ends = [
        f"{row['method']} with {row['variant']}, at {100 * row['gain']:+.1f}"
        for row in (best, worst)
    ]
    return (
        f"Of {len(gains)} pairings of a model and an alignment, the interval is above zero for "
        f"{(gains['low'] > 0).sum() or 'none'} and below it for {(gains['high'] < 0).sum() or 'none'}. "
        f"The best is {ends[0]} points, and the worst is {ends[1]}."
    )


def by_site(leads: pd.DataFrame, name: str) -> str:
    """Where one method's `verdicts.lead_over_rules` is above zero, where below, and where in doubt."""
    ahead, behind = leads["low"] > 0, leads["high"] < 0
    standings = {"ahead of": ahead, "level with": ~ahead & ~behind, "behind": behind}
    found = {
        words: listed(leads["target"][rows]) for words, rows in standings.items() if rows.any()
    }
    parts = [
        f"{words} {'it' if index else 'the best rule'} on {found[words]}"
        for index, words in enumerate(found)
    ]
    return f"{name} is {'; '.join(parts)}."


def _called(method: str) -> str:
    return (
        f"the {method}"
        if method in RULES
        else "the history network"
        if method == "history"
        else method
    )
