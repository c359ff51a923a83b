"""Hold a notebook's fits to a stored run of the same profile, method by method and pair by pair."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.common.files import write_text
from dcoral.features.rules import RULES
from dcoral.study.engine.experiment import PAPER_LOGS, Experiment
from dcoral.study.engine.records import COMMITTED, LABELS, load_results

QUICK = COMMITTED / "quick.csv"
# While publishing, this variable names the file in which a run is stored before it is compared.
RENEW = "DCORAL_RENEW_QUICK"
PAIR = ["study", "dataset", "source", "target"]
# In accuracy, on one pair. Another processor acts like another seed, which moves a network most.
LIMITS = {**dict.fromkeys(RULES, 1e-4), "RF": 0.04, "XGB": 0.04}
OTHERS_LIMIT = 0.12
MEAN_LIMIT = 0.05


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
        If an accuracy has moved by more than another processor explains, or a model gives a
        rule's answers.
    """
    if not is_standard(experiment) or experiment.seeds != list(experiment.profile.seeds):
        return
    if experiment.profile.name == "paper":
        stored = summed(pd.concat(map(load_results, runs["study"].unique())))
    else:
        if renewed := os.environ.get(RENEW):
            store(runs, Path(renewed))
        stored = load(Path(renewed or QUICK))
    ours = summed(runs[runs["dataset"].isin(stored["dataset"])])  # Table 2 may be of another log
    if found := departures(ours, stored):
        raise AssertionError("this run differs from the stored one:\n" + "\n".join(found))


def departures(ours: pd.DataFrame, stored: pd.DataFrame) -> list[str]:
    """Return a line for each way in which two results of `summed` differ."""
    both = ours.merge(stored, "left", LABELS, suffixes=("", "_stored"))
    rules = stored[stored["method"].isin(RULES)]
    found = []
    for (method, variant), rows in both.groupby(["method", "variant"], sort=False):
        name = f"{method} ({variant})"
        gaps = rows["accuracy"] - rows["accuracy_stored"]
        far = rows[~(gaps.abs() <= LIMITS.get(method, OTHERS_LIMIT))]  # or never stored
        found += [
            f"{name}, {run.source} → {run.target}: {run.accuracy:.3f} for {run.accuracy_stored:.3f}"
            for run in far.itertuples()
        ]
        if abs(gaps.mean()) > MEAN_LIMIT:
            found.append(f"{name}: its mean has moved by {gaps.mean():+.3f}")
        # A model can score much like a rule, so its answers must not be far nearer to a rule's
        # than to its own stored ones.
        if far.empty and method not in RULES:
            drift = _distance(rows, "confusion_stored")
            beside_rules = rows.merge(rules, on=PAIR, suffixes=("", "_rule"))
            for rule, pairs in beside_rules.groupby("method_rule"):
                if _distance(pairs, "confusion_rule") < drift / 4:
                    found.append(f"{name}: it answers as the {rule} does")
    return found


def _distance(runs: pd.DataFrame, other: str) -> float:
    """Return the mean absolute difference between `confusion` and the counts in column `other`."""
    return np.abs(np.subtract(runs["confusion"].tolist(), runs[other].tolist())).mean()


def summed(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each run's accuracy, and its confusion counts over all blocks of time."""
    counts = [np.sum(blocks, 0).tolist() for blocks in runs["confusion"]]
    return runs[[*LABELS, "accuracy"]].round(5).assign(confusion=counts)


def store(runs: pd.DataFrame, path: Path) -> None:
    """Write these runs over those with their labels, and keep the rest.

    Readers' copies of earlier notebooks are still checked against runs that today's do not make.
    """
    every = pd.concat([load(path if path.exists() else QUICK), summed(runs)])
    latest = every.drop_duplicates(LABELS, keep="last").sort_values(LABELS)
    write_text(path, latest.to_csv(index=False))


def load(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"variant": "str"}, converters={"confusion": json.loads})


def largest_gap(runs: pd.DataFrame, committed: pd.DataFrame) -> float:
    """Return the most that a method's mean accuracy differs between two sets of runs."""
    cell = ["dataset", "source", "target", "method", "variant"]
    gaps = runs.groupby(cell)["accuracy"].mean() - committed.groupby(cell)["accuracy"].mean()
    return float(gaps.groupby(["method", "variant"]).mean().abs().max())
