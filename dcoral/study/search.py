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
from sklearn.base import BaseEstimator

from dcoral.features.paper import paper_features
from dcoral.features.rules import VOTE_RULE
from dcoral.study.adaptation import with_weights
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid, method
from dcoral.study.engine.profiles import Profile
from dcoral.study.engine.records import LABELS
from dcoral.study.engine.runner import Task

N_DRAWS = 20
N_SHORTLISTED = 5
N_FINALISTS = 3
N_SEEDS = 3  # of the finalists, and of the upper bound
PAIRS = [("Curie", "Ross"), ("Ross", "Intrepid"), ("Intrepid", "Curie"), ("Curie", "Graham")]
SAMPLE_SIZES = (80_000, 20_000)  # jobs of a pair's source, and of its target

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
# The candidates that `ranking` puts first in the committed search. A test holds the two together.
WINNERS = {"RF": "10", "XGB": "0", "FF": "5", "Bi-LSTM": "8", "CNN": "5"}

BOUND_WEIGHTS = (1.0, 30.0, 1000.0)
BOUND = "DCORAL (upper bound)"


def draw(name: str, candidate: str) -> dict[str, Any]:
    """A candidate's settings for one method. A draw is the same for all of the networks."""
    if candidate == DEFAULTS:
        return {}
    rng = np.random.default_rng(int(candidate))
    settings = {}
    for setting, choices in SPACES[name].items():
        if isinstance(choices, list):
            settings[setting] = choices[rng.integers(len(choices))]
        else:
            low, high = choices
            value = low * (high / low) ** rng.random()
            settings[setting] = type(low)(float(f"{value:.2g}"))  # two digits; counts stay whole
    return settings


def tuned(name: str, profile: Profile) -> BaseEstimator:
    """A method with the search's settings under `paper`, and with its defaults otherwise.

    DCORAL takes the CNN's settings, so that the CORAL loss is all that tells them apart.
    """
    searched = "CNN" if name == "DCORAL" else name
    candidate = WINNERS[searched] if profile.name == "paper" else DEFAULTS
    return method(name, profile, **draw(searched, candidate))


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


def bound(experiment: Experiment) -> pd.DataFrame:
    """Table 1's DCORAL under each CORAL weight (`variant`), for `upper_bound`."""
    model = tuned("DCORAL", experiment.profile)
    return with_weights(experiment, "bound", model, BOUND_WEIGHTS, N_SEEDS)


def upper_bound(runs: pd.DataFrame) -> pd.DataFrame:
    """Of `bound`'s runs, each pair's with its best weight, which takes target labels to choose."""
    means = runs.groupby(["source", "target", "variant"], as_index=False)["accuracy"].mean()
    best = means.loc[means.groupby(["source", "target"])["accuracy"].idxmax()]
    return runs.merge(best.drop(columns="accuracy")).assign(method=BOUND, variant="target labels")


def beside_bound(table1: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of the upper bound, and on the same seeds the CNN's, DCORAL's and vote rule's."""
    rivals = table1[table1["method"].isin([VOTE_RULE, "CNN", "DCORAL"])]
    rivals = rivals[rivals["seed"].isin(runs["seed"])]
    return pd.concat([rivals, upper_bound(runs)], ignore_index=True)


def paper_domain(experiment: Experiment, log: str) -> Domain:
    """Any log's jobs with the paper's features, even if it is not among the experiment's sites."""
    jobs = experiment.log(log)
    return Domain.of(log, jobs, paper_features(jobs))


def _run(
    experiment: Experiment,
    candidates: Mapping[str, Sequence[str]],
    pairs: list[tuple[str, str]],
    seeds: Sequence[int],
) -> pd.DataFrame:
    """The runs of each method's candidates, on samples of the pairs' logs."""
    tasks: list[Task] = []
    for pair in pairs:
        domains = {
            log: paper_domain(experiment, log).sample(most) for log, most in zip(pair, SAMPLE_SIZES)
        }
        for name in candidates:
            for candidate in candidates[name]:
                tasks += grid(
                    experiment,
                    "search",
                    {name: method(name, experiment.profile, **draw(name, candidate))},
                    domains,
                    pairs=[pair],
                    seeds=seeds,
                    dataset="used for tuning",
                    variant=candidate,
                    rules=False,
                )
    return experiment.run(tasks)
