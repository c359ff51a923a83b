import json

import numpy as np
import pandas as pd
import plain
import pytest
import writers
from sklearn import metrics as reference
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dcoral
from dcoral.cli import main
from dcoral.history.predict import write_predictions
from dcoral.labels import class_names
from dcoral.models.transforms import Scaler

RULES = ["request rule", "last-job rule", "last two", "vote rule"]


def score(jobs, mine, **options):
    return dcoral.score(jobs, {"mine": mine}, **{"built_in": RULES} | options)


def test_by_hand():
    jobs = plain.table(submit=[0, 1, 2, 3], requested=[1000] * 4, runtime=[50, 400, 1000, 1030])
    found = score(jobs, pd.Series([100, 100, 500, 2000.0])).loc["mine"]
    # 100 s leaves 900 unused, which is not over 15 minutes; 2,000 s is "under".
    assert found["accuracy"] == found["accuracy_from_seconds"] == 0.75
    assert found["mae"] == (50 + 300 + 500 + 0) / 4 and found["under_share"] == 0.5
    assert found["min_max_accuracy"] == (0.5 + 0.25 + 0.5 + 1) / 4


def test_metrics_agree_with_scikit_learn_at_any_edges(site):
    guess = site["requested"] * np.random.default_rng(0).uniform(0.1, 1.1, len(site))
    edges = (60, 600, 1800, 4000, 9000)
    found = score(site, guess, edges=edges)
    classes = [
        np.digitize(site["requested"] - seconds, (-1e-9, *edges), True)
        for seconds in (site["runtime"], guess)
    ]
    seconds = [np.minimum(values, site["requested"]) for values in (site["runtime"], guess)]
    expected = [reference.accuracy_score(*classes), reference.f1_score(*classes, average="macro")]
    expected += [
        reference.mean_absolute_error(*seconds),
        reference.root_mean_squared_error(*seconds),
    ]
    assert found.loc["mine", ["accuracy", "macro_f1", "mae", "rmse"]].tolist() == pytest.approx(
        expected
    )
    mine, best = found.loc["mine"], found["mae"][RULES]
    assert mine["mae_rival"] == best.idxmin() and mine["mae_lead"] == pytest.approx(
        best.min() - mine["mae"]
    )
    assert mine["mae_low"] < mine["mae_lead"] < mine["mae_high"]


@pytest.mark.parametrize("index", ["rows", "ids", "numbers", "floats"])
def test_predictions_are_matched_by_label(site, index):
    ids = site["job_id"].rename(None)
    labels = {
        "rows": site.index,
        "ids": ids,
        "numbers": ids.astype(int),
        "floats": site["job_id"].astype(float),
    }
    found = score(site, site["runtime"].set_axis(labels[index]).sample(frac=1, random_state=0))
    assert found.loc["mine", ["accuracy", "mae"]].tolist() == [1, 0]
    assert found.attrs == {"jobs": len(site), "left_out": 0, "faults": {}}


def test_faults_are_named_and_left_out_for_every_method(site):
    mine = site.set_index("job_id")["runtime"].astype(object)
    mine.iloc[1:5] = -1, np.nan, np.inf, "soon"
    mine = pd.concat([mine.iloc[1:], mine.iloc[5:6], pd.Series({"stranger": 1})])
    with pytest.warns(dcoral.LogWarning) as caught:
        found = score(site, mine)
    ids = site["job_id"].tolist()
    assert list(found.attrs["faults"]["mine"].values()) == [
        ["stranger"],
        ids[5:6],
        ids[:1],
        ids[1:5],
    ]
    assert "'stranger'" in str(caught[0].message) and "6 of 1,500" in str(caught[-1].message)
    alike = score(site, site["runtime"], rows=np.arange(len(site)) > 5)
    pd.testing.assert_frame_equal(found, alike.assign(left_out=6))


class Spy(RegressorMixin, BaseEstimator):
    sizes = []

    def fit(self, X, y):
        self.latest_end_ = X["end"].max()
        self.sizes.append(len(X))
        return self

    def predict(self, X):
        return np.where(X["submit"] >= self.latest_end_, 7.5, np.nan)


def test_an_estimator_learns_only_from_a_window_of_finished_jobs(site):
    options = {"features": site[["submit", "end"]], "check": False, "window": 300}
    found, predicted = score(site, Spy(), **options, return_predictions=True)
    seconds = predicted["mine", "predicted_runtime"]
    assert found.attrs["jobs"] == len(site) and max(Spy.sizes) == 300 and len(Spy.sizes) > 5
    assert (seconds == 7.5).tolist() == (
        site["submit"] >= site["end"].nsmallest(100).max()
    ).tolist()


class Lucky(RegressorMixin, BaseEstimator):
    """A model whose error is all its seed's luck."""

    def __init__(self, random_state):
        self.random_state = random_state

    def fit(self, X, y):
        self.guess_ = np.random.default_rng(self.random_state).uniform(100, 900)
        return self

    def predict(self, X):
        return np.full(len(X), self.guess_)


def test_a_lucky_seed_is_seldom_taken_for_a_lead():
    """Each fit predicts five days. With one seed and those as five blocks, nearly all would be."""
    jobs = plain.table(submit=4320 * np.arange(1000), requested=[1000] * 1000, runtime=[100] * 1000)
    options = {"features": jobs[["procs"]], "check": False, "refit_every": 100, "built_in": []}
    called = 0
    for seed in range(0, 2000, 100):
        pair = {"a": Lucky(seed), "b": Lucky(seed + 50)}
        found = dcoral.score(jobs, pair, baseline="b", **options).loc["a"]
        called += not found["mae_low"] <= 0 <= found["mae_high"]
    assert called <= 2


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_regressors_and_classifiers_beat_a_dummy(site):
    tree = DecisionTreeRegressor(criterion="absolute_error", min_samples_leaf=40, random_state=0)
    models = {"tree": tree, "dummy": DummyRegressor()}
    models["logistic"] = make_pipeline(Scaler(), LogisticRegression(max_iter=20))
    found = dcoral.score(site, models, built_in=[])
    # A margin of 0.05 cannot hold here. The dummy is cut at the request, which makes it a fair
    # guess on this small, noisy site: the tree leads it by about 0.02, whatever its seed.
    assert found["min_max_accuracy"]["tree"] > found["min_max_accuracy"]["dummy"]
    assert found["mae"]["tree"] < found["mae"]["dummy"] and np.isnan(found["mae"]["logistic"])
    assert found["accuracy"]["logistic"] > found["accuracy"]["dummy"] + 0.05


def test_xgb_gets_the_readers_features_too(site):
    mine = make_pipeline(
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        DummyRegressor(constant=-5, strategy="constant"),
    )
    leak = site[["user", "runtime"]]
    found = score(site[:600], mine, features=leak, check=False, built_in=["rolling XGB"])
    assert (
        found["min_max_accuracy"]["rolling XGB, your features"]
        > found["min_max_accuracy"]["rolling XGB"] + 0.2
    )
    assert (
        list(found.attrs["faults"]["mine"]) == ["negative runtimes, scored as 1 s"]
        and found.attrs["jobs"] == 600
    )


@pytest.mark.parametrize(
    ("predictors", "message"),
    [
        ({"vote rule": [1]}, "built-in"),
        ({"mine": [1, 2]}, "a row for each"),
        ({"mine": len}, "give seconds"),
        ({"mine": DummyRegressor}, r"is a class; give an instance, as in DummyRegressor\(\)"),
        ({"mine": dcoral.HistoryNetwork}, "is a class"),
        (
            {"mine": pd.DataFrame({"q0.1": [1], "q0.9": [2]})},
            "q0.1: name a quantile by its percent",
        ),
        ({"mine": pd.DataFrame({"q025": [1]})}, "q025: name a quantile"),
        ({"a": pd.DataFrame({"q10": [1]}), "b": pd.DataFrame({"q20": [1]})}, "the same quantiles"),
        ({"mine": dcoral.HistoryNetwork()}, "untrained"),
        ({"mine": pd.Series({"stranger": 1})}, "nothing to score"),
    ],
)
def test_what_cannot_be_scored_is_refused(site, predictors, message):
    with pytest.raises(ValueError, match=message):
        dcoral.score(site, predictors)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("job_id,predicted_runtime\n007,12.5", "utf-8"),
        ('\r\n,"Job_ID", predicted_runtime\r\n0,"007",12.5\r\n,,\r\n', "utf-8-sig"),
        ("job_id;predicted_runtime;note\n007;12,5;é\n", "cp1252"),
        ("job_id\tpredicted_runtime\n007\t12.5\n", "utf-16"),
        ("sep=;\nApril, by my model\n\nJob ID;Predicted runtime\n007;12,5\n", "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "mine.csv").write_bytes(text.encode(encoding))
    jobs = plain.table(job_id=["007"], submit=[0], requested=[100], runtime=[20])
    assert score(jobs, tmp_path / "mine.csv", built_in=[]).loc["mine", "mae"] == 7.5


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("", 1),
        ("id,predicted_runtime\n", 1),
        ("job_id,predicted_class\n1,2\n3\n", 3),
        ('job_id,predicted_class\n"1,2\n', 2),
        ("job_id;predicted_runtime\n1;5\n2;1,200\n", 3),
        ("job_id;predicted_runtime\n1001;5\n1002;1.485\n", 3),
        ("job_id;q97.5\n1001;5\n1002;1.485\n", 3),
    ],
)
def test_a_bad_file_is_refused_by_line(site, tmp_path, text, line):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(ValueError, match=f"mine.csv, line {line}:"):
        score(site, tmp_path / "mine.csv")


def test_ids_as_r_writes_them(tmp_path):
    (tmp_path / "mine.csv").write_text('"JobID","predicted_runtime"\n99999,10\n1e+05,20\n')
    jobs = plain.table(
        job_id=["99999", "100000"], submit=[0, 1], requested=[60] * 2, runtime=[10, 20]
    )
    found = score(jobs, tmp_path / "mine.csv", built_in=[])
    assert found.attrs["jobs"] == 2 and found.loc["mine", "mae"] == 0


def test_the_command_scores_what_predict_wrote(site, tmp_path, capsys):
    log, mine, classes = (str(tmp_path / name) for name in ("log", "mine.csv", "classes.csv"))
    writers.write_sacct(site[:400], log, at=site["submit"][380])
    assert main(["predict", log, "-o", mine]) == 0
    pd.read_csv(mine)[["job_id", "predicted_class"]].to_csv(classes)
    assert main(["score", log, "--predictions", mine, "--predictions", classes, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    methods = found["methods"]
    assert list(methods) == [
        *RULES,
        "rolling kNN",
        "rolling XGB",
        "history network",
        "mine",
        "classes",
    ]
    assert (
        methods["mine"]["accuracy"]
        == methods["classes"]["accuracy"]
        == methods["history network"]["accuracy"]
    )
    assert methods["classes"]["mae"] is None and found["jobs"] == len(dcoral.read_log(log))


def test_whole_numbers_that_could_be_ids_are_not_taken_for_rows_silently(site):
    jobs = site[:60].assign(job_id=[str(n + 1) for n in range(60)])
    by_id = pd.Series(jobs["runtime"][20:40].to_numpy(), range(21, 41))
    with pytest.warns(dcoral.LogWarning) as said:
        dcoral.score(jobs, {"mine": by_id}, built_in="vote rule")
        named = dcoral.score(jobs, {"named": by_id.rename_axis("JobID")}, built_in=[])
    assert [
        str(one.message).split(":")[0] for one in said if "could hold ids" in str(one.message)
    ] == ["mine"]
    assert named.loc["named", "accuracy"] == 1


def test_classes_of_other_edges_are_not_scored_silently(site, tmp_path):
    predicted = dcoral.predict(jobs := site[:60])
    predicted.to_csv(tmp_path / "mine.csv")
    for mine in predicted, tmp_path / "mine.csv":
        for edges in [600], [1, 2, 3, 4]:
            with pytest.raises(ValueError, match="other edges than .* or drop predicted_class"):
                dcoral.score(jobs, {"mine": mine}, edges=edges, built_in=[])


@pytest.mark.filterwarnings("error::dcoral.LogWarning")
@pytest.mark.parametrize("by_name", [False, True])
def test_bare_classes_are_scored_unless_these_edges_lack_one(site, by_name):
    def classes(edges):
        numbers = dcoral.label(site, edges)
        names = np.array(class_names(edges))[numbers]
        return pd.Series(names if by_name else numbers, name="predicted_class")

    assert score(site, classes([600]), edges=[600], built_in=[]).loc["mine", "accuracy"] == 1
    with pytest.raises(ValueError, match="other edges than 600 s, whose classes are under, <=10m"):
        score(site, classes([600, 3600]), edges=[600], built_in=[])


def test_predictions_remember_edges_that_make_six_classes_too(site, tmp_path):
    jobs = site[:60]
    edges = [60, 600, 7200, 86_400]
    predicted = dcoral.predict(jobs, edges=edges)
    write_predictions(predicted, tmp_path / "mine.csv")
    accuracy = (predicted["predicted_class"] == dcoral.label(jobs, edges)).mean()
    for mine in predicted, tmp_path / "mine.csv":
        with pytest.raises(ValueError, match="other edges than 900 3600 10800 25200 s"):
            score(jobs, mine, built_in=[])
        assert score(jobs, mine, edges=edges, built_in=[]).loc["mine", "accuracy"] == accuracy


@pytest.mark.filterwarnings("error:.*edges")
def test_a_forecast_and_a_column_remember_their_edges(site):
    jobs = site[:60]
    edges = [60, 600, 7200, 86_400]
    predicted = dcoral.predict(jobs, edges=edges)
    forecast = dcoral.HistoryNetwork.pretrained().forecast(jobs, edges=edges)
    for mine in forecast, predicted["predicted_class"]:
        dcoral.score(jobs, {"mine": mine}, edges=edges, built_in=[])
        with pytest.raises(ValueError, match="other edges than 900 3600"):
            dcoral.score(jobs, {"mine": mine}, built_in=[])
    with pytest.raises(ValueError, match="other edges than 60 600"):
        usual = dcoral.predict(jobs)["predicted_class"]
        dcoral.score(jobs, {"mine": usual}, edges=edges, built_in=[])
    padded = predicted[20:].reindex(jobs.index).drop(columns="job_id")
    assert score(jobs, padded, edges=edges, built_in=[]).attrs["jobs"] == 40


def test_scores_own_predictions_and_a_frozen_model_remember_their_edges(site):
    jobs = site[:60]
    edges = [600, 7200]
    _, predicted = score(jobs, jobs["runtime"], edges=edges, built_in=[], return_predictions=True)
    model = dcoral.Relative(DecisionTreeClassifier(), edges=edges)
    model.fit(dcoral.paper_features(jobs), dcoral.label(jobs, edges))
    its_own = model.score(dcoral.paper_features(jobs), dcoral.label(jobs, edges))
    for mine, accuracy in (predicted["mine"], 1), (FrozenEstimator(model), its_own):
        assert score(jobs, mine, edges=edges, built_in=[]).loc["mine", "accuracy"] == accuracy
        with pytest.raises(ValueError, match="other edges"):
            score(jobs, mine, built_in=[])


def test_a_split_that_lost_its_index_is_refused_and_each_remedy_works(site):
    jobs = site[:60]
    split = jobs[40:]
    renumbered = split["runtime"].reset_index(drop=True)
    for mine in renumbered.sort_values(), renumbered.drop(5):
        with pytest.raises(ValueError, match="rows numbered from 0"):
            score(jobs, mine, built_in=[])
    for rows in None, jobs.index >= 40:
        with pytest.raises(ValueError, match="20 rows numbered from 0.* index or job_id"):
            score(jobs, split["runtime"].reset_index(drop=True), rows=rows, built_in=[])
    first = jobs["runtime"][:20].reindex(jobs.index)
    for mine in split["runtime"], split.set_index("job_id")["runtime"], first:
        assert score(jobs, mine, built_in=[]).loc["mine", ["mae", "jobs"]].tolist() == [0, 20]


@pytest.mark.filterwarnings("error::dcoral.LogWarning")
def test_only_the_chosen_rows_need_a_prediction(site):
    jobs = site[:60]
    mine = jobs.set_index("job_id")["runtime"][40:]
    scores = dcoral.score(jobs, {"mine": mine}, rows=np.arange(60) >= 40, built_in=[])
    assert scores.attrs["jobs"] == 20 and not scores.attrs["faults"]


def test_a_series_that_may_hold_some_positions_is_refused(site):
    jobs = site[:60].drop([3, 9])
    by_position = pd.Series(jobs["runtime"].to_numpy())
    for mine in by_position.drop(5), by_position[::-1]:
        with pytest.raises(ValueError, match="could hold"):
            score(jobs, mine, built_in=[])


@pytest.mark.parametrize(
    "column",
    [*"Q10 q_10 quantile_10 q10% q2_5 p10 P97.5 runtime_p90 pct_5 10%".split(), "q90 ", 0.1],
)
def test_a_misspelt_quantile_is_not_ignored(column):
    jobs = plain.table(submit=[0, 1], requested=[1000] * 2, runtime=[100, 600])
    with pytest.raises(ValueError, match="name a quantile by its percentage"):
        score(jobs, pd.DataFrame({"predicted_runtime": [1, 2], column: [1, 2]}), built_in=[])


def share_used(jobs):
    return dcoral.usual_features(jobs).assign(used=jobs["runtime"] / jobs["requested"])


def test_features_that_leak_or_cannot_be_checked_are_refused(site):
    jobs = site[:200]
    table = share_used(jobs)
    for features, message in [
        (share_used, "^used: for job .* after its submission$"),
        (table, "cannot be checked for leaks; give the function .* or check=False"),
        (table.to_numpy(), "cannot be checked"),
        (lambda jobs: table, "be computed from that table"),
        (lambda some: jobs["runtime"].loc[some.index], "own runtime"),
    ]:
        with pytest.raises(ValueError, match=message):
            score(jobs, DummyRegressor(), features=features)
        with pytest.raises(ValueError, match=message):
            score({"log": jobs}, DummyRegressor(), features={"log": features})
        assert score(jobs, DummyRegressor(), features=features, check=False).attrs["jobs"] == 200


@pytest.mark.parametrize("features", [dcoral.usual_features, dcoral.paper_features])
@pytest.mark.parametrize("answer", ["seconds", "numbers", "names"])
def test_a_frozen_estimator_is_scored_as_it_is(site, features, answer):
    source, jobs = site[500:], site[:300]
    classes = dcoral.label(source)
    y = {
        "seconds": source["runtime"],
        "numbers": classes,
        "names": np.take(dcoral.CLASSES, classes),
    }
    kind = DecisionTreeRegressor if answer == "seconds" else DecisionTreeClassifier
    tree = kind(max_depth=4).fit(features(source), y[answer])
    column = "predicted_runtime" if answer == "seconds" else "predicted_class"
    expected = score(jobs, pd.Series(tree.predict(features(jobs)), name=column), built_in=[])
    for mine in FrozenEstimator(tree), make_pipeline(FrozenEstimator(tree)):
        pd.testing.assert_frame_equal(score(jobs, mine, built_in=[]), expected)


def test_a_network_is_scored_only_on_jobs_that_it_never_saw(site):
    jobs = site[:200]
    network = dcoral.HistoryNetwork(steps=1).fit(jobs[:100])
    with pytest.raises(ValueError, match="mine was trained on these jobs"):
        score(jobs, network, built_in=[])
    assert score(jobs, network, rows=jobs.index >= 100, built_in=[]).attrs["jobs"] == 100


@pytest.mark.parametrize("built_in", [RULES, ["request rule"]], ids=len)
def test_no_constant_leads_the_rule_that_it_equals(real_log, built_in):
    logs = {name: real_log(name)[:3000] for name in ("Mason", "KTH", "Theta")}
    constants = {
        "one second": {name: np.ones(3000) for name in logs},
        "the request": {name: jobs["requested"] for name, jobs in logs.items()},
        "huge": {name: np.full(3000, 1e9) for name in logs},
    }
    found = dcoral.score(logs, constants, built_in=built_in)
    leads = found.filter(regex="_lead$").drop(columns="pinball_lead").swaplevel()
    assert leads.shape[1] == 7 and "mean" in leads.loc["huge"].index
    # The request rule's class is that of one second, and its seconds are those of the other two.
    assert (leads.loc["one second"].filter(regex="^accuracy|^macro_f1") <= 0).all(axis=None)
    assert (leads.loc[["the request", "huge"]] <= 0).all(axis=None)
    on_mason = found.loc["Mason", "one second"]
    assert on_mason[["accuracy_rival", "accuracy_lead"]].tolist() == ["request rule", 0]


def test_the_command_says_that_two_days_give_no_interval(tmp_path, capsys):
    jobs = plain.table(submit=[0, 9, 86_400], requested=[1000] * 3, runtime=[50, 400, 900])
    jobs.to_csv(tmp_path / "log")
    assert main(["score", str(tmp_path / "log")]) == 0
    printed = capsys.readouterr().out
    assert printed.count("(no interval: too few days of jobs)") == 4
    assert "nan" not in printed.lower()


def test_a_lead_compares_like_with_like(site):
    jobs = site[:500]
    network, rules = "history network", ["last two", "vote rule"]
    _, predicted = dcoral.score(jobs, built_in=[network, *rules], return_predictions=True)
    mine = {
        "seconds": predicted[network, "predicted_runtime"],
        "classes": predicted[network][["predicted_class"]],
        "last two again": predicted["last two", "predicted_runtime"],
    }
    found = dcoral.score(jobs, mine, built_in=[network, *rules], baseline=network)
    assert found["accuracy"][network] != found["accuracy_from_seconds"][network]
    assert found["accuracy"]["seconds"] == found["accuracy_from_seconds"][network]
    implied = dcoral.label(jobs.assign(runtime=mine["last two again"]))
    assert predicted["last two", "predicted_class"].tolist() == implied.tolist()
    assert found["own_class"].tolist() == [True, False, True, False, True, False]
    leads = found.filter(regex="^(accuracy|macro_f1)_(lead|low|high)")
    assert (leads.loc[["seconds", "classes"]] == 0).all(axis=None)
    assert leads.loc["last two again"].equals(leads.loc["last two"])

    found = dcoral.score(jobs, mine, built_in=rules)
    best = found["accuracy_from_seconds"][rules]
    assert found["accuracy_lead"]["seconds"] == found["accuracy"]["seconds"] - best.max()
    assert found["accuracy_rival"][["seconds", "classes"]].tolist() == [best.idxmax(), "vote rule"]


def test_any_method_can_be_the_baseline(site):
    classes = pd.Series(dcoral.label(site), name="predicted_class")
    mine = {"half": site["requested"] / 2, "true": site["runtime"], "classes": classes}
    found = dcoral.score(site, mine, built_in="request rule", baseline="true")
    assert (
        found["mae_lead"].dropna().to_dict() == (-found["mae"][["request rule", "half"]]).to_dict()
    )
    assert found["mae_high"]["half"] == pytest.approx(-found["mae_ci_low"]["half"])
    # One has an own class and the other has none, so seconds are all that both gave.
    assert (
        found["accuracy_lead"]["request rule"] == found["accuracy_from_seconds"]["request rule"] - 1
    )
    assert np.isnan(found["accuracy_lead"]["classes"])
    with pytest.raises(ValueError, match="baseline is 'ture'; choose from request rule, half"):
        dcoral.score(site, mine, built_in="request rule", baseline="ture")


def test_every_interval_is_as_wide_as_a_plain_bootstrap_of_days():
    """On 50 days, where Student's widening is 3.5%. F1 and RMSE are not means, so this is news."""
    rng, days = np.random.default_rng(0), np.arange(50).repeat(40)
    runtime = np.ceil(30_000 * rng.random(len(days)))
    guess = runtime * rng.lognormal(rng.normal(0, 0.2, 50)[days], 0.2)
    jobs = plain.table(submit=86_400 * days, requested=[30_000] * len(days), runtime=runtime)
    found = score(jobs, guess, built_in=[]).loc["mine"]
    truth, claimed = dcoral.label(jobs), dcoral.label(jobs.assign(runtime=guess))
    error = np.minimum(guess, 30_000) - runtime
    draws = []
    for picked in rng.integers(0, 50, (400, 50)):
        rows = np.arange(len(days)).reshape(50, -1)[picked].ravel()
        f1 = reference.f1_score(truth[rows], claimed[rows], average="macro")
        draws.append([f1, np.sqrt(np.mean(error[rows] ** 2)), np.abs(error[rows]).mean()])
    widths = [
        found[f"{name}_ci_high"] - found[f"{name}_ci_low"] for name in ("macro_f1", "rmse", "mae")
    ]
    assert widths == pytest.approx(2 * 1.96 * 1.035 * np.std(draws, axis=0), rel=0.12)


def test_quantiles_against_scikit_learn(site):
    jobs = site[:400]
    levels = {"q97.5": 0.975, "q05": 0.05, "q50": 0.5}
    mine = pd.DataFrame({name: 1.5 * level * jobs["requested"] for name, level in levels.items()})
    built_in = ["request rule", "vote rule", "history network"]
    found, predicted = score(jobs, mine, built_in=built_in, return_predictions=True)
    truth = np.minimum(jobs["runtime"], jobs["requested"])
    for method in "mine", "vote rule", "history network":
        cut = predicted[method][list(levels)].clip(upper=jobs["requested"], axis=0)
        losses = [reference.mean_pinball_loss(truth, cut[name], alpha=levels[name]) for name in cut]
        assert found["pinball"][method] == pytest.approx(np.mean(losses))
        assert found["coverage"][method] == truth.between(cut["q05"], cut["q97.5"]).mean()
    assert predicted["mine", "predicted_runtime"].equals(mine["q50"])
    assert found["coverage"]["history network"] > 0.8
    assert found["pinball_lead"]["mine"] < 0 and np.isnan(found["pinball"]["request rule"])


def test_one_quantile_has_a_loss_and_nothing_else():
    jobs = plain.table(submit=[0, 1], requested=[1000] * 2, runtime=[100, 600])
    found = score(jobs, pd.DataFrame({"q90": [200, 400]}), built_in=[]).loc["mine"]
    expected = {"pinball": pytest.approx((10 + 180) / 2), "jobs": 2, "left_out": 0}
    assert found.drop("own_class").dropna().to_dict() == expected


def test_the_vote_rules_quantiles_by_hand():
    """Each of the ten earlier jobs votes twice, and the kth of 20 stands at k / 21."""
    runtime = [*range(10, 101, 10), 1]
    jobs = plain.table(submit=1000 * np.arange(11), requested=[500] * 11, runtime=runtime)
    _, predicted = dcoral.score(jobs, built_in="vote rule", return_predictions=True)
    quantiles = predicted["vote rule"][["q10", "q50", "q90"]].to_numpy()
    assert quantiles[0].tolist() == [500] * 3 and quantiles[-1] == pytest.approx([11, 55, 99])


def test_rows_must_be_a_mask(site):
    with pytest.raises(ValueError, match="True or False"):
        score(site, site["runtime"], rows=np.arange(len(site)))
