"""How well a site's errors can be predicted, by rules and by models trained on its own past."""

import numpy as np
import pandas as pd

from dcoral.common.resampling import interval, mean_draws, sample_rows, time_blocks
from dcoral.features.paper import pbs_features
from dcoral.features.rules import (
    COMMONEST,
    LAST_JOB_RULE,
    REQUEST_RULE,
    RULES,
    VOTE_RULE,
    rule_classes,
)
from dcoral.labels import label
from dcoral.logs.clock import local_time
from dcoral.logs.table import finished

NETWORK, TREES, ADAPTED = "history network", "XGB, own past", "DCORAL, own past"
PLAIN_NAMES = {
    COMMONEST: "the commonest band",
    REQUEST_RULE: "the request alone",
    LAST_JOB_RULE: "the user's last job",
    VOTE_RULE: "a vote of recent jobs",
    TREES: "trees, trained here",
    ADAPTED: "network, trained here",
    NETWORK: "the network",
}


def accuracies(
    jobs: pd.DataFrame, predictions: pd.DataFrame, steps: int, trees: int
) -> pd.DataFrame | None:
    """Accuracy on the later half of the log, and each predictor's lead over the best rule, with 95% intervals."""
    done, y = np.flatnonzero(finished(jobs)), label(jobs)
    later = done[len(done) // 2 :]
    past = np.flatnonzero(jobs["end"] <= jobs["submit"].iloc[later[0]])
    blocks = time_blocks(local_time(jobs)[later])
    if len(past) == 0 or len(np.unique(blocks)) < 3:
        return None

    from dcoral.models.neural import DCORAL
    from dcoral.models.trees import XGB

    past, X = past[sample_rows(len(past), 60_000)], pbs_features(jobs).to_numpy(np.float32)
    predicted = {COMMONEST: np.bincount(y[past]).argmax(), **rule_classes(jobs).iloc[later]}
    for name, model in (TREES, XGB(n_estimators=trees)), (ADAPTED, DCORAL(steps=steps)):
        predicted[name] = model.fit(X[past], y[past], X_target=X[later]).predict(X[later])
    predicted[NETWORK] = predictions["predicted_class"].iloc[later]
    right = {name: np.asarray(classes) == y[later] for name, classes in predicted.items()}
    draws = {name: mean_draws(hits, blocks) for name, hits in right.items()}
    best = max(RULES, key=lambda rule: right[rule].mean())
    rows = {
        name: (
            hits.mean(),
            *interval(draws[name]),
            hits.mean() - right[best].mean(),
            *interval(draws[name] - draws[best]),
        )
        for name, hits in right.items()
    }
    return pd.DataFrame.from_dict(
        rows, "index", columns=["accuracy", "low", "high", "lead", "lead_low", "lead_high"]
    )
