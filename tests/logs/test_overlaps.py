"""Exports that overlap give the jobs of the whole log, once each."""

import numpy as np
import pandas as pd
import pytest
import writers
from workloads import workload

import dcoral

JOBS = workload(1, 80)
SAME = ["user", "submit", "start", "requested", "runtime", "procs"]


def as_it_stood(jobs, at):
    jobs = jobs[jobs["submit"] <= at]
    status = np.select(
        [jobs["start"] > at, jobs["end"] > at], ["queued", "running"], jobs["status"]
    )
    over = {name: jobs[name].where(jobs["end"] <= at) for name in ("end", "runtime")}
    return jobs.assign(start=jobs["start"].where(jobs["start"] <= at), status=status, **over)


def rows(jobs):
    return sorted(jobs[SAME].fillna(0).to_numpy().tolist())


@pytest.mark.parametrize("saved", ["parquet parquet", "csv parquet", "joined"])
@pytest.mark.parametrize("ids", ["own", "shared by tasks", "none"])
def test_two_exports(tmp_path, saved, ids):
    jobs = JOBS.assign(job_id=JOBS["user"]) if ids == "shared by tasks" else JOBS
    jobs = jobs.drop(columns=["job_id"] * (ids == "none"))
    whole = as_it_stood(jobs, jobs["submit"][70])
    exports = whole[20:], as_it_stood(jobs, jobs["submit"][50])  # the newer comes first
    for name, export, kind in zip("ab", exports, saved.split() * 2):
        export.to_parquet(tmp_path / name) if kind == "parquet" else export.to_csv(
            tmp_path / name, index=False
        )
    if saved == "joined":
        (tmp_path / "a").write_text((tmp_path / "a").read_text() + (tmp_path / "b").read_text())
        (tmp_path / "b").unlink()
    read = dcoral.read_log(tmp_path, unfinished=True)
    assert rows(read) == rows(whole)
    assert read.attrs["dropped"] == {
        "earlier record of the same job": sum(map(len, exports)) - len(whole)
    }


def test_frames_joined_by_hand():
    assert rows(dcoral.read_log(pd.concat([JOBS[:50], JOBS[30:]]).sort_values("submit"))) == rows(
        JOBS
    )


def test_tasks_under_one_id_that_end_in_different_exports_are_all_kept(tmp_path):
    for name, runtime in ("a", 60), ("b", 90):
        JOBS[:1].assign(runtime=runtime).drop(columns="end").to_csv(tmp_path / name)
    assert dcoral.read_log(tmp_path)["runtime"].tolist() == [60, 90]


def test_swf_files(tmp_path):
    writers.write_swf(JOBS[:50], tmp_path / "a")
    writers.write_swf(JOBS[30:], tmp_path / "b")
    assert rows(dcoral.read_log(tmp_path)) == rows(JOBS)


def test_one_preempted_attempt_does_not_turn_copies_into_tasks():
    attempt = JOBS[5:6].assign(
        status="PREEMPTED", start=JOBS["submit"] - 1, runtime=1, end=JOBS["submit"]
    )
    assert rows(dcoral.read_log(pd.concat([attempt, JOBS[:50], JOBS[30:]]))) == rows(JOBS)


def test_a_few_tasks_among_copies_are_kept_with_a_warning():
    task = JOBS[5:6].assign(runtime=JOBS["runtime"] + 99, end=JOBS["end"] + 99)
    with pytest.warns(dcoral.LogWarning, match="1 rows have the id and user of another"):
        assert rows(dcoral.read_log(pd.concat([task, JOBS[:50], JOBS[30:]]))) == rows(
            pd.concat([task, JOBS])
        )


def test_an_export_that_lost_its_seconds(tmp_path):
    JOBS[:50].to_csv(tmp_path / "a", index=False)
    JOBS[30:].assign(**JOBS[["submit", "start", "end"]] // 60 * 60).to_csv(
        tmp_path / "b", index=False
    )
    assert sorted(dcoral.read_log(tmp_path)["job_id"]) == sorted(JOBS["job_id"].astype(str))


def test_exports_on_two_clocks_are_noticed(tmp_path):
    JOBS[:50].to_csv(tmp_path / "a", index=False)
    JOBS[30:].assign(**JOBS[["submit", "start", "end"]] - 11 * 3600 - 1800).to_csv(
        tmp_path / "b", index=False
    )
    with pytest.warns(
        dcoral.LogWarning, match="20 rows have the id and user of another.*--timezone"
    ):
        dcoral.read_log(tmp_path)


@pytest.mark.parametrize("status", ["completed", "failed", "timeout", "unknown"])
def test_runs_that_follow_each_other_under_one_id_are_all_jobs(status):
    submit = JOBS["submit"][0] + 101 * np.arange(6)
    runs = {"submit": submit, "start": submit, "end": submit + 100, "status": status}
    table = pd.DataFrame(runs).assign(job_id=7, user="u", requested=3600, procs=4)
    assert len(dcoral.read_log(table)) == 6
