"""The paper's claims, and other differences, each with a paired 95% interval."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval
from dcoral.features.rules import RULES
from dcoral.scoring.metrics import resampled_accuracy
from dcoral.study.engine.records import published

Accuracies = dict[str, np.ndarray]  # by method: a row per draw, a column per pair


def measure(
    runs: pd.DataFrame, statistic: Callable[[Accuracies], np.ndarray], metric: str = "accuracy"
) -> tuple[float, float, float]:
    """A statistic of the methods' accuracies, and its interval over blocks of time and seeds."""
    methods = dict(list(runs.groupby("method")))
    _check_paired(methods)
    actual = {
        name: rows.groupby(["source", "target"])[metric].mean().to_numpy()[None]
        for name, rows in methods.items()
    }
    draws = {name: resampled_accuracy(rows, metric).to_numpy() for name, rows in methods.items()}
    return float(statistic(actual)[0]), *interval(statistic(draws))


def _check_paired(methods: dict[Any, pd.DataFrame]) -> None:
    """A difference means something only between single methods that were scored on the same jobs."""
    scored = {}
    for name, rows in methods.items():
        if rows.duplicated(["source", "target", "seed"]).any():
            raise ValueError(
                f"the runs of {name} mix several methods, variants or data sets; select one of each"
            )
        pairs = rows.groupby(["source", "target"])["confusion"].first().droplevel("source")
        jobs = pd.Series(
            [f"{target} {np.sum(counts, 1).tolist()}" for target, counts in pairs.items()]
        )
        scored[name] = jobs.value_counts(normalize=True).round(9).to_dict()
    if any(jobs != next(iter(scored.values())) for jobs in scored.values()):
        targets = "; ".join(
            f"{name}: {', '.join(rows['target'].unique())}" for name, rows in methods.items()
        )
        raise ValueError(
            f"the runs are not paired, since they were scored on different jobs ({targets})"
        )


def gain(runs: pd.DataFrame, baseline: pd.DataFrame, metric: str = "accuracy") -> dict[str, float]:
    """How much one set of runs beats another on the same targets, in mean accuracy or `min_max_accuracy`."""
    if any(len(side[["method"]].drop_duplicates()) != 1 for side in (runs, baseline)):
        raise ValueError("each side of a gain must hold the runs of exactly one method")
    both = pd.concat([runs.assign(method="ours"), baseline.assign(method="theirs")])
    return dict(
        zip(
            ("gain", "low", "high"),
            measure(both, lambda a: a["ours"].mean(1) - a["theirs"].mean(1), metric),
        )
    )


def gains(runs: pd.DataFrame, by: str, baseline: str, within: str = "method") -> pd.DataFrame:
    """Within each method, say, the gain of each value of `by` over its `baseline` value."""
    rows = [
        {within: group, by: value, **gain(rows, part[part[by] == baseline])}
        for group, part in runs[~runs["method"].isin(RULES)].groupby(within, sort=False)
        for value, rows in part.groupby(by, sort=False)
        if value != baseline
    ]
    return pd.DataFrame(rows)


def lead_over_rules(runs: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """On each target, each model's gain over whichever rule does best there."""
    rows = []
    for target, part in runs.groupby("target", sort=False):
        rules = part[part["method"].isin(RULES)]
        best = rules[rules["method"] == rules.groupby("method")[metric].mean().idxmax()]
        for method, ours in (
            part[~part["method"].isin(RULES)].dropna(subset=metric).groupby("method", sort=False)
        ):
            f1 = ours["macro_f1"].mean() - rules.groupby("method")["macro_f1"].mean().max()
            rows.append(
                {
                    "target": target,
                    "method": method,
                    **gain(ours, best, metric),
                    "macro_f1_gain": f1,
                }
            )
    return pd.DataFrame(rows)


def points(gain: float, low: float, high: float) -> str:
    return f"{100 * gain:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def in_points(differences: pd.DataFrame, rows: str, columns: str) -> pd.DataFrame:
    text = differences.assign(
        text=[points(*row) for row in differences[["gain", "low", "high"]].to_numpy()]
    )
    return (
        text.set_index([rows, columns])["text"]
        .unstack(sort=False)
        .fillna("")
        .rename_axis(index=None, columns=None)
    )


def _lead(name: str, *rivals: str) -> Callable[[Accuracies], np.ndarray]:
    """A method's mean accuracy minus the best of its rivals': by default, all of the paper's other methods."""
    return lambda a: (
        a[name].mean(1) - np.max([a[rival].mean(1) for rival in rivals or _others(a, name)], 0)
    )


def _others(accuracies: Accuracies, name: str) -> list[str]:
    return [other for other in accuracies if other != name and other not in RULES]


def _steadiness(a: Accuracies) -> np.ndarray:
    return np.min([a[other].std(1) for other in _others(a, "DCORAL")], 0) - a["DCORAL"].std(1)


class Claim(NamedTuple):
    text: str
    measured_as: str
    statistic: Callable[[Accuracies], np.ndarray]
    must_reach_published: bool = False  # otherwise it holds if the statistic is above 0


PUBLISHED_GAIN = Claim(
    "DCORAL beats CNN by the published mean", "its mean lead", _lead("DCORAL", "CNN"), True
)
CLAIMS = {
    1: [
        Claim(
            "DCORAL beats CNN on every pair",
            "its smallest lead",
            lambda a: (a["DCORAL"] - a["CNN"]).min(1),
        ),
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


def verdicts(runs: pd.DataFrame, number: int) -> pd.DataFrame:
    """The claims that the paper makes of its Table 1 or 2, judged on `runs`. Figures are in points of accuracy."""
    theirs = {
        name: rows["accuracy"].to_numpy()[None]
        for name, rows in published(number).groupby("method")
    }
    rows: dict[str, dict[str, Any]] = {}
    for claim, measured, statistic, must_reach_published in CLAIMS[number]:
        (value, low, high), stated = measure(runs, statistic), float(statistic(theirs)[0])
        bar = stated if must_reach_published else 0
        verdict = "holds" if low > bar else "does not hold" if high < bar else "undecided"
        rows[claim] = {
            "measured as": measured,
            "published": f"{100 * stated:+.1f}",
            "ours": points(value, low, high),
            "verdict": verdict,
        }
    return pd.DataFrame.from_dict(rows, "index")
