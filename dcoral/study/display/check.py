"""Hold a notebook's fits to a stored run of the same profile, method by method and pair by pair."""

import json
import os
import uuid
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.common.files import write_text
from dcoral.features.rules import RULES
from dcoral.study.engine.experiment import PAPER_LOGS, Experiment
from dcoral.study.engine.records import COMMITTED, LABELS, load_results

QUICK = COMMITTED / "quick.csv"
# While publishing, this variable names a folder in which runs are stored, and not compared.
RENEW = "DCORAL_RENEW_QUICK"
PAIR = ["study", "dataset", "source", "target", "seed"]
# In accuracy, on one pair. Another processor acts like another seed, which moves a network most.
LIMITS = {**dict.fromkeys(RULES, 1e-4), "RF": 0.04, "XGB": 0.04}
OTHERS_LIMIT = 0.15
MEAN_LIMIT = 0.05
LOSS_FACTOR = 3  # by which the median alignment loss may move


def is_standard(experiment: Experiment) -> bool:
    """Return whether an experiment is on the paper's logs, as the committed records are.

    Parameters
    ----------
    experiment : Experiment
        From `start`.

    Returns
    -------
    bool
        False under ``smoke``, and on any other sources or targets.
    """
    if experiment.profile.name == "smoke" or set(experiment.given) - set(PAPER_LOGS):
        return False
    return experiment.sources == experiment.targets == list(PAPER_LOGS)


def check(runs: pd.DataFrame, experiment: Experiment) -> None:
    """Compare a notebook's runs with the stored ones, for the project's tests.

    It does nothing unless the logs and seeds are the defaults.

    Parameters
    ----------
    runs : pandas.DataFrame
        Run records.
    experiment : Experiment
        The one that made them.

    Raises
    ------
    AssertionError
        If an accuracy has moved by more than another processor explains, or its alignment loss
        has, or a method is another model or gives another's answers.
    """
    if not is_standard(experiment) or experiment.seeds != list(experiment.profile.seeds):
        return
    if renewed := os.environ.get(RENEW):
        write_text(Path(renewed) / f"{uuid.uuid4().hex}.csv", summed(runs).to_csv(index=False))
        return
    if experiment.profile.name == "paper":
        stored = summed(pd.concat(map(load_results, runs["study"].unique())))
    else:
        stored = load(QUICK)
    # Table 2 may be of another log, and a reader may check a study of their own.
    ours = summed(runs.merge(stored[["study", "dataset"]].drop_duplicates()))
    if found := departures(ours, stored):
        raise AssertionError("this run differs from the stored one:\n" + "\n".join(found))


def departures(ours: pd.DataFrame, stored: pd.DataFrame) -> list[str]:
    """Return a line for each way in which two results of `summed` differ."""
    both = ours.merge(stored, "left", LABELS, suffixes=("", "_stored"))
    found = []
    for (method, variant), rows in both.groupby(["method", "variant"], sort=False):
        gaps = rows["accuracy"] - rows["accuracy_stored"]
        loss, stored_loss = rows["alignment_loss"].median(), rows["alignment_loss_stored"].median()
        others = rows.merge(stored, on=PAIR, suffixes=("", "_other")).groupby("method_other")
        faults = {
            "it is another model, or was never stored": (
                rows["model"] != rows["model_stored"]
            ).any(),
            f"one pair has moved by {gaps.abs().max():.3f}": gaps.abs().max()
            > LIMITS.get(method, OTHERS_LIMIT),
            f"its mean has moved by {gaps.mean():+.3f}": abs(gaps.mean()) > MEAN_LIMIT,
            f"its alignment loss is {loss:.2g}, not {stored_loss:.2g}": not stored_loss
            / LOSS_FACTOR
            <= loss
            <= stored_loss * LOSS_FACTOR,
            # Two methods can score alike, so its answers must not be far nearer to another's.
            **{
                f"it answers as {other} does": _distance(pairs, "other")
                < _distance(pairs, "stored") / 4
                for other, pairs in others
                if gaps.notna().all()
            },
        }
        found += [f"{method} ({variant}): {fault}" for fault, holds in faults.items() if holds]
    return found


def _distance(runs: pd.DataFrame, whose: str) -> float:
    return np.abs(
        np.subtract(runs["confusion"].tolist(), runs[f"confusion_{whose}"].tolist())
    ).mean()


def summed(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each run's accuracy, alignment loss, model, and confusion counts over all its time."""
    return (
        runs.reindex(columns=[*LABELS, "accuracy", "alignment_loss"])
        .fillna({"alignment_loss": 0})
        .assign(
            model=[str(settings.get("model", "rule")) for settings in runs["settings"]],
            confusion=[np.sum(blocks, 0).tolist() for blocks in runs["confusion"]],
        )
    )


def load(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"variant": "str"}, converters={"confusion": json.loads})
