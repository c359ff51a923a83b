"""Hold a notebook's fits to a stored run of the same profile, method by method and pair by pair."""

import json
import os
import uuid
from collections.abc import Iterator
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
    return [
        f"{method} ({variant}): {fault}"
        for (method, variant), runs in both.groupby(["method", "variant"], sort=False)
        for fault in _faults(runs, stored, LIMITS.get(method, OTHERS_LIMIT))
    ]


def _faults(runs: pd.DataFrame, stored: pd.DataFrame, limit: float) -> Iterator[str]:
    """What is wrong with one method's runs, which have the stored ones' columns beside theirs."""
    if (runs["model"] != runs["model_stored"]).any():
        yield "it is another model, or was never stored"
    if runs["model_stored"].hasnans:
        return
    gaps = runs["accuracy"] - runs["accuracy_stored"]
    if (largest := gaps.abs().max()) > limit:
        yield f"one pair has moved by {largest:.3f}"
    if abs(gaps.mean()) > MEAN_LIMIT:
        yield f"its mean has moved by {gaps.mean():+.3f}"
    loss, expected = runs[["alignment_loss", "alignment_loss_stored"]].median()
    if not expected / LOSS_FACTOR <= loss <= expected * LOSS_FACTOR:
        yield f"its alignment loss is {loss:.2g}, not {expected:.2g}"
    # Two methods can score alike, so its answers must not be far nearer to another's.
    others = runs.merge(stored, on=PAIR, suffixes=("", "_other"))
    for other, pairs in others.groupby("method_other"):
        if _distance(pairs, "confusion_other") < _distance(pairs, "confusion_stored") / 4:
            yield f"it answers as {other} does"


def _distance(runs: pd.DataFrame, column: str) -> float:
    return np.abs(np.stack(runs["confusion"]) - np.stack(runs[column])).mean()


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
