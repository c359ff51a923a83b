"""What a report measures on a site's log."""

from typing import NamedTuple

import pandas as pd

from dcoral.history.calibration import score_soft_walltime
from dcoral.history.network import HistoryNetwork
from dcoral.history.predict import predict
from dcoral.logs.table import finished
from dcoral.scheduler import comparison
from dcoral.scheduler.replay import machine_size, own_correction
from dcoral.site.accuracy import accuracies
from dcoral.site.verdict import judge, too_short
from dcoral.site.wording import Answer, answer


class Findings(NamedTuple):
    jobs: pd.DataFrame  # the finished ones
    n_unfinished: int
    answer: Answer
    accuracy: pd.DataFrame | None  # None if the log is too short
    soft_walltime: pd.Series
    soft_scores: dict[str, float]
    replayed: dict[str, pd.DataFrame]
    policies: pd.DataFrame
    seen: list[str]  # the shipped network's training logs that this one overlaps
    size_guessed: bool  # whether the machine's size is only the peak use seen


def examine(jobs: pd.DataFrame, procs: int | None = None, steps: int = 600, trees: int = 100) -> Findings:
    """`jobs` may include unfinished jobs. `steps` and `trees` are DCORAL's and XGB's training."""
    done = finished(jobs)
    if not done.any():
        raise ValueError("the log has no finished job to report on")
    predictions = predict(jobs, HistoryNetwork.pretrained(unseen=jobs))
    rule = own_correction(jobs)
    other = "pbs" if rule == "slurm" else "slurm"
    policies = {name: policy for name, policy in comparison.POLICIES.items() if policy.correction != other}
    replayed = comparison.schedules(jobs, predictions, machine_size(jobs, procs), policies)
    table = comparison.compare(replayed, policies)
    accuracy = None if too_short(jobs[done]) else accuracies(jobs, predictions, steps, trees)
    soft = predictions["soft_walltime"]
    return Findings(
        jobs[done],
        int((~done).sum()),
        answer(judge(jobs[done], replayed, table), jobs[done], accuracy, table),
        accuracy,
        soft[done],
        score_soft_walltime(jobs, soft.to_numpy()),
        replayed,
        table,
        HistoryNetwork.pretrained().has_seen(jobs),
        procs is None and not jobs.attrs.get("machine_procs"),
    )
