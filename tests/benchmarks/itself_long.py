"""How often a method is called different from itself on other seeds. It should be 1 time in 20."""

from itertools import combinations

import numpy as np
from measure import main, within

import dcoral
from dcoral import study

N_SEEDS = 30
LIMIT = 7.5  # per cent; the comparisons are few, and share their runs


def report(title, gains):
    differ = [gain["low"] > 0 or gain["high"] < 0 for gain in gains]
    within(f"{title}, of {len(differ)}", 100 * np.mean(differ), LIMIT, "%")


def under(profile):
    """FF on each of the six pairs, and on their mean, for every two groups of seeds."""
    experiment = study.Experiment(profile, seeds=range(N_SEEDS))
    models = {"FF": dcoral.FF(steps=experiment.profile.scale(600))}
    runs = experiment.run(
        study.grid(experiment, "itself", models, experiment.domains(), rules=False)
    )
    parts = [runs, *(pair for _, pair in runs.groupby(["source", "target"]))]
    for size in 3, 5:
        groups = [[group for _, group in part.groupby(part["seed"] // size)] for part in parts]
        gains = [study.gain(*two) for some in groups for two in combinations(some, 2)]
        report(f"{profile}, {size} seeds each", gains)


def smoke():
    under("smoke")


def quick():
    under("quick")


def paper():
    under("paper")


def pairs():
    """Every committed method, one seed against another, on all twelve sites and on each half."""
    runs = study.load_results("pairs").query("variant == 'headline'")
    sites = runs["target"].unique()
    gains = []
    for some in sites, sites[::2], sites[1::2]:
        for _, method in runs[runs[["source", "target"]].isin(set(some)).all(axis=1)].groupby(
            "method"
        ):
            seeds = [seed for _, seed in method.groupby("seed")]
            gains += [study.gain(*two) for two in combinations(seeds, 2)]
    report("pairs, one seed each", gains)


if __name__ == "__main__":
    main(smoke, quick, paper, pairs)
