"""How much history a new site needs before the pre-trained network and the rules work there."""

from typing import Any

import numpy as np
import pandas as pd

from dcoral.common.units import DAY
from dcoral.features.rules import rule_classes
from dcoral.history.network import HistoryNetwork
from dcoral.labels import label
from dcoral.logs.clock import local_time
from dcoral.logs.table import finished
from dcoral.scoring.metrics import score_classes
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.runner import Task
from dcoral.study.studies.transfer import POOL, PRETRAINED

DAYS_OF_HISTORY = (0, 1, 3, 7, 14, 30, 90)


def history_length(experiment: Experiment) -> pd.DataFrame:
    """How soon a new site benefits: score the same days, from logs that begin 0 to 90 days earlier.

    Parameters
    ----------
    experiment : Experiment
        Under `paper`, 40 days are drawn from each of its targets.

    Returns
    -------
    pandas.DataFrame
        A row per run of the pre-trained network or a rule. `variant` is the days of history.
    """
    labels = {"study": "days", "dataset": "sites", "source": POOL, "seed": 0}
    tasks = []
    for name in experiment.targets:
        log = Domain.of(name, experiment.log(name))
        network = HistoryNetwork.pretrained(unseen=log.jobs)
        arguments = {"log": log, "network": network, "n_days": experiment.profile.scale(40)}
        tasks.append(Task(labels, score_test_days, arguments))
    return experiment.run(tasks)


def score_test_days(log: Domain, network: HistoryNetwork, n_days: int) -> list[dict[str, Any]]:
    """A record for each method and each length of history that is within half of the log."""
    day = local_time(log.jobs) // DAY
    busy = np.unique(day[finished(log.jobs)])
    lengths = [length for length in DAYS_OF_HISTORY if length <= np.ptp(busy) / 2]
    late = busy[busy >= busy.min() + max(lengths)]
    test_days = np.random.default_rng(0).choice(late, min(n_days, len(late)), replace=False)
    records = []
    for length in lengths:
        parts = []
        for test_day in test_days:
            window = (day >= test_day - length) & (day <= test_day)
            jobs = log.jobs[window]
            rows = np.flatnonzero((day[window] == test_day) & finished(jobs))
            part = rule_classes(jobs).assign(y=label(jobs), day=test_day).iloc[rows]
            part.insert(0, PRETRAINED, network.forecast(jobs, rows)["predicted_class"])
            parts.append(part)
        predicted = pd.concat(parts)
        y = predicted.pop("y").to_numpy()
        blocks = predicted.pop("day").to_numpy()
        for method, classes in predicted.items():
            scores = score_classes(y, classes.to_numpy(), blocks)
            records.append({"target": log.name, "method": method, "variant": str(length), **scores})
    return records
