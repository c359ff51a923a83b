"""The figures of the notebooks. Each function returns a matplotlib `Figure`."""

from dcoral.scheduler.plots import before_and_after, gantt, trade_off
from dcoral.scoring.plots import gain_intervals, score_leads
from dcoral.study.display.decay import decay_curves
from dcoral.study.display.leaderboard import pair_accuracies
from dcoral.study.display.model_plots import (
    bottlenecks,
    confusion_matrices,
    feature_distributions,
    feature_shift,
    training_curves,
)
from dcoral.study.display.result_plots import (
    accuracy_steps,
    against_published,
    coral_weights,
    days_of_history,
    method_accuracies,
    reliability,
)
from dcoral.workload.plots import class_shares, near_the_limit, request_against_runtime

__all__ = [
    "accuracy_steps",
    "against_published",
    "before_and_after",
    "bottlenecks",
    "class_shares",
    "confusion_matrices",
    "coral_weights",
    "days_of_history",
    "decay_curves",
    "feature_distributions",
    "feature_shift",
    "gain_intervals",
    "gantt",
    "method_accuracies",
    "near_the_limit",
    "pair_accuracies",
    "reliability",
    "request_against_runtime",
    "score_leads",
    "trade_off",
    "training_curves",
]
