"""The notebooks' check fails when CORAL is broken, or when one method stands for another."""

import pytest

import dcoral
from dcoral import study
from dcoral.losses import ALIGNMENTS, coral_loss
from dcoral.study.display import check


@pytest.fixture
def departures(real_log, tmp_path):
    """Those of a model that is run as DCORAL, on the first pair of weeks of the quick Table 2."""
    real_log("Leuven")
    experiment = study.Experiment("quick", tmp_path)
    ((log, month),) = experiment.months()
    labels = {"dataset": f"{log} {month}", "pairs": [("M2", "M3"), ("M2", "M4")], "rules": False}
    stored = check.load(check.QUICK)

    def run(model):
        model.set_params(steps=90)
        tasks = study.grid(
            experiment, "table2", {"DCORAL": model}, experiment.weeks(log, month), **labels
        )
        return " ".join(check.departures(check.summed(experiment.run(tasks)), stored))

    return run


@pytest.mark.parametrize("factor", [0, -1], ids=["zeroed", "flipped"])
def test_a_broken_coral_loss_is_noticed(departures, monkeypatch, factor):
    monkeypatch.setitem(ALIGNMENTS, "coral", lambda hs, ht: factor * coral_loss(hs, ht))
    assert "its alignment loss is" in departures(dcoral.DCORAL())


@pytest.mark.parametrize("model", [dcoral.CNN(), dcoral.FF(alignment="coral")], ids=["CNN", "FF"])
def test_another_model_is_noticed(departures, model):
    assert "it is another model" in departures(model)


def test_the_real_one_raises_neither_alarm(departures):
    found = departures(dcoral.DCORAL())
    assert "another model" not in found and "alignment loss is 0," not in found
