"""Readers' own models in the grid: each gets the right answer or a clear error."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dcoral
from dcoral import study
from dcoral.models.backbones import BACKBONES
from dcoral.study.display import tables
from dcoral.study.engine import records
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid
from dcoral.study.engine.runner import one_thread


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return Experiment("smoke", tmp_path_factory.mktemp("out"), "synthetic-A", "synthetic-B")


def run(experiment, models, domains=None, **options):
    tasks = grid(experiment, "test", models, domains or experiment.domains(), **options)
    return experiment.run(tasks).set_index("method")


def test_a_regressor_is_scored_in_seconds_and_hands_back_its_predictions(experiment):
    found = run(
        experiment, {"tree": DecisionTreeRegressor(max_depth=4)}, predictions=True, sample=False
    ).loc["tree"]
    seconds = records.run_predictions(found)["predicted_runtime"]
    again = dcoral.score(experiment.log("synthetic-B"), {"tree": seconds}, built_in=[]).loc["tree"]
    assert found[["accuracy", "mae"]].tolist() == pytest.approx(again[["accuracy", "mae"]].tolist())


def test_other_edges_reach_the_rules_the_trees_and_the_network(experiment):
    logs = {name: experiment.log(name) for name in experiment.sites}
    domains = {
        name: Domain.of(name, jobs, dcoral.paper_features(jobs), edges=[60, 600])
        for name, jobs in logs.items()
    }
    models = {
        "RF": dcoral.RF(n_estimators=3),
        "new": dcoral.HistoryNetwork(steps=2),
        "relative": dcoral.Relative(dcoral.XGB(n_estimators=5)),
    }
    runs = run(experiment, models | {"trained": dcoral.HistoryNetwork.pretrained()}, domains)
    assert {len(counts[0]) for counts in runs["confusion"]} == {4 * 4}
    assert runs["accuracy"]["trained"] > runs["accuracy"]["last-job rule"]


class CountsTheTarget(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, X_target=None):
        self.history_ = pd.DataFrame({"target_rows": [len(X_target)]})
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def test_whatever_adapts_gets_the_target(experiment):
    model = dcoral.DCORAL(steps=10, weight=1000)
    models = {
        "bare": model,
        "piped": make_pipeline(FunctionTransformer(), model),
        "own": CountsTheTarget(),
    }
    runs = run(experiment, models | {"CNN": dcoral.CNN(steps=10)})
    assert runs["confusion"]["piped"] == runs["confusion"]["bare"] != runs["confusion"]["CNN"]
    assert runs["target_rows_loss"]["own"] == experiment.profile.target_jobs
    with pytest.raises(ValueError, match="takes no X_target"):
        run(experiment, {"bagged": BaggingClassifier(model)})


def test_a_loss_with_weights_trains_them_or_is_refused(experiment):
    class Critic(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.level = torch.nn.Parameter(torch.ones(()))

        def forward(self, hs, ht):
            return self.level**2 + 0 * hs.sum()

    source, critic = experiment.domains()["synthetic-A"], Critic()
    curve = (
        dcoral.FF(steps=20, alignment=critic)
        .fit(source.X, source.y, source.X)
        .history_["alignment"]
    )
    assert curve.iloc[-1] < 0.9 * curve.iloc[0] and critic.level == 1
    with pytest.raises(ValueError, match="never train"):
        dcoral.FF(steps=2, alignment=lambda hs, ht: critic(hs, ht)).fit(
            source.X, source.y, source.X
        )


def test_a_redefined_backbone_is_run_again(experiment, monkeypatch):
    losses = []
    for units in 2, 3:
        monkeypatch.setitem(
            BACKBONES, "mine", lambda n_features, width, n=units: torch.nn.Linear(n_features, n)
        )
        losses.append(
            run(experiment, {"mine": dcoral.FF(steps=2, backbone="mine")})["classification_loss"][
                "mine"
            ]
        )
    assert losses[0] != losses[1]


def skada_models():
    import skada

    def tree():
        return DecisionTreeClassifier(max_depth=4, random_state=0)

    weighted = tree().set_fit_request(sample_weight=True)
    per_domain = skada.PerDomain(StandardScaler())
    return {
        "CORAL": skada.CORAL(tree()),
        "subspaces": skada.SubspaceAlignment(tree(), n_components=5, random_state=0),
        "weights": skada.NearestNeighborReweight(weighted),
        "pipeline": skada.make_da_pipeline(per_domain, skada.CORALAdapter(), tree()),
        "no pipeline": skada.JDOTClassifier(RidgeClassifier(), metric="hinge", n_iter_max=2),
        "seconds": skada.CORAL(DecisionTreeRegressor(max_depth=4, random_state=0)),
    }


@pytest.mark.filterwarnings("ignore")  # JDOT is stopped early, on features that are not scaled
def test_skadas_estimators_give_the_answers_that_they_give_in_skada(experiment):
    source, target = domains = [one.sample(300) for one in experiment.domains().values()]
    X = np.vstack([source.X, target.X])
    sample_domain = np.array([1] * 300 + [-2] * 300)
    expected = {}
    # On one thread, as in the grid: other rounding can move a tree's split.
    with sklearn.config_context(enable_metadata_routing=True), one_thread():
        models = skada_models()
        for name, model in skada_models().items():
            y = [*source.y, *[-1] * 300]
            if name == "seconds":
                y = [*source.facts["runtime"], *[np.nan] * 300]
            model.fit(X, np.array(y), sample_domain=sample_domain)
            expected[name] = model.predict(X[300:], sample_domain=sample_domain[300:]).tolist()
    runs = run(experiment, models, dict(zip(experiment.sites, domains)), predictions=True)
    for name in models:
        column = "predicted_runtime" if name == "seconds" else "predicted_class"
        assert records.run_predictions(runs.loc[name])[column].tolist() == expected[name]
    assert len(set(map(tuple, expected.values()))) == len(models)


def test_a_class_in_place_of_an_instance_is_named(experiment):
    with pytest.raises(ValueError, match=r"^mine is a class; give an instance, as in FF\(\)$"):
        run(experiment, {"mine": dcoral.FF})


def test_a_job_in_both_the_source_and_the_target_is_refused(experiment, site):
    domains = experiment.domains()
    domains["pool"] = list(domains.values())
    with pytest.raises(ValueError, match="1,200 jobs are in both the source synthetic-B and"):
        run(experiment, {}, domains, pairs=[("pool", "synthetic-B")])
    parts = {"early": Domain.of("early", site[:501]), "late": Domain.of("late", site[500:])}
    with pytest.raises(ValueError, match="^1 jobs are in both"):
        run(experiment, {}, parts, pairs=[("early", "late")])


def test_shared_jobs_are_refused_under_other_ids(experiment, site):
    renamed = site[490:].assign(job_id=lambda jobs: "x" + jobs["job_id"])
    parts = {"early": Domain.of("early", site[:500]), "late": Domain.of("late", renamed)}
    with pytest.raises(ValueError, match="^10 jobs are in both"):
        run(experiment, {}, parts, pairs=[("early", "late")])


def test_features_that_leak_are_refused(experiment):
    def leaking(jobs):
        return dcoral.paper_features(jobs).assign(used=jobs["runtime"] / jobs["requested"])

    with pytest.raises(ValueError, match="^used: .* after its submission"):
        experiment.domains(leaking)
    assert "used" in experiment.domains(leaking, check=False)["synthetic-A"].X


def test_sentences_and_leads_name_variants_as_the_table_does(experiment):
    trees = {("tree", str(n)): DecisionTreeClassifier(max_depth=n) for n in (1, 4)}
    runs = run(experiment, trees).reset_index()
    deep, shallow = runs.set_index("variant")["accuracy"][["4", "1"]]
    assert f"{100 * (deep - shallow):+.1f}" in study.describe_difference(
        runs, "tree (4)", "tree (1)"
    )
    assert f"tree (4), at {deep:.3f}" in study.describe_best(runs)
    assert list(study.lead_over_rules(runs)["method"]) == ["tree (1)", "tree (4)"]
    with pytest.raises(ValueError, match=r"tree \(4\)"):
        study.describe_difference(runs, "tree", "vote rule")


def test_a_copy_of_a_log_is_refused_as_its_target(tmp_path, site):
    for name in "east", "west":
        site.to_csv(tmp_path / f"{name}.csv")
    copies = Experiment("quick", tmp_path, tmp_path / "east.csv", tmp_path / "west.csv")
    with pytest.raises(ValueError, match="1,500 jobs are in both"):
        run(copies, {})


def test_a_loss_that_is_not_finite_leaves_no_record(experiment):
    with pytest.raises(ValueError, match="not finite"):
        run(experiment, {"mine": dcoral.FF(alignment=lambda hs, ht: (-hs.sum()).log())})


def test_xgboost_takes_a_source_that_lacks_a_class(experiment):
    from xgboost import XGBClassifier

    domains = {
        name: one.take(np.flatnonzero(one.y % 2)) for name, one in experiment.domains().items()
    }
    models = {
        "theirs": XGBClassifier(n_estimators=5),
        "ours": dcoral.XGB(n_estimators=5, learning_rate=0.3, subsample=1, colsample_bytree=1),
    }
    runs = run(experiment, models, domains, rules=False)
    assert runs["confusion"]["theirs"] == runs["confusion"]["ours"]


def test_features_are_matched_by_name_or_refused(experiment):
    import skada

    models = {"CORAL": skada.CORAL(DecisionTreeClassifier(max_depth=4))}
    source, target = experiment.domains().values()

    def with_target(X):
        return run(experiment, models, {source.name: source, target.name: replace(target, X=X)})

    assert with_target(target.X.iloc[:, ::-1])["confusion"].equals(
        with_target(target.X)["confusion"]
    )
    with pytest.raises(ValueError, match=r"only one has \['procs', 'width'\]"):
        with_target(target.X.rename(columns={"procs": "width"}))


def test_a_model_may_not_take_a_rules_name(experiment):
    with pytest.raises(ValueError, match="name of a rule"):
        run(experiment, {"vote rule": dcoral.RF()})


def test_a_table_refuses_methods_that_were_scored_on_different_jobs(experiment):
    tree = DecisionTreeClassifier(max_depth=2)
    sampled = run(experiment, {"sampled": tree}).reset_index()
    whole = run(experiment, {"whole": tree}, sample=False, rules=False).reset_index()
    for other in whole, whole.assign(dataset="mine"):
        with pytest.raises(ValueError, match=r"different jobs.*400, 'whole': 1200"):
            tables.table(pd.concat([sampled, other]))
    published = records.published(1).assign(method="paper's " + records.published(1)["method"])
    cells = tables.table(pd.concat([records.load_results("table1"), published]))
    assert cells.loc["CTC → KTH", "paper's DCORAL"] == "0.385"


def test_a_method_that_lacks_a_pair_has_no_mean():
    runs = records.load_results("table1")
    cells = tables.table(runs.query("method != 'RF' or source == 'CTC'"))
    assert cells.loc["mean", "RF"] == "" != cells.loc["mean", "XGB"]


def test_published_figures_stand_only_beside_the_papers_logs(tmp_path):
    between_sites = records.load_results("table1")
    cells = tables.beside_published(between_sites)
    assert cells.loc["DCORAL", ("CTC → KTH", "paper")] == "0.385"
    assert cells.loc["DCORAL", ("mean", "ours")] == tables.table(between_sites)["DCORAL"]["mean"]
    cases = [
        (between_sites, 1, 6 * 6),
        (between_sites.replace({"source": {"KTH": "mine"}, "target": {"KTH": "mine"}}), 1, 2 * 6),
        (records.load_results("table2"), 2, 0),
    ]
    for runs, number, n_published in cases:
        tables.export_table(runs, tmp_path / "table", number)
        assert pd.read_csv(tmp_path / "table.csv")["published_accuracy"].count() == n_published


@pytest.mark.parametrize(
    "misalign",
    [
        lambda values: values[:-1],
        lambda values: values.set_axis(values.index + 2),
        lambda values: values.set_axis([0, *values.index[:-1]]),
        lambda values: pd.concat([values, values], ignore_index=True),
    ],
    ids=["too few", "other labels", "a repeated label", "a longer log's"],
)
def test_misaligned_features_or_rows_are_refused(site, misalign):
    with pytest.raises(ValueError, match=r"^the features"):
        Domain.of("site", site, misalign(site["procs"]))
    with pytest.raises(ValueError, match=r"^rows"):
        Domain.of("site", site, rows=misalign(site["procs"] > 1))


def test_a_plain_series_keeps_its_order_on_a_filtered_table(site):
    jobs = site[site["procs"] > 1]
    domain = Domain.of("site", jobs, pd.Series(jobs["requested"].to_numpy()))
    assert domain.X[0].tolist() == domain.facts["requested"].tolist()
    with pytest.raises(ValueError, match="True or False"):
        Domain.of("site", jobs, rows=np.arange(len(jobs)))


def test_a_domains_features_are_matched_by_label(site):
    X = dcoral.paper_features(site)
    assert Domain.of("site", site, X.sample(frac=1, random_state=0)).X.equals(
        Domain.of("site", site, X).X
    )


@pytest.mark.parametrize("column", ["utc_offset", "runtime", "start", "requested"])
def test_a_hole_in_the_job_table_is_refused(site, column):
    with pytest.raises(
        ValueError, match=f"{column} is missing or impossible for 1 jobs, first at index 7"
    ):
        dcoral.paper_features(site.assign(**{column: site[column].drop(7)}))
