"""The paper's best chance: an equal random search for each of its methods, on the tuning logs."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from dcoral.features.paper import paper_features
from dcoral.features.rules import VOTE_RULE
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import METHODS, grid, method
from dcoral.study.engine.profiles import Profile
from dcoral.study.engine.runner import Task

N_DRAWS, N_FINALISTS = 20, 5
# As in Table 1, a model is scored at another site. Every draw meets the first pair, and the finalists the rest too.
FIRST_PAIRS = [("Curie", "Ross")]
FINAL_PAIRS = [("Ross", "Intrepid"), ("Intrepid", "Curie"), ("Curie", "Graham")]
SOURCE_JOBS, TARGET_JOBS = 80_000, 20_000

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
    "DCORAL": _NETWORK | {"weight": (0.1, 10_000.0)},
}
WINNERS = {
    "RF": 2,
    "XGB": 0,
    "FF": 5,
    "Bi-LSTM": 1,
    "CNN": 15,
    "DCORAL": 15,
}  # the draws that `search` ranks first

BOUND_WEIGHTS = (0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0)
BOUND = "DCORAL (upper bound)"


def draw(name: str, number: int) -> dict[str, Any]:
    """A method's settings. A draw is the same for all of the networks, so DCORAL's is the CNN's and a weight."""
    rng, settings = np.random.default_rng(number), {}
    for setting, choices in SPACES[name].items():
        if isinstance(choices, list):
            settings[setting] = choices[rng.integers(len(choices))]
        else:
            low, high = choices
            settings[setting] = type(low)(float(f"{low * (high / low) ** rng.random():.2g}"))
    return settings


def tuned(name: str, profile: Profile) -> BaseEstimator:
    """A method with its winning draw. The shorter profiles keep the defaults, which one seed can speak for."""
    return method(name, profile, **draw(name, WINNERS[name]) if profile.name == "paper" else {})


def search(experiment: Experiment) -> pd.DataFrame:
    """A run for each method, draw (`variant`) and pair. `ranking` orders the draws."""
    real = experiment.have(*chain(*FIRST_PAIRS, *FINAL_PAIRS))
    first_pairs, final_pairs = (
        (FIRST_PAIRS, FINAL_PAIRS) if real else (experiment.pairs[:1], experiment.pairs[1:2])
    )
    first = _run(
        experiment, dict.fromkeys(METHODS, range(experiment.profile.scale(N_DRAWS))), first_pairs
    )
    finalists = {name: ranking(first, name).index[:N_FINALISTS] for name in METHODS}
    return pd.concat([first, _run(experiment, finalists, final_pairs)], ignore_index=True)


def ranking(runs: pd.DataFrame, name: str) -> pd.Series:
    """The mean accuracy of each of a method's draws that met every pair, best first."""
    scores = runs[runs["method"] == name].pivot(
        index="variant", columns=["source", "target"], values="accuracy"
    )
    return scores.dropna().mean(axis=1).rename(int).sort_values(ascending=False, kind="stable")


def winners(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's best draw, beside the worst of its finalists."""
    rows = {}
    for name in METHODS:
        ranked = ranking(runs, name)
        settings = ", ".join(
            f"{setting}={value}" for setting, value in draw(name, ranked.index[0]).items()
        )
        rows[name] = settings, f"{ranked.iloc[0]:.3f}", f"{ranked.iloc[-1]:.3f}"
    return pd.DataFrame(rows, ["settings", "accuracy", "last finalist's"]).T.rename_axis("method")


def bound(experiment: Experiment) -> pd.DataFrame:
    """Table 1's DCORAL under each CORAL weight (`variant`), for `upper_bound`."""
    profile = experiment.profile
    tasks = partial(
        grid,
        experiment,
        "bound",
        domains=experiment.domains(),
        seeds=experiment.seeds[:3],
        rules=False,
    )
    fits: list[Task] = []
    for weight in sorted({*BOUND_WEIGHTS, draw("DCORAL", WINNERS["DCORAL"])["weight"]}):
        fits += tasks(
            {"DCORAL": tuned("DCORAL", profile).set_params(weight=weight)}, variant=f"{weight:g}"
        )
    return experiment.run(fits)


def upper_bound(runs: pd.DataFrame) -> pd.DataFrame:
    """Of `bound`'s runs, each pair's with its best weight. That takes the target's labels, so it is no method."""
    means = runs.groupby(["source", "target", "variant"], as_index=False)["accuracy"].mean()
    best = means.loc[means.groupby(["source", "target"])["accuracy"].idxmax()].drop(
        columns="accuracy"
    )
    return runs.merge(best).assign(method=BOUND, variant="target labels")


def beside_bound(table1: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """The upper bound with what it has to beat."""
    rivals = table1[table1["method"].isin([VOTE_RULE, "CNN", "DCORAL"])]
    return pd.concat([rivals, upper_bound(runs)], ignore_index=True)


def _run(
    experiment: Experiment, draws: Mapping[str, Sequence[int]], pairs: list[tuple[str, str]]
) -> pd.DataFrame:
    logs = {name: experiment.log(name) for name in chain(*pairs)}
    whole = {name: Domain.of(name, jobs, paper_features(jobs)) for name, jobs in logs.items()}
    samples = {
        (source, target): {
            source: whole[source].sample(SOURCE_JOBS),
            target: whole[target].sample(TARGET_JOBS),
        }
        for source, target in pairs
    }
    labels: dict[str, Any] = {"seeds": [0], "dataset": "used for tuning", "rules": False}
    return experiment.run(
        task
        for pair, domains in samples.items()
        for name, numbers in draws.items()
        for number in numbers
        for models in [{name: method(name, experiment.profile, **draw(name, number))}]
        for task in grid(
            experiment, "search", models, domains, pairs=[pair], variant=str(number), **labels
        )
    )
