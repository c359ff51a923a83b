"""The figures of the notebooks. Each function returns a matplotlib `Figure`."""

from dcoral.scheduler.plots import before_and_after, gantt, trade_off
from dcoral.study.model_plots import (
    bottlenecks,
    confusion_matrices,
    feature_distributions,
    feature_shift,
    training_curves,
)
from dcoral.study.result_plots import (
    accuracy_steps,
    against_published,
    coral_weights,
    days_of_history,
    gain_intervals,
    method_accuracies,
    reliability,
    score_leads,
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
    "feature_distributions",
    "feature_shift",
    "gain_intervals",
    "gantt",
    "method_accuracies",
    "near_the_limit",
    "reliability",
    "request_against_runtime",
    "score_leads",
    "trade_off",
    "training_curves",
]
