"""The paper's six methods by name, with their settings and alignments."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from dcoral.common.checks import check_choice
from dcoral.models.neural import CNN, DCORAL, FF, BiLSTM
from dcoral.models.transforms import LinearCORAL, Scaler
from dcoral.models.trees import RF, XGB
from dcoral.study.engine.profiles import Profile

METHODS = {"RF": RF, "XGB": XGB, "FF": FF, "Bi-LSTM": BiLSTM, "CNN": CNN, "DCORAL": DCORAL}
LINEAR = "linear coral"
# The settings that the `search` study ranked first.
SEARCHED: dict[str, dict[str, Any]] = {
    "RF": {"n_estimators": 190, "min_samples_leaf": 2, "max_rows": 24_000},
    "XGB": {"n_estimators": 130, "learning_rate": 0.045, "max_depth": 3},
    "FF": {"steps": 1800, "learning_rate": 0.036},
    "Bi-LSTM": {"steps": 480, "learning_rate": 0.093},
    "CNN": {"steps": 1800, "learning_rate": 0.036},
}
SEARCHED["DCORAL"] = SEARCHED["CNN"]  # so that the CORAL loss is all that tells them apart


def method(name: str, profile: Profile, **settings: Any) -> BaseEstimator:
    """Return one of the paper's methods, with as much training as the profile allows."""
    check_choice("the method", name, METHODS)
    model = METHODS[name](**settings)
    length = "n_estimators" if name in ("RF", "XGB") else "steps"
    return model.set_params(**{length: profile.scale(getattr(model, length))})


def tuned(name: str, profile: Profile) -> BaseEstimator:
    """Return a method with the search's settings under `paper`, and otherwise with its defaults."""
    return method(name, profile, **SEARCHED.get(name, {}) if profile.name == "paper" else {})


def aligned(backbone: str, alignment: str, profile: Profile, **settings: Any) -> BaseEstimator:
    """Return a model with an alignment: "none", the name of a loss, or `LINEAR`."""
    if alignment == LINEAR:
        if backbone != "XGB":
            settings["scaling"] = "none"  # the pipeline has scaled already
        return make_pipeline(Scaler(), LinearCORAL(), method(backbone, profile, **settings))
    if alignment != "none":
        settings["alignment"] = alignment
    if backbone in METHODS:
        return method(backbone, profile, **settings)
    return method("FF", profile, backbone=backbone, **settings)  # a reader's own backbone
