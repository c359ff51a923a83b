"""Runtime-error prediction for HPC jobs, within and between sites."""

from importlib import import_module
from typing import Any

from dcoral import _released  # noqa: F401

__version__ = "1.0.0"

# Names are imported on first use, so that reading a log never pays for torch or xgboost.
_HOMES = {
    "read_log": "logs",
    "load_log": "logs",
    "LogError": "logs",
    "LogWarning": "logs",
    "CLASSES": "labels",
    "label": "labels",
    "paper_features": "features.paper",
    "pbs_features": "features.paper",
    "check_causal": "features.causality",
    "coral_loss": "losses",
    "mmd_loss": "losses",
    "RF": "models.trees",
    "XGB": "models.trees",
    "NeuralClassifier": "models.neural",
    "FF": "models.neural",
    "BiLSTM": "models.neural",
    "CNN": "models.neural",
    "DCORAL": "models.neural",
    "LinearCORAL": "models.transforms",
    "HistoryNetwork": "history.network",
    "ModelError": "history.storage",
    "predict": "history.predict",
    "explain": "history.explain",
    "score": "scoring.score",
    "replay": "scheduler.replay",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dcoral' has no attribute {name!r}")
    return getattr(import_module(f"dcoral.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
