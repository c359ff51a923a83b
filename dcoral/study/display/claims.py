"""The paper's claims and its published figures, set against run records."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import FEWEST
from dcoral.scoring.estimates import side
from dcoral.scoring.runs import Scores, Statistic, as_scores, lacking, mean_lead, measure, of_sites
from dcoral.study.display.gains import format_gain
from dcoral.study.engine.records import published

RIVALS = ("RF", "XGB", "FF", "Bi-LSTM", "CNN")  # of DCORAL, in the paper
VERDICTS = {"above": "holds", "below": "does not hold", "across": "undecided"}


class Claim(NamedTuple):
    text: str
    measured_as: str
    statistic: Statistic


def _smallest_lead(scores: Scores) -> Any:
    return (scores["DCORAL"] - scores["CNN"]).min(-1)


def _steadiness(scores: Scores) -> Any:
    spreads = [scores[rival].std(-1) for rival in RIVALS if rival in scores]
    return np.min(spreads, 0) - scores["DCORAL"].std(-1)


EVERY_PAIR = Claim("DCORAL beats CNN on every pair", "its smallest lead", _smallest_lead)
AS_PUBLISHED = Claim(
    "DCORAL beats CNN by the published mean", "its mean lead", mean_lead("DCORAL", "CNN")
)
STEADIEST = Claim(
    "DCORAL varies least across pairs", "the others' least s.d. minus its own", _steadiness
)
BACKBONE = Claim(
    "Bi-LSTM is the best backbone", "its lead over FF and CNN", mean_lead("Bi-LSTM", "FF", "CNN")
)
BEST_WEEKLY = Claim(
    "DCORAL has the best mean between weeks",
    "its lead over the best other method",
    mean_lead("DCORAL", *RIVALS),
)
CLAIMS = {1: [EVERY_PAIR, AS_PUBLISHED, STEADIEST, BACKBONE], 2: [BEST_WEEKLY, AS_PUBLISHED]}


def paper_claims(runs: pd.DataFrame, number: int) -> pd.DataFrame:
    """Return a verdict on each claim that the paper makes of one of its tables.

    A claim holds if its whole 95% interval is above zero, does not hold if it is all below, and
    is otherwise undecided. For the claim about the size of DCORAL's lead, the published lead
    takes the place of zero; that claim is left out of Table 1 on logs other than the paper's,
    unless they are those of the `pairs` study. With too little for an interval there is no
    verdict, and the column says what one needs.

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
    theirs = mean_cells(published(number))
    runs = runs[runs["method"].isin(theirs.columns)]
    pairs = set(zip(runs["source"], runs["target"]))
    rows = {}
    for claim in CLAIMS[number]:
        if claim is AS_PUBLISHED and pairs != set(theirs.index) and not of_sites(runs):
            continue
        stated = claim.statistic(as_scores(theirs))
        value, low, high = measure(
            runs, claim.statistic, these_pairs=claim is EVERY_PAIR
        ).with_interval()
        ours = format_gain(value, low, high)
        if claim is STEADIEST and len(pairs) < FEWEST:
            ours, verdict = "", f"needs {FEWEST} pairs"
        elif found := side(low, high, stated if claim is AS_PUBLISHED else 0):
            verdict = VERDICTS[found]
        else:
            verdict = f"needs {lacking(runs)}"
        rows[claim.text] = claim.measured_as, f"{100 * stated:+.1f}", ours, verdict
    return pd.DataFrame.from_dict(
        rows, "index", columns=["measured as", "published", "ours", "verdict"]
    )


def agreement_with_published(runs: pd.DataFrame) -> pd.DataFrame:
    """Measure how closely each method follows its row of the paper's Table 1.

    Parameters
    ----------
    runs : DataFrame
        Run records on the paper's six pairs: those of `table1`, or one `variant` of `literal`.

    Returns
    -------
    DataFrame
        A row per method of the paper: the `correlation` between our six cells and the published
        ones, and their mean absolute `distance` in accuracy. NaN for a method that was not run.
    """
    theirs = mean_cells(published(1))
    ours = mean_cells(runs).reindex_like(theirs)
    return pd.DataFrame(
        {"correlation": theirs.corrwith(ours), "distance": (theirs - ours).abs().mean()}
    )


def mean_cells(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean accuracy over seeds, with a row per (source, target) and a column per method."""
    return runs.pivot_table("accuracy", ["source", "target"], "method", sort=False)
