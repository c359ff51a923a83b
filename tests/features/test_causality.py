"""Nothing that happens after a job's submission may reach its features or its predictions."""

import numpy as np
import pandas as pd
import pytest
import writers
from hypothesis import given, settings
from hypothesis import strategies as st
from workloads import workload, workloads

import dcoral
from dcoral.features.rules import rule_classes
from dcoral.features.timeline import Events
from dcoral.history.inputs import RelativeHistory


def everything_known(jobs):
    query, tokens = RelativeHistory(jobs).describe(np.arange(len(jobs)))
    parts = dcoral.pbs_features(jobs), rule_classes(jobs), query, tokens.reshape(len(jobs), -1)
    return pd.DataFrame(np.hstack(parts), jobs["job_id"])


def another_future(jobs, index, seed):
    """The same log up to job `index`'s submission; then other waits, runtimes, fates and jobs."""
    rng = np.random.default_rng(seed)
    now = jobs["submit"][index]
    jobs = jobs.copy()
    itself = jobs.index == index
    unstarted = (jobs["start"] > now) | itself
    unended = jobs["end"] > now
    unsubmitted = jobs["submit"] > now

    def noise(low, high):
        return rng.integers(low, high, len(jobs))

    start = np.maximum(jobs["submit"], now + 1) + noise(0, 900)
    jobs["start"] = jobs["start"].mask(unstarted, start).mask(itself & (noise(0, 2) == 0), now)
    jobs["runtime"] = jobs["runtime"].mask(
        unended, np.maximum(now - jobs["start"], 0) + noise(1, 5000)
    )
    cancelled_in_the_queue = unstarted & ~itself & (noise(0, 3) == 0)
    jobs["runtime"] = jobs["runtime"].mask(cancelled_in_the_queue, -1)
    jobs["status"] = jobs["status"].mask(unended, rng.choice(["failed", "cancelled"], len(jobs)))
    jobs["requested"] = jobs["requested"].mask(unsubmitted, noise(1, 9000))
    jobs["user"] = jobs["user"].mask(unsubmitted, noise(1, 9).astype(str))
    return jobs.assign(used_cpu=np.where(unended, noise(0, 99), -1))


def through_text(jobs, path):
    writers.write_swf(jobs, path)
    return dcoral.read_log(path)


@settings(max_examples=40)
@given(workloads, st.floats(0, 1), st.integers(0, 99))
def test_features(tmp_path_factory, jobs, place, seed):
    index, path = int(place * (len(jobs) - 1)), tmp_path_factory.mktemp("log") / "log"
    rows = [
        everything_known(through_text(log, path)).loc[str(index + 1)]
        for log in (jobs, another_future(jobs, index, seed))
    ]
    np.testing.assert_array_equal(*rows)


@pytest.mark.parametrize("index", [150, 230, 480])
@pytest.mark.parametrize("online", [False, True])
def test_predictions(tmp_path, index, online):
    jobs, rows = workload(index, 600), []
    for log in jobs, another_future(jobs, index, 0):
        predictions = dcoral.predict(through_text(log, tmp_path / "log"), online=online)
        rows.append(predictions.set_index("job_id").drop(columns="user").loc[str(index + 1)])
    np.testing.assert_allclose(*rows, rtol=1e-3, atol=1e-6)  # a batch's size changes its rounding


@pytest.mark.parametrize("write", [writers.write_pbs, writers.write_sacct])
@given(jobs=workloads, place=st.floats(0, 1))
def test_an_export_gives_the_rows_of_the_full_log(tmp_path_factory, write, jobs, place):
    folder, at = tmp_path_factory.mktemp("logs"), jobs["submit"].quantile(place)
    write(jobs, folder / "full")
    write(jobs, folder / "early", at)
    full, early = (
        everything_known(dcoral.read_log(folder / name, unfinished=True))
        for name in ("full", "early")
    )
    assert len(early) == (jobs["submit"] <= at).sum()
    np.testing.assert_array_equal(early, full.loc[early.index])


@pytest.mark.parametrize(
    "leak",
    [
        lambda jobs: pd.get_dummies(pd.cut(jobs["runtime"], 4)),
        lambda jobs: pd.get_dummies(pd.qcut(jobs["runtime"], 3, duplicates="drop"), prefix="q"),
        lambda jobs: pd.get_dummies(jobs["runtime"]),
        lambda jobs: pd.get_dummies(jobs["runtime"]).to_numpy(),
    ],
)
def test_a_leak_is_found_when_its_columns_change_their_names(site, leak):
    with pytest.raises(ValueError, match="for job .*, this depends on what happened after"):
        dcoral.check_causal(leak, site[:300], trials=5)


@pytest.mark.parametrize("column", ["start", "eligible", "allocated", "status", "used_cpu"])
def test_every_column_of_a_jobs_run_is_a_leak(site, column):
    cpu = site["runtime"] / 2
    jobs = site[:300].assign(eligible=site["start"], allocated=site["procs"], used_cpu=cpu)
    with pytest.raises(ValueError, match=f"^{column}: for job"):
        dcoral.check_causal(lambda jobs: jobs[["requested", column]], jobs)


@pytest.fixture(scope="module")
def kept(site, tmp_path_factory):
    path = tmp_path_factory.mktemp("kept") / "jobs.csv"
    jobs = site[:300]
    further = {
        "CPUTimeRAW": jobs["runtime"] * jobs["procs"],
        "ExitCode": np.where(jobs.index % 50, "0:0", "1:0"),
        "WorkDir": "/home/" + jobs["user"],
        "Cost": jobs["requested"] * jobs["procs"],
    }
    jobs.assign(**further).to_csv(path, index=False)
    return dcoral.read_log(path, keep=list(further))


@pytest.mark.parametrize(
    ("column", "feature"),
    [
        ("CPUTimeRAW", lambda jobs: jobs["CPUTimeRAW"].astype(float)),
        ("CPUTimeRAW", lambda jobs: jobs.groupby("user")["CPUTimeRAW"].shift()),
        ("ExitCode", lambda jobs: jobs["ExitCode"] != "0:0"),
        ("Cost", lambda jobs: jobs["Cost"]),
        ("added", lambda jobs: jobs["added"]),
    ],
)
def test_a_further_column_is_unknown_unless_it_is_listed(kept, column, feature):
    jobs = kept.assign(added=kept["runtime"] / kept["requested"])
    with pytest.raises(ValueError, match=f"after its submission.*'{column}'.*known="):
        dcoral.check_causal(feature, jobs)
    assert "No leak" in dcoral.check_causal(feature, jobs, trials=5, known=[column])


def test_a_kept_column_is_known_once_its_job_ends_or_if_it_came_with_the_job(kept):
    def features(jobs):
        last = Events(jobs, "end").by("user").latest(jobs["CPUTimeRAW"].to_numpy(float))
        return jobs[["WorkDir"]].assign(last=last)

    assert "No leak" in dcoral.check_causal(features, kept)


@pytest.mark.parametrize("name", ["runtime", "cost"])
def test_only_a_further_column_can_be_listed(kept, name):
    with pytest.raises(ValueError, match=f"'{name}'; choose from CPUTimeRAW, Cost"):
        dcoral.check_causal(dcoral.paper_features, kept, known=name)


def test_columns_for_users_yet_to_come_are_no_leak(site):
    def users(jobs):
        return pd.get_dummies(jobs["user"]).assign(pause=jobs.groupby("user")["submit"].diff())

    assert "No leak" in dcoral.check_causal(users, site[:60], trials=20)


@pytest.mark.parametrize(
    ("rows", "columns", "options", "message"),
    [
        (slice(50), ["runtime"], {"most": 0}, "most is 0"),
        (slice(50), ["runtime"], {"most": -5}, "most is -5"),
        (slice(50), ["runtime"], {"trials": 0}, "trials is 0"),
        (slice(0), ["runtime"], {}, "need a row and a column"),
        (slice(50), [], {}, "need a row and a column"),
        (slice(50), ["procs", "procs"], {}, "no name twice"),
        (slice(50, 0, -1), ["procs"], {}, "submit order"),
    ],
)
def test_a_check_that_could_find_nothing_is_refused(site, rows, columns, options, message):
    with pytest.raises(ValueError, match=message):
        dcoral.check_causal(lambda jobs: jobs[columns], site[rows], **options)
