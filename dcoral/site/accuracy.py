"""How well a site's runtimes can be predicted. This is the report's only use of torch."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.resampling import sample_rows
from dcoral.features.paper import pbs_features
from dcoral.features.rules import COMMONEST, rule_classes
from dcoral.history.calibration import score_soft_walltime
from dcoral.labels import label
from dcoral.logs.table import finished
from dcoral.models.neural import DCORAL
from dcoral.models.trees import XGB
from dcoral.scheduler.estimates import forecast
from dcoral.scoring.score import score
from dcoral.site.tables import ADAPTED, NETWORK, TREES
from dcoral.site.verdict import too_little_to_show

MOST_TRAINED_ON = 60_000


class Models(NamedTuple):
    predictions: pd.DataFrame  # of a network that never saw the site
    accuracy: pd.DataFrame | None  # None if the log is too short
    soft_scores: dict[str, float]


def try_models(jobs: pd.DataFrame, steps: int, trees: int) -> Models:
    """Predict a log's runtimes, and score the predictors."""
    predictions = forecast(jobs)
    return Models(
        predictions,
        accuracies(jobs, predictions, steps, trees),
        score_soft_walltime(jobs, predictions["soft_walltime"]),
    )


def accuracies(
    jobs: pd.DataFrame, predictions: pd.DataFrame, steps: int, trees: int
) -> pd.DataFrame | None:
    """Each predictor's accuracy on the later half of the log, and its lead over the best rule."""
    done = finished(jobs)
    if too_little_to_show(jobs[done]):
        return None
    later = done & (done.cumsum() > done.sum() // 2)
    past = np.flatnonzero(jobs["end"] <= jobs["submit"][later].min())
    if len(past) == 0:
        return None
    past = past[sample_rows(len(past), MOST_TRAINED_ON)]
    X = pbs_features(jobs).to_numpy(np.float32)
    y = label(jobs)

    classes = rule_classes(jobs)[later]
    classes.insert(0, COMMONEST, np.bincount(y[past]).argmax())
    best_rule = classes.eq(y[later], axis=0).mean().idxmax()
    for name, model in (TREES, XGB(n_estimators=trees)), (ADAPTED, DCORAL(steps=steps)):
        classes[name] = model.fit(X[past], y[past], X_target=X[later]).predict(X[later])
    classes[NETWORK] = predictions["predicted_class"]
    given = {name: classes[name].rename("predicted_class") for name in classes}
    scores = score(jobs[later], given, built_in=(), baseline=best_rule)
    # An interval over weeks leaves out the noise of training, which one seed cannot show.
    scores.loc[[TREES, ADAPTED], scores.columns.str.endswith(("_low", "_high"))] = np.nan
    return scores.filter(regex="^accuracy(?!_from)")
