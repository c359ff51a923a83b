"""How well the vote does when its two constants are tuned, as the network's settings were."""

from itertools import product

import pandas as pd

from dcoral.features.rules import vote_class
from dcoral.labels import label
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.logs.table import finished
from dcoral.study.engine.experiment import Experiment

FADINGS = (0.6, 0.7, 0.8, 0.9, 0.95)
REQUEST_VOTES = (0.3, 1.0, 2.0, 4.0, 8.0)
SETTINGS = ["fading", "request_vote"]


def votes(experiment: Experiment) -> pd.DataFrame:
    """The vote's accuracy on each log, under each setting."""
    rows = []
    for name in PUBLIC_LOGS if experiment.have(*PUBLIC_LOGS) else experiment.targets:
        jobs = experiment.log(name)
        classes = label(jobs)
        done = finished(jobs)
        for fading, request_vote in product(FADINGS, REQUEST_VOTES):
            right = vote_class(jobs, fading=fading, request_vote=request_vote) == classes
            rows.append((name, fading, request_vote, right[done].mean()))
    return pd.DataFrame(rows, columns=["log", *SETTINGS, "accuracy"])
