"""The paper's claims, and other differences, each with a paired 95% interval."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval
from dcoral.features.rules import RULES
from dcoral.scoring.runs import by_pair
from dcoral.study.engine.records import check_same_jobs, published

Accuracies = dict[str, np.ndarray]  # by method: a row per draw, a column per pair
Statistic = Callable[[Accuracies], np.ndarray]  # gives a value per draw


def measure(
    runs: pd.DataFrame, statistic: Statistic, metric: str = "accuracy"
) -> tuple[float, float, float]:
    """Return a statistic of the methods' accuracies, and its interval over time and seeds."""
    check_same_jobs(runs)
    actual, draws = {}, {}
    for name, rows in runs.groupby("method"):
        value, draws[str(name)] = by_pair(rows, metric)
        actual[str(name)] = value[None]
    return float(statistic(actual)[0]), *interval(statistic(draws))


def gain(runs: pd.DataFrame, baseline: pd.DataFrame, metric: str = "accuracy") -> dict[str, float]:
    """Return how far one method is ahead of another, in its mean over the pairs.

    Parameters
    ----------
    runs, baseline : pandas.DataFrame
        The run records of one method each, scored on the same jobs.
    metric : {"accuracy", "min_max_accuracy"}
        What is compared.

    Returns
    -------
    dict
        ``gain``, as a share (0.01 is one point), and its paired 95% interval, ``low`` to ``high``.
        The interval resamples the seeds and each target's weeks (days, under eight weeks).
    """
    if runs["method"].nunique() != 1 or baseline["method"].nunique() != 1:
        raise ValueError("each side of a gain must hold the runs of exactly one method")
    both = pd.concat([runs.assign(method="ours"), baseline.assign(method="theirs")])
    value, low, high = measure(both, _lead("ours", "theirs"), metric)
    return {"gain": value, "low": low, "high": high}


def gains(runs: pd.DataFrame, by: str, baseline: str, within: str = "method") -> pd.DataFrame:
    """Return many gains at once, such as each method's gain from each variant over ``"none"``.

    Parameters
    ----------
    runs : pandas.DataFrame
        Run records. The rules among them are ignored.
    by : str
        The column whose values are compared, such as ``variant``.
    baseline : str
        The value of `by` that the others are compared with.
    within : str
        The column that is held fixed in each comparison.

    Returns
    -------
    pandas.DataFrame
        The columns `within` and `by`, then ``gain``, ``low`` and ``high`` as from `gain`.
    """
    models = runs[~runs["method"].isin(RULES)]
    return pd.DataFrame(
        {within: group, by: value, **gain(rows, part[part[by] == baseline])}
        for group, part in models.groupby(within, sort=False)
        for value, rows in part.groupby(by, sort=False)
        if value != baseline
    )


def lead_over_rules(runs: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """Return each model's gain, on each target, over whichever rule does best there.

    Parameters
    ----------
    runs : pandas.DataFrame
        Run records of models and rules.
    metric : {"accuracy", "min_max_accuracy"}
        What is compared.

    Returns
    -------
    pandas.DataFrame
        ``target`` and ``method``; ``gain``, ``low`` and ``high`` as from `gain`; and
        ``macro_f1_gain``, over the rule with the best macro-F1.
    """
    leads = []
    for target, part in runs.groupby("target", sort=False):
        is_rule = part["method"].isin(RULES)
        rules = part[is_rule].groupby("method")
        best = rules.get_group(rules[metric].mean().idxmax())
        for method, ours in part[~is_rule].dropna(subset=metric).groupby("method", sort=False):
            f1_gain = ours["macro_f1"].mean() - rules["macro_f1"].mean().max()
            lead = gain(ours, best, metric)
            leads.append({"target": target, "method": method, **lead, "macro_f1_gain": f1_gain})
    return pd.DataFrame(leads)


def format_gain(gain: float, low: float, high: float) -> str:
    """Return a gain and its interval as text, in points.

    Parameters
    ----------
    gain, low, high : float
        Shares, as from `gain`: 0.01 is one point.

    Returns
    -------
    str
        Such as ``+1.6 (+0.9 to +2.3)``.
    """
    return f"{100 * gain:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def gains_table(differences: pd.DataFrame, rows: str, columns: str) -> pd.DataFrame:
    """Return gains as a table, in points.

    Parameters
    ----------
    differences : pandas.DataFrame
        From `gains` or `lead_over_rules`.
    rows, columns : str
        The two columns of `differences` that label the table's rows and columns.

    Returns
    -------
    pandas.DataFrame
        Text, as from `format_gain`.
    """
    numbers = differences.set_index([rows, columns])[["gain", "low", "high"]]
    text = pd.Series([format_gain(*row) for row in numbers.to_numpy()], numbers.index)
    return text.unstack(sort=False).fillna("").rename_axis(index=None, columns=None)


def _lead(name: str, *rivals: str) -> Statistic:
    """A method's mean accuracy less its best rival's. By default every other model is a rival."""

    def lead(accuracies: Accuracies) -> np.ndarray:
        means = [accuracies[rival].mean(1) for rival in rivals or _other_models(accuracies, name)]
        return accuracies[name].mean(1) - np.max(means, 0)

    return lead


def _other_models(accuracies: Accuracies, name: str) -> list[str]:
    return [other for other in accuracies if other != name and other not in RULES]


def _smallest_lead(accuracies: Accuracies) -> np.ndarray:
    return (accuracies["DCORAL"] - accuracies["CNN"]).min(1)


def _steadiness(accuracies: Accuracies) -> np.ndarray:
    spreads = [accuracies[other].std(1) for other in _other_models(accuracies, "DCORAL")]
    return np.min(spreads, 0) - accuracies["DCORAL"].std(1)


class Claim(NamedTuple):
    text: str
    measured_as: str
    statistic: Statistic
    must_reach_published: bool = False  # otherwise it holds if the statistic is above 0


PUBLISHED_GAIN = Claim(
    "DCORAL beats CNN by the published mean", "its mean lead", _lead("DCORAL", "CNN"), True
)
CLAIMS = {
    1: [
        Claim("DCORAL beats CNN on every pair", "its smallest lead", _smallest_lead),
        PUBLISHED_GAIN,
        Claim(
            "DCORAL varies least across pairs", "the others' least s.d. minus its own", _steadiness
        ),
        Claim(
            "Bi-LSTM is the best backbone",
            "its lead over FF and CNN",
            _lead("Bi-LSTM", "FF", "CNN"),
        ),
    ],
    2: [
        Claim(
            "DCORAL has the best mean between weeks",
            "its lead over the best other method",
            _lead("DCORAL"),
        ),
        PUBLISHED_GAIN,
    ],
}


def paper_claims(runs: pd.DataFrame, number: int) -> pd.DataFrame:
    """Return a verdict on each claim that the paper makes of one of its tables.

    A claim holds if its whole 95% interval is above zero, does not hold if it is all below, and
    is otherwise undecided. For the claim about the size of DCORAL's lead, the published lead
    takes the place of zero; that claim is left out of Table 1 on logs other than the paper's.

    Parameters
    ----------
    runs : pandas.DataFrame
        Run records of the paper's methods, on one data set.
    number : int
        The paper's table: 1 between sites, or 2 between weeks.

    Returns
    -------
    pandas.DataFrame
        A row per claim: how it is ``measured as`` a figure, the ``published`` figure and
        ``ours`` (in points of accuracy), and the ``verdict``.
    """
    paper = published(number)
    theirs = {
        str(name): rows.to_numpy()[None] for name, rows in paper.groupby("method")["accuracy"]
    }
    same_pairs = set(zip(runs["source"], runs["target"])) == set(zip(paper.source, paper.target))
    rows = {}
    for claim in CLAIMS[number]:
        if claim.must_reach_published and not same_pairs:
            continue
        value, low, high = measure(runs, claim.statistic)
        stated = float(claim.statistic(theirs)[0])
        rows[claim.text] = {
            "measured as": claim.measured_as,
            "published": f"{100 * stated:+.1f}",
            "ours": format_gain(value, low, high),
            "verdict": _verdict(low, high, stated if claim.must_reach_published else 0),
        }
    return pd.DataFrame.from_dict(rows, "index")


def _verdict(low: float, high: float, threshold: float) -> str:
    if low > threshold:
        return "holds"
    if high < threshold:
        return "does not hold"
    return "undecided"


# As released.
verdicts = paper_claims
points = format_gain
in_points = gains_table
