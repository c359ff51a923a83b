"""`study.benchmark` on one seed of an FF with its own loss, against the same fits made bare."""

import tempfile

from joblib import Parallel, delayed
from measure import main, race, say

import dcoral
from dcoral import study
from dcoral.study.studies.pairs import SITES, SOURCE_JOBS, TARGET_JOBS


def mean_gap(hs, ht):
    return (hs.mean(0) - ht.mean(0)).square().mean()


def fit(X, y, X_target):
    return dcoral.FF(alignment=mean_gap).fit(X, y, X_target).predict(X_target)


def fit_unadapted(X, y, targets):
    return list(map(dcoral.FF().fit(X, y).predict, targets))


def one_seed():
    experiment = study.Experiment("paper", targets=SITES)
    domains = [experiment.domain(name) for name in SITES]
    sources = [domain.sample(SOURCE_JOBS) for domain in domains]
    targets = [domain.sample(TARGET_JOBS).X for domain in domains]
    fits = []
    for number, source in enumerate(sources):
        others = targets[:number] + targets[number + 1 :]
        fits += [delayed(fit)(source.X, source.y, target) for target in others]
        fits.append(delayed(fit_unadapted)(source.X, source.y, others))
    Parallel(-1)(fits[:4])  # so that neither side pays for starting the workers

    def bare():
        Parallel(-1)(fits)

    def ours():
        with tempfile.TemporaryDirectory() as folder:
            study.benchmark({"mine": dcoral.FF(alignment=mean_gap)}, seeds=[0], out=folder)

    say("benchmark, against its 144 bare fits", race(ours, bare, rounds=1), at_most=1.2)


if __name__ == "__main__":
    main(one_seed)
