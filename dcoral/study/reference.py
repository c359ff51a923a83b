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
RENEW = "DCORAL_RENEW_QUICK"  # while publishing, names the file in which the run is stored before it is compared
PAIR = ["study", "dataset", "source", "target"]
# In accuracy, on one pair. Another processor's rounding acts like another seed, which moves a network the most.
LIMITS = {**dict.fromkeys(RULES, 1e-4), "RF": 0.04, "XGB": 0.04}
OTHERS_LIMIT, MEAN_LIMIT = 0.12, 0.05


def is_standard(experiment: Experiment) -> bool:
    """Whether this run should come out like the committed records."""
    if experiment.profile.name == "smoke" or set(experiment.given) - set(PAPER_LOGS):
        return False
    return experiment.sources == experiment.targets == list(PAPER_LOGS)


def check(runs: pd.DataFrame, experiment: Experiment) -> None:
    """Raise AssertionError if a run with the default parameters strays from the stored one."""
    if not is_standard(experiment) or experiment.seeds != list(experiment.profile.seeds):
        return
    if experiment.profile.name == "paper":
        stored = summed(pd.concat(map(load_results, runs["study"].unique())))
    else:
        if renewed := os.environ.get(RENEW):
            store(runs, Path(renewed))
        stored = load(Path(renewed or QUICK))
    ours = summed(runs)
    ours = ours[ours["dataset"].isin(stored["dataset"])]  # Table 2 may be of another log or month
    if found := departures(ours, stored):
        raise AssertionError("this run differs from the stored one:\n" + "\n".join(found))


def departures(ours: pd.DataFrame, stored: pd.DataFrame) -> list[str]:
    """A model can score much like a rule, so it must also not give a rule's answers."""
    both, found = ours.merge(stored, "left", LABELS, suffixes=("", "_stored")), []
    for (method, variant), rows in both.groupby(["method", "variant"], sort=False):
        name, gaps = f"{method} ({variant})", rows["accuracy"] - rows["accuracy_stored"]
        far = rows[~(gaps.abs() <= LIMITS.get(method, OTHERS_LIMIT))]
        found += [
            f"{name}, {r.source} → {r.target}: {r.accuracy:.3f} for {r.accuracy_stored:.3f}"
            for r in far.itertuples()
        ]
        if abs(gaps.mean()) > MEAN_LIMIT:
            found.append(f"{name}: its mean has moved by {gaps.mean():+.3f}")
        if far.empty and method not in RULES:
            drift = _distance(rows["confusion"], rows["confusion_stored"])
            rules = rows.merge(
                stored[stored["method"].isin(RULES)], on=PAIR, suffixes=("", "_rule")
            )
            found += [
                f"{name}: it answers as the {rule} does"
                for rule, pairs in rules.groupby("method_rule")
                if _distance(pairs["confusion"], pairs["confusion_rule"]) < drift / 4
            ]
    return found


def _distance(ours: pd.Series, theirs: pd.Series) -> float:
    """How many jobs lie in another cell of the confusion matrix, on the mean pair."""
    return float(np.abs(np.subtract(ours.tolist(), theirs.tolist())).sum(1).mean() / 2)


def summed(runs: pd.DataFrame) -> pd.DataFrame:
    """Each run's accuracy, and its confusion counts over all blocks of time."""
    counts = [np.sum(blocks, 0).tolist() for blocks in runs["confusion"]]
    return runs[[*LABELS, "accuracy"]].round(5).assign(confusion=counts)


def store(runs: pd.DataFrame, path: Path) -> None:
    every = pd.concat([load(path) if path.exists() else None, summed(runs)])
    write_text(path, every.drop_duplicates(LABELS, keep="last").to_csv(index=False))


def load(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"variant": "str"}, converters={"confusion": json.loads})


def largest_gap(runs: pd.DataFrame, committed: pd.DataFrame) -> float:
    """The most that a method's mean accuracy differs between this run and the committed ones."""
    cell = ["dataset", "source", "target", "method", "variant"]
    gaps = (
        runs.groupby(cell)["accuracy"].mean() - committed.groupby(cell)["accuracy"].mean()
    ).dropna()
    return float(gaps.groupby(["method", "variant"]).mean().abs().max())
