"""What a report measures on a site's log, and what may honestly be concluded from it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dcoral.features.paper import pbs_features
from dcoral.features.rules import COMMONEST, RULES, rule_classes
from dcoral.labels import label
from dcoral.logs.clock import DAY, local_time
from dcoral.logs.table import finished
from dcoral.models.history import HistoryNetwork
from dcoral.models.neural import DCORAL
from dcoral.models.trees import XGB
from dcoral.resampling import interval, resampled_mean, sample_rows, time_blocks
from dcoral.site import comparison, waits
from dcoral.site.calibration import score_soft_walltime
from dcoral.site.policies import machine_size, own_correction
from dcoral.site.predictions import predict

NETWORK = "history network"
FEWEST_JOBS, FEWEST_DAYS = 500, 7
IDLE_WAIT = 60  # seconds of mean simulated wait, below which there is no queue to shorten
UNLIKE = 3  # simulated and recorded mean waits that differ by this factor describe different machines


class Answer(NamedTuple):
    headline: str
    details: list[str]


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
        answer(jobs[done], accuracy, replayed, table),
        accuracy,
        soft[done],
        score_soft_walltime(jobs, soft.to_numpy()),
        replayed,
        table,
        HistoryNetwork.pretrained().has_seen(jobs),
        procs is None and not jobs.attrs.get("machine_procs"),
    )


def too_short(jobs: pd.DataFrame) -> bool:
    return len(jobs) < FEWEST_JOBS or len(np.unique(local_time(jobs) // DAY)) < FEWEST_DAYS


def accuracies(jobs: pd.DataFrame, predictions: pd.DataFrame, steps: int, trees: int) -> pd.DataFrame | None:
    """Accuracy on the later half of the log, and each predictor's lead over the best rule, with 95% intervals."""
    done, y = np.flatnonzero(finished(jobs)), label(jobs)
    later = done[len(done) // 2 :]
    past = np.flatnonzero(jobs["end"] <= jobs["submit"].iloc[later[0]])
    blocks = time_blocks(local_time(jobs)[later])
    if len(past) == 0 or len(np.unique(blocks)) < 3:
        return None
    past, X = past[sample_rows(len(past), 60_000)], pbs_features(jobs).to_numpy(np.float32)
    predicted = {COMMONEST: np.bincount(y[past]).argmax(), **rule_classes(jobs).iloc[later]}
    for name, model in ("XGB, own past", XGB(n_estimators=trees)), ("DCORAL, own past", DCORAL(steps=steps)):
        predicted[name] = model.fit(X[past], y[past], X_target=X[later]).predict(X[later])
    predicted[NETWORK] = predictions["predicted_class"].iloc[later]
    right = {name: np.asarray(classes) == y[later] for name, classes in predicted.items()}
    draws = {name: resampled_mean(hits, blocks) for name, hits in right.items()}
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
    return pd.DataFrame.from_dict(rows, "index", columns=["accuracy", "low", "high", "lead", "lead_low", "lead_high"])


def answer(
    jobs: pd.DataFrame, accuracy: pd.DataFrame | None, replayed: dict[str, pd.DataFrame], table: pd.DataFrame
) -> Answer:
    """Whether to switch soft walltimes on, then the reasons."""
    if too_short(jobs):
        days = len(np.unique(local_time(jobs) // DAY))
        return Answer(
            "This log is too short to tell whether prediction would help.",
            [
                f"It has {len(jobs):,} finished jobs, submitted on {days} day{'s' * (days > 1)}. A verdict needs "
                f"at least {FEWEST_JOBS} jobs and {FEWEST_DAYS} days; a few months are better."
            ],
        )
    soft, easy = comparison.soft_name(own_correction(jobs)), replayed[comparison.EASY]
    simulated, recorded = easy["wait"].mean(), (jobs["start"] - jobs["submit"]).mean()
    both = f"The mean wait is {say_time(recorded)} in the log, and {say_time(simulated)} in a replay of it."
    details = [_about_accuracy(accuracy)]
    if jobs["user"].nunique() == 1:
        details.append("All of these jobs are one user's. If others share the machine, the replay cannot speak for it.")
    if simulated < IDLE_WAIT and recorded < UNLIKE * IDLE_WAIT:
        return Answer("This machine is too idle for prediction to shorten its queue.", [both, *details])
    if not recorded / UNLIKE <= simulated <= recorded * UNLIKE:
        why = (
            "Something that the replay leaves out, such as priorities, partitions or the machine's true size, "
            "sets the waits here. Read the replay's figures as an illustration only."
        )
        return Answer(
            "The replay is too unlike this site to tell whether prediction would help.", [both, why, *details]
        )

    row, shortest, model = (table.loc[name] for name in (soft, comparison.SHORTEST, comparison.MODEL))
    wait_ratio = interval(waits.resampled_ratio(replayed[soft], easy, "wait"))
    if row["ratio_high"] < 1 and wait_ratio[0] <= 1:
        headline = (
            f"Soft walltimes are worth a trial: in a replay they cut the mean slowdown by {1 - row['ratio']:.0%}."
        )
        if row["max_wait_ratio"] > 2:
            headline += " The longest wait more than doubles, though."
    elif row["ratio_low"] > 1 or wait_ratio[0] > 1:
        headline = "Do not switch soft walltimes on: in a replay they make waiting worse."
    else:
        headline = "Soft walltimes make no clear difference in a replay of this log."
    effect = (
        f"With soft walltimes the replay's mean wait is {say_time(row['mean_wait'])}, its mean slowdown is "
        f"{row['ratio']:.2f} of today's (95% interval {row['ratio_low']:.2f} to {row['ratio_high']:.2f}), and its "
        f"longest wait goes from {say_time(easy['wait'].max())} to {say_time(row['max_wait'])}."
    )
    further = (
        f"A scheduler changed to backfill the shortest jobs first would reach {shortest['ratio']:.2f} of today's "
        f"slowdown with no prediction at all, and {model['ratio']:.2f} with the history network."
    )
    return Answer(headline, [both, effect, *details, further])


def _about_accuracy(accuracy: pd.DataFrame | None) -> str:
    if accuracy is None:
        return "The later half of the log spans too few days to compare predictors."
    best, network = accuracy.loc[list(RULES), "accuracy"].idxmax(), accuracy.loc[NETWORK]
    scores = (
        f"the network puts {network['accuracy']:.1%} of jobs in the right class of error, "
        f"and the {best} {accuracy.loc[best, 'accuracy']:.1%}"
    )
    if network["lead_low"] > 0:
        return f"The model predicts better than any simple rule: {scores}."
    return f"A simple rule predicts as well as the model here: {scores}."


def say_time(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
