"""The paper's best chance: an equal random search for each of its methods, on the tuning logs.

A candidate is a set of settings: a random draw, named by its number, or the method's defaults.
The search has three rounds. Every draw is scored on one pair of logs, the best five on all four
pairs, and the best three of those, with the defaults, on three seeds. As in Table 1, a model is
always scored at another site than it was trained on.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import loguniform

from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid
from dcoral.study.engine.records import LABELS
from dcoral.study.studies.methods import method

N_DRAWS = 20
N_SHORTLISTED = 5
N_FINALISTS = 3
N_SEEDS = 3  # of the finalists
PAIRS = [("Curie", "Ross"), ("Ross", "Intrepid"), ("Intrepid", "Curie"), ("Curie", "Graham")]
TARGET_JOBS = 20_000

# A pair of numbers is a range on a log scale, and a list is a choice.
_NETWORK = {"steps": (200, 3000), "learning_rate": (5e-4, 0.1), "scaling": ["log", "log", "zscore"]}
SPACES: dict[str, dict[str, Any]] = {
    "RF": {"n_estimators": (50, 200), "min_samples_leaf": (1, 100), "max_rows": (2000, 40_000)},
    "XGB": {
        "n_estimators": (20, 400),
        "learning_rate": (0.02, 0.4),
        "max_depth": [2, 3, 4, 6, 8, 10],
    },
    "FF": _NETWORK,
    "Bi-LSTM": _NETWORK,
    "CNN": _NETWORK,
}
DEFAULTS = "defaults"


def draw(name: str, candidate: str) -> dict[str, Any]:
    """A candidate's settings for one method. A draw is the same for all of the networks."""
    if candidate == DEFAULTS:
        return {}
    rng = np.random.default_rng(int(candidate))
    settings = {}
    for setting, choices in SPACES[name].items():
        if isinstance(choices, list):
            settings[setting] = rng.choice(choices).item()
        else:
            low, high = choices
            value = loguniform.rvs(low, high, random_state=rng)
            settings[setting] = type(low)(float(f"{value:.2g}"))  # two digits; counts stay whole
    return settings


def search(experiment: Experiment) -> pd.DataFrame:
    """A run for each method, candidate (`variant`), pair and seed that the three rounds reach."""
    pairs = PAIRS if experiment.have(*chain(*PAIRS)) else experiment.pairs[:2]
    draws = [str(number) for number in range(experiment.profile.scale(N_DRAWS))]
    first = _run(experiment, dict.fromkeys(SPACES, draws), pairs[:1], [0])
    shortlist = {name: list(ranking(first, name).index[:N_SHORTLISTED]) for name in SPACES}
    second = _run(experiment, shortlist, pairs, [0])
    finalists = {name: [*ranking(second, name).index[:N_FINALISTS], DEFAULTS] for name in SPACES}
    third = _run(experiment, finalists, pairs, experiment.seeds[:N_SEEDS])
    return pd.concat([first, second, third]).drop_duplicates(LABELS, ignore_index=True)


def ranking(runs: pd.DataFrame, name: str) -> pd.Series:
    """The scores of a method's candidates that reached the last round in `runs`, best first.

    A score is the mean over pairs of the worst seed's accuracy, so unstable training loses.
    """
    accuracy = runs[runs["method"] == name].pivot(
        index=["source", "target", "seed"], columns="variant", values="accuracy"
    )
    worst = accuracy.dropna(axis="columns").groupby(["source", "target"]).min()
    return worst.mean().sort_values(ascending=False, kind="stable")


def _run(
    experiment: Experiment,
    candidates: Mapping[str, Sequence[str]],
    pairs: list[tuple[str, str]],
    seeds: Sequence[int],
) -> pd.DataFrame:
    """The runs of each method's candidates, on samples of the pairs' logs."""
    models = {
        (name, candidate): method(name, experiment.profile, **draw(name, candidate))
        for name in candidates
        for candidate in candidates[name]
    }
    domains = {log: experiment.domain(log) for log in chain(*pairs)}
    sampled = experiment.with_profile(target_jobs=experiment.profile.target_jobs or TARGET_JOBS)
    return experiment.run(
        grid(
            sampled,
            "search",
            models,
            domains,
            pairs=pairs,
            seeds=seeds,
            dataset="used for tuning",
            rules=False,
        )
    )
