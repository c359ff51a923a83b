"""Differences between methods' runs, each with a paired 95% interval."""

import numpy as np
import pandas as pd

from dcoral.common.checks import check_choice
from dcoral.features.rules import RULES
from dcoral.scoring.runs import COMPARABLE, mean_lead, measure, methods_apart


def gain(runs: pd.DataFrame, baseline: pd.DataFrame, metric: str = "accuracy") -> dict[str, float]:
    """Return how far one method is ahead of another, in its mean over the pairs.

    Parameters
    ----------
    runs, baseline : pandas.DataFrame
        The run records of one method each, scored on the same jobs.
    metric : {"accuracy", "macro_f1", "balanced_accuracy", "min_max_accuracy", "mae"}
        What is compared.

    Returns
    -------
    dict
        ``gain``, as a share (0.01 is one point) or for "mae" in seconds saved, and its paired 95%
        interval, ``low`` to ``high``. That resamples the seeds and each target's weeks (days,
        under eight weeks); for the runs of `benchmark` it resamples the sites. With under three
        of any of these, its ends are NaN.
    """
    check_choice("metric", metric, COMPARABLE)
    if runs["method"].nunique() != 1 or baseline["method"].nunique() != 1:
        raise ValueError("each side of a gain must hold the runs of exactly one method")
    both = pd.concat([runs.assign(method="ours"), baseline.assign(method="theirs")])
    lead = mean_lead("theirs", "ours") if metric == "mae" else mean_lead("ours", "theirs")
    found = measure(both, lead, metric)
    return dict(zip(["gain", "low", "high"], found.with_interval()))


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
    for target, part in methods_apart(runs).groupby("target", sort=False):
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
        Such as ``+1.6 (+0.9 to +2.3)``, or ``+1.6`` if there is no interval.
    """
    if np.isnan(low):
        return f"{100 * gain:+.1f}"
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
