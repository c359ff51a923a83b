"""What release d9ed02b showed or stored still works. The files in d9ed02b/ are as it wrote them."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reader import run_released_notebook, run_snippet, snippets

import dcoral
from dcoral._released import MOVED
from dcoral.common.files import PACKAGE
from dcoral.study.engine import tables, verdicts
from dcoral.study.engine.records import load_results

RELEASE = Path(__file__).parent / "d9ed02b"
# Where its public names were, with the classes and functions that a pickled estimator refers to.
HOMES = {
    "logs": "read_log load_log",
    "logs.reading": "LogError LogWarning",
    "logs.read": "FORMATS",
    "labels": "CLASSES label",
    "features.paper": "paper_features pbs_features",
    "losses": "coral_loss mmd_loss CoralWithCentres ALIGNMENTS",
    "models.trees": "RF XGB",
    "models.neural": "NeuralClassifier FF BiLSTM CNN DCORAL",
    "models.transforms": "LinearCORAL Scaler",
    "models.backbones": "Convolution BidirectionalLSTM BACKBONES",
    "models.history": "HistoryNetwork",
    "models.attention": "Attention",
    "models.storage": "ModelError",
    "site.predictions": "predict",
    "site.policies": "replay ModelPolicy",
}
PUBLIC = """read_log load_log LogError LogWarning CLASSES label paper_features pbs_features
    coral_loss mmd_loss RF XGB NeuralClassifier FF BiLSTM CNN DCORAL LinearCORAL
    HistoryNetwork ModelError predict replay""".split()


def test_its_names_are_where_they_were():
    found = {
        name: getattr(import_module(f"dcoral.{home}"), name)
        for home in HOMES
        for name in HOMES[home].split()
    }
    assert set(PUBLIC) <= set(dcoral.__all__)
    assert [name for name in PUBLIC if found[name] is not getattr(dcoral, name)] == []


@pytest.mark.parametrize("path", MOVED)
def test_a_released_path_loads_and_no_new_file_hides_it(path):
    assert not list(PACKAGE.glob(path.replace(".", "/") + ".py"))
    assert [name for name in vars(import_module(f"dcoral.{path}")) if not name.startswith("_")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared, so that a notebook reuses the fits of those before it."""
    return tmp_path_factory.mktemp("released")


@pytest.mark.parametrize(
    "path", sorted(RELEASE.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)
def test_its_notebooks_run(path, folder):
    run_released_notebook(path, folder)
    assert list(folder.glob(f"out/figures/{path.name[:2]}_*.png"))


def test_its_docs_run(desk):
    namespace = {}
    for language, code in snippets((RELEASE / "snippets.md").read_text()):
        run_snippet(language, code, namespace)
    assert {"report.html", "predictions.csv", "site.safetensors", "recent.csv"} <= {
        path.name for path in desk.iterdir()
    }


def test_its_model_file_gives_the_numbers_that_it_gave(tmp_path):
    expected = pd.read_csv(RELEASE / "predictions.csv").drop(columns=["job_id", "user"])
    model = dcoral.HistoryNetwork.load(RELEASE / "model.safetensors")
    model.save(tmp_path / "again")
    for network in model, dcoral.HistoryNetwork.load(tmp_path / "again"):
        predicted = dcoral.predict(dcoral.read_log(RELEASE / "log.swf"), network)
        for (
            name,
            values,
        ) in expected.items():  # seconds are rounded, which another processor may tip
            np.testing.assert_allclose(
                predicted[name], values, atol=1 if values.max() > 5 else 1e-4, err_msg=name
            )


def test_its_records_give_the_table_that_they_gave():
    runs = load_results("table1", RELEASE / "records")
    assert tables.table(runs).to_csv() == (RELEASE / "table1.csv").read_text()
    assert verdicts.verdicts(runs, 1)["verdict"].isin(["holds", "does not hold", "undecided"]).all()
    transfer = load_results("transfer", RELEASE / "records").query("variant != 'coral'")
    assert set(verdicts.lead_over_rules(transfer)["method"]) >= {"history", "history-pretrained"}
