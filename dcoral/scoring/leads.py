"""The table of scores: each metric with its interval, and each method's lead over a rival."""

import numpy as np
import pandas as pd

from dcoral.features.rules import REQUEST_RULE
from dcoral.scoring.estimates import Estimate, Estimates, interval_table
from dcoral.scoring.metrics import METRICS, OF_CLASSES

INTERVALS = [f"{metric}_ci_{end}" for metric in METRICS for end in ("low", "high")]


def score_table(found: Estimates, rivals: list[str]) -> pd.DataFrame:
    """A row per method, as `score` returns it. Its leads are over the best other of `rivals`."""
    table = interval_table(found).reindex(columns=[*METRICS, *INTERVALS])
    table["own_class"] = [(method, "accuracy_own") in found for method in table.index]
    for metric in METRICS:
        if METRICS[metric].sign:
            columns = [f"{metric}_{part}" for part in ("rival", "lead", "low", "high")]
            leads = [_lead(found, method, metric, rivals) for method in table.index]
            table[columns] = pd.DataFrame(leads, table.index)
    return table


def _lead(found: Estimates, method: str, metric: str, rivals: list[str]) -> tuple:
    """The best rival that answered in the same way, the lead over it, and its interval; or NaNs.

    Own classes are compared with own classes, or failing that, classes from seconds with the same.
    The request rule's own class is also one from seconds: that of a job which ends at once.
    """
    sign = METRICS[metric].sign
    ways = [f"{metric}_own", f"{metric}_from_seconds"] if metric in OF_CLASSES else [metric]
    others = [rival for rival in rivals if rival != method]
    for way in ways:
        answers = [(rival, way) for rival in others]
        if REQUEST_RULE in others:
            answers.append((REQUEST_RULE, way.replace("_from_seconds", "_own")))
        alike = [answer for answer in answers if answer in found]
        if alike and (method, way) in found:
            rival, its_way = max(alike, key=lambda answer: sign * found[answer].value)
            ours, theirs = found[method, way], found[rival, its_way]
            lead = Estimate(sign * (ours.value - theirs.value), sign * (ours.draws - theirs.draws))
            return rival, *lead.with_interval()
    return np.nan, np.nan, np.nan, np.nan
