"""What would make a score unfair, or two scores unlike, is refused or cannot happen."""

from itertools import permutations

import pandas as pd
import pytest
import sklearn
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dcoral
from dcoral import study
from dcoral.logs.sources import synthetic
from dcoral.models import Scaler
from dcoral.study.engine.overlap import check_pair

TREE = DecisionTreeClassifier(max_depth=4, random_state=0)
OTHER_EDGES = [3600, 14400]


@pytest.fixture
def experiment(tmp_path):
    return study.Experiment("smoke", tmp_path, "synthetic-A", "synthetic-B")


def run(experiment, models, **options):
    return experiment.run(study.grid(experiment, "mine", models, experiment.domains(**options)))


def test_features_that_change_their_table_move_no_label(experiment):
    def in_minutes(jobs):
        jobs["requested"] /= 60
        return jobs[["requested"]]

    before = experiment.domain("synthetic-A").facts
    assert experiment.domain("synthetic-A", in_minutes).facts.equals(before)
    assert experiment.domain("synthetic-A").facts.equals(before)


def test_a_table_of_features_goes_to_domain_of_which_refuses_the_runtime(experiment):
    jobs = experiment.log("synthetic-A")
    X = dcoral.paper_features(jobs).assign(answer=jobs["runtime"])
    with pytest.raises(ValueError, match="must be the function.*Domain.of"):
        experiment.domains(X)
    with pytest.raises(ValueError, match="answer: this is each job's own runtime"):
        study.Domain.of("A", jobs, X)


@pytest.mark.parametrize("edges", [[1800], [600, 3600, 10800, 25200]])
def test_runs_with_other_edges_are_not_compared(experiment, edges):
    both = pd.concat([run(experiment, {"a": TREE}, edges=edges), run(experiment, {"b": TREE})])
    with pytest.raises(ValueError, match="different jobs or classes"):
        study.describe_difference(both, "a", "b")
    with pytest.raises(ValueError, match="different jobs or classes"):
        study.table(both)


@pytest.mark.parametrize(
    ("edges", "stated", "is_published"),
    [(OTHER_EDGES, "3600 14400 s", False), (dcoral.labels.EDGES, "900 3600 10800 25200 s", True)],
)
def test_an_export_states_its_edges(experiment, tmp_path, edges, stated, is_published):
    runs = run(experiment, {"RF": dcoral.RF(n_estimators=2)}, edges=edges)
    study.export_table(runs.assign(source="CTC", target="KTH"), tmp_path / "t")
    table = pd.read_csv(tmp_path / "t.csv")
    assert set(table["edges"]) == {stated} and stated in (tmp_path / "t.tex").read_text()
    assert table["published_accuracy"].notna().any() == is_published


@pytest.mark.parametrize(("shift", "precision"), [(3600, 1), (-1e9, 1), (0, 60)])
def test_the_same_jobs_from_another_export_are_refused(shift, precision):
    jobs = synthetic.generate("synthetic-A", 2000)
    part = jobs[500::3].assign(runtime=jobs["runtime"] + 1)
    times = ["submit", "start", "end"]
    part[times] = (part[times] + shift) // precision * precision
    with pytest.raises(ValueError, match="jobs are in both the source export"):
        check_pair(study.Domain.of("export", part), study.Domain.of("log", jobs))


def test_real_sites_are_not_taken_for_one_another(real_log):
    names = "KTH", "LPC", "Leuven", "Mason"
    domains = [study.Domain.of(name, real_log(name)) for name in names]
    assert [check_pair(*pair) for pair in permutations(domains, 2)] == [None] * 12


def test_a_frozen_model_is_sent_to_score(experiment):
    with pytest.raises(ValueError, match="m is frozen.*dcoral.score"):
        run(experiment, {"m": FrozenEstimator(TREE)})


def test_diagnose_has_the_guards_of_the_grid(experiment):
    source, target = experiment.domains(edges=OTHER_EDGES).values()
    told = study.diagnose(source, target, dcoral.Relative(TREE, edges=OTHER_EDGES))
    with sklearn.config_context(enable_metadata_routing=True):  # as after importing skada
        assert study.diagnose(source, target, dcoral.Relative(TREE)).drop.equals(told.drop)
    for arguments, cause in [
        ((source, experiment.domain("synthetic-B"), TREE), "different edges"),
        ((source, target.take([0, 1]), TREE), "synthetic-B needs jobs on three days"),
        ((source, source, TREE), "in both"),
        ((source, target, DecisionTreeRegressor()), "takes a classifier"),
    ]:
        with pytest.raises(ValueError, match=cause):
            study.diagnose(*arguments)


def test_relative_takes_skadas_models(experiment):
    from skada import CORAL, PerDomain, make_da_pipeline

    with sklearn.config_context(enable_metadata_routing=True):
        scaled = make_da_pipeline(PerDomain(Scaler()), sklearn.clone(TREE))
        models = {"coral": dcoral.Relative(CORAL(TREE)), "scaled": dcoral.Relative(scaled)}
    accuracy = run(experiment, models).set_index("method")["accuracy"]
    assert accuracy[list(models)].min() > accuracy["commonest class"]


def test_columns_are_not_applied_to_a_job_table(tmp_path, site):
    experiment = study.Experiment("smoke", tmp_path, targets=site, columns="user=login")
    assert experiment.log("table")["user"].tolist() == site["user"].tolist()
