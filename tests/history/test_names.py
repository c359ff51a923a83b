"""Job names that differ only in their digits."""

import numpy as np
import pandas as pd
import plain
import pytest

import dcoral
from dcoral import HistoryNetwork
from dcoral.history.inputs import with_masked_names
from dcoral.history.network import SHIPPED
from dcoral.history.storage import read_model


@pytest.fixture(scope="module")
def alternating():
    """One user's long and short jobs in an irregular order, which only their names tell apart."""
    is_long = np.random.default_rng(0).random(60) < 0.5
    return plain.table(
        submit=9000 * np.arange(60),
        requested=7200,
        runtime=np.where(is_long, 5000, 50),
        name=[f"{'fit' if long else 'plot'}_{number}" for number, long in enumerate(is_long)],
    )


def test_by_hand():
    names = pd.DataFrame({"name": ["run_7", "run_12.sh", "3d-10", "plain", "12", "1.5", None]})
    expected = ["run_#", "run_#.sh", "#d-#", "plain", "12", "1.5", "none"]
    assert with_masked_names(names)["name"].fillna("none").tolist() == expected


@pytest.mark.parametrize("dtype", ["str", int, float, "category"])
def test_numbered_programs_stay_apart(site, dtype):
    jobs = site.assign(name=site["name"].astype(dtype))
    assert with_masked_names(jobs)["name"].nunique() == site["name"].nunique()


def test_the_shipped_network_tells_jobs_apart_by_their_masked_names(alternating):
    def share_right(network):
        predicted = network.forecast(alternating)["likeliest_runtime"]
        return np.isclose(predicted, alternating["runtime"], rtol=0.1)[20:].mean()

    assert share_right(HistoryNetwork.pretrained()) > 0.9
    assert share_right(HistoryNetwork.load(SHIPPED)) < 0.7


def test_an_explanation_masks_as_its_network_does(alternating):
    found = dcoral.explain(alternating, 59)
    assert found.cdf.iloc[-1] == pytest.approx(1 - found.forecast["p_limit"], abs=1e-5)
    is_alike = found.earlier_jobs["runtime"] == alternating["runtime"].iloc[-1]
    assert found.earlier_jobs["weight"][is_alike].sum() > 0.5


@pytest.mark.parametrize(("mask_digits", "version"), [(False, 2), (True, 3)])
def test_the_setting_is_saved_with_the_model(alternating, tmp_path, mask_digits, version):
    network = HistoryNetwork.pretrained().set_params(mask_digits=mask_digits)
    network.save(tmp_path / "model")
    assert read_model(tmp_path / "model")[1]["format"] == version
    loaded = HistoryNetwork.load(tmp_path / "model")
    assert loaded.forecast(alternating).equals(network.forecast(alternating))


def test_a_stored_network_is_saved_as_it_was(tmp_path):
    HistoryNetwork.load(SHIPPED).save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == SHIPPED.read_bytes()
