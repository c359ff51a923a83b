"""The table of scores: each metric with its interval, and each method's lead over a rival."""

import numpy as np
import pandas as pd

from dcoral.scoring.estimates import Estimates, interval_table, lead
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
    """
    sign = METRICS[metric].sign
    ways = [f"{metric}_own", f"{metric}_from_seconds"] if metric in OF_CLASSES else [metric]
    for way in ways:
        alike = [rival for rival in rivals if rival != method and (rival, way) in found]
        if alike and (method, way) in found:
            best = max(alike, key=lambda rival: sign * found[rival, way].value)
            return best, *lead(found[method, way], found[best, way], sign).with_interval()
    return np.nan, np.nan, np.nan, np.nan
