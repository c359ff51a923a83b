import json
from itertools import chain

import numpy as np
import plain
import pytest
from safetensors.numpy import save_file

import dcoral
from dcoral import HistoryNetwork, ModelError
from dcoral.features.rules import rule_classes
from dcoral.history import online
from dcoral.history.inputs import RelativeHistory
from dcoral.history.network import QUANTILES, SHIPPED, held_out_path
from dcoral.history.storage import FORMAT
from dcoral.labels import largest_class
from dcoral.logs.sources import synthetic
from dcoral.logs.sources.download import PUBLIC_LOGS
from dcoral.logs.sources.known import TRAINING_LOGS, TUNING_LOGS, site_of
from dcoral.study.studies import pretraining, search

PROBABILITIES = ["p0", "p1", "p2", "p3", "p4", "p5"]


@pytest.mark.parametrize("trained", [False, True])
def test_outputs_are_possible_whatever_the_weights(site, trained):
    network = HistoryNetwork.pretrained() if trained else HistoryNetwork(steps=1).fit(site)
    forecast = network.forecast(site)
    probabilities = forecast[PROBABILITIES].to_numpy()
    np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-5)
    assert (probabilities[np.arange(6) > largest_class(site["requested"])[:, None]] == 0).all()
    quantiles = forecast[QUANTILES].to_numpy()
    assert (np.diff(quantiles) >= 0).all() and (quantiles > 0).all()
    assert (forecast["q99"] <= site["requested"]).all()


@pytest.mark.parametrize("coral_weight", [0, 1])
def test_it_learns_at_one_site_what_holds_at_another(site, coral_weight):
    target = synthetic.generate("synthetic-B", 3000)
    network = HistoryNetwork(steps=100, batch_size=128, coral_weight=coral_weight)
    network.fit(site, target=target)
    y = dcoral.label(target)
    of_the_rule = (rule_classes(target)["request rule"] == y).mean()
    assert (network.predict(target) == y).mean() > of_the_rule + 0.02


def test_a_first_job_gets_a_broad_answer_and_a_habit_a_sharp_one():
    forecast = HistoryNetwork.pretrained().forecast(
        plain.table(submit=9000 * np.arange(30), requested=7200, runtime=5000)
    )
    first, last = forecast.iloc[0], forecast.iloc[-1]
    assert first["q90"] > 10 * first["q10"] and first[PROBABILITIES].max() < 0.9
    assert last["p2"] > 0.8 and last["predicted_runtime"] == pytest.approx(5000, rel=0.25)


def test_updates_cover_each_job_once_and_learn_only_from_the_past(site):
    updates = list(online.updates(RelativeHistory(site)))
    assert np.concatenate([update.rows for update in updates]).tolist() == list(range(len(site)))
    assert sum(update.n_new for update in updates) == len(site)
    for update in updates:
        assert not site["end"][update.known].max() > site["submit"][update.rows].min()


def test_what_was_learnt_online_is_saved(site, tmp_path):
    network = HistoryNetwork.pretrained()
    before = network.predict_proba(site)
    assert network.has_seen(site) == []
    network.forecast_online(site)
    network.save(tmp_path / "model")
    loaded = HistoryNetwork.load(tmp_path / "model")
    rows = np.arange(len(site))
    y = dcoral.label(site)
    np.testing.assert_array_equal(loaded.predict_proba(site), network.predict_proba(site))
    assert np.log(loaded.predict_proba(site)[rows, y]).mean() > np.log(before[rows, y]).mean()
    assert loaded.has_seen(site[100:200]) == ["own log"]


def test_a_format_1_model_still_predicts_what_it_did(request, tmp_path):
    """Never regenerate these two files: they stand for the models that users have saved."""
    stored = request.path.parent / "stored"
    model = HistoryNetwork.load(stored / "format1.safetensors")
    jobs = dcoral.read_log(stored / "log.swf")
    forecast = model.forecast(jobs)
    model.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (stored / "format1.safetensors").read_bytes()
    assert not model.forecast_online(jobs).isna().any(axis=None)
    with pytest.raises(ModelError, match="paper's classes alone"):
        model.forecast(jobs, edges=[60])
    with pytest.raises(ModelError, match="usual quantiles"):
        model.forecast(jobs, levels=[0.25])
    np.testing.assert_allclose(
        forecast[PROBABILITIES], np.loadtxt(stored / "format1.txt"), atol=1e-4
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-50],
        lambda data: data[:-9] + b"123456789",
        lambda data: data.replace(b"128", b"127", 1),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (tmp_path / "model").write_bytes(damage(SHIPPED.read_bytes()))
    with pytest.raises(ModelError, match="model: damaged"):
        HistoryNetwork.load(tmp_path / "model")


def test_a_newer_file_is_refused(tmp_path):
    save_file(
        {"x": np.zeros(1)}, tmp_path / "model", {"dcoral": json.dumps({"format": FORMAT + 1})}
    )
    with pytest.raises(ModelError, match="newer"):
        HistoryNetwork.load(tmp_path / "model")


def test_stored_networks_list_their_logs():
    assert list(HistoryNetwork.pretrained().trained_on_) == list(TRAINING_LOGS)
    assert SHIPPED.stat().st_size < 2e6
    for name in TRAINING_LOGS:
        others = [other for other in TRAINING_LOGS if site_of(other) != site_of(name)]
        assert list(HistoryNetwork.load(held_out_path(name)).trained_on_) == others


def test_part_of_a_training_log_gets_the_network_that_left_its_site_out(real_log):
    part = real_log("SDSC-SP2")[5000:6000]
    assert HistoryNetwork.pretrained().has_seen(part) == ["SDSC-SP2"]
    assert not {"SDSC", "SDSC-SP2"} & set(HistoryNetwork.pretrained(unseen=part).trained_on_)


def test_the_test_only_logs_enter_no_pool_and_tune_nothing():
    used = {
        *chain(*pretraining.pools().values(), *search.PAIRS),
        *TUNING_LOGS,
    }
    assert set(PUBLIC_LOGS) - used == {"Theta", "Mason"}


def test_an_untrained_network_says_so(site):
    for use in dcoral.predict, lambda jobs, model: dcoral.explain(jobs, 1, model):
        with pytest.raises(ValueError, match="untrained"):
            use(site, HistoryNetwork())


def test_a_prediction_for_a_training_job_warns(site):
    with pytest.warns(dcoral.LogWarning, match="in-sample"):
        dcoral.predict(site, HistoryNetwork(steps=1).fit(site))
