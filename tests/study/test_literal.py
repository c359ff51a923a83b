import gzip
from statistics import correlation, fmean, stdev

import numpy as np
import pandas as pd
import pytest

import dcoral
from dcoral.study import Experiment, agreement_with_published, load_results, published
from dcoral.study.studies import literal


def plain_arithmetic(source, target):
    """The accuracy of a perfect model of the source, on a target z-scored by its own statistics."""

    def as_seen(column):
        theirs, ours = source[column].dropna().tolist(), target[column].dropna().tolist()
        mean, ratio = fmean(ours), stdev(theirs) / stdev(ours)
        return np.array([(value - mean) * ratio for value in ours]) + fmean(theirs)

    def class_of(unused):
        return 0 if unused < 0 else 1 + sum(unused > hours * 3600 for hours in (0.25, 1, 3, 7))

    seen = as_seen("requested") - as_seen("runtime")
    true = target["requested"] - target["runtime"]
    return fmean(class_of(a) == class_of(b) for a, b in zip(seen, true, strict=True))


def test_the_features_are_the_swf_files_own_fields_and_16_more(tmp_path):
    lines = [
        "1 0 5 100 4 90 -1 4 600 -1 1 7 2 30 1 -1 -1 -1",
        "2 200 0 50 8 -1 -1 6 900 -1 0 7 2 31 3 -1 -1 -1",
    ]
    (tmp_path / "log.swf.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    X = literal.literal_features(dcoral.read_log(tmp_path / "log.swf.gz"))
    assert X.shape == (2, 34)
    np.testing.assert_array_equal(X.iloc[:, :18], np.loadtxt(lines))
    assert X["last_runtime"].tolist() == [0, 100]


def test_the_arithmetic_is_the_plain_one(tmp_path):
    experiment = Experiment("smoke", tmp_path, "synthetic-A", "synthetic-B")
    runs = experiment.run(literal._arithmetic(experiment, experiment.domains()))
    source, target = (experiment.log(name).dropna(subset="runtime") for name in experiment.sites)
    ours = runs.set_index("variant").loc["literal", "accuracy"]
    assert ours == pytest.approx(plain_arithmetic(source, target))


def test_the_committed_arithmetic_is_the_plain_one(real_log):
    runs = load_results("literal").query("method == 'arithmetic' and variant == 'literal'")
    cells = runs.set_index(["source", "target"])["accuracy"]
    for pair in ("CTC", "KTH"), ("KTH", "CTC"):
        assert cells[pair] == pytest.approx(plain_arithmetic(*map(real_log, pair)))


def test_a_held_out_job_is_never_trained_on():
    experiment = Experiment("smoke", sources="synthetic-A", targets="synthetic-B")
    (task,) = literal._fits(experiment, "literal", {"RF": dcoral.RF()}, experiment.domains(), 1)
    (source,), (_, held_out) = task.arguments["sources"], task.arguments["targets"]
    assert len(held_out.y) > 100 and not set(held_out.facts["position"]) & set(
        source.facts["position"]
    )


def test_every_committed_method_fits_each_of_its_sources():
    runs = load_results("literal")
    held_out = runs[runs["variant"] == f"literal ({literal.HELD_OUT})"]
    accuracy = held_out.groupby(["method", "source"])["accuracy"].mean()
    assert len(accuracy) == 5 * 3 and accuracy.min() >= 0.9
    trained = runs[(runs["variant"] == "literal") & runs["method"].isin(literal.SETTINGS)]
    assert trained.groupby("method").size().to_dict() == dict.fromkeys(literal.SETTINGS, 6 * 3)


def test_agreement_goes_by_pair_and_not_by_order():
    theirs = published(1)
    rf = theirs[theirs["method"] == "RF"]
    ours = [0.3, 0.4, 0.1, 0.2, 0.6, 0.9]
    runs = pd.concat(rf.assign(accuracy=np.add(ours, noise)) for noise in (-0.1, 0.1))[::-1]
    found = agreement_with_published(runs)
    assert found.loc["RF", "correlation"] == pytest.approx(correlation(ours, list(rf["accuracy"])))
    assert found.loc["RF", "distance"] == pytest.approx(fmean(abs(rf["accuracy"] - ours)))
    assert found.drop("RF").isna().all(axis=None)
