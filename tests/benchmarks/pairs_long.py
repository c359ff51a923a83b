"""`study.benchmark` on one seed of an FF with its own loss, against the same fits made bare."""

import tempfile
from itertools import permutations

from joblib import Parallel, delayed
from measure import main, race, say

import dcoral
from dcoral import study
from dcoral.study.studies.pairs import SITES, SOURCE_JOBS, TARGET_JOBS


def mean_gap(hs, ht):
    return (hs.mean(0) - ht.mean(0)).square().mean()


def fit(X, y, X_target):
    return dcoral.FF(alignment=mean_gap).fit(X, y, X_target).predict(X_target)


def one_seed():
    experiment = study.Experiment("paper", targets=SITES)
    domains = [experiment.domain(name) for name in SITES]
    samples = [
        (source.sample(SOURCE_JOBS), target.sample(TARGET_JOBS))
        for source, target in permutations(domains, 2)
    ]

    def bare():
        Parallel(-1)(delayed(fit)(source.X, source.y, target.X) for source, target in samples)

    def ours():
        with tempfile.TemporaryDirectory() as folder:
            study.benchmark({"mine": dcoral.FF(alignment=mean_gap)}, seeds=[0], out=folder)

    say("benchmark, against its 132 bare fits", race(ours, bare, rounds=1), at_most=1.2)


if __name__ == "__main__":
    main(one_seed)
