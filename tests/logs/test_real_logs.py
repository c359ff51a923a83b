"""Real files, against counts that were made independently."""

import numpy as np
import pandas as pd
import pytest

import dcoral
from dcoral.logs.clock import local_dates
from dcoral.study.engine.weeks import week_starts

COUNTS = {
    "CTC": (77_222, [7174, 21092, 10651, 12806, 10895, 14581]),
    "KTH": (28_476, [475, 14998, 6090, 3394, 2158, 1352]),
    "SDSC": (243_306, [23434, 57328, 67673, 66772, 8478, 8851]),
    "SDSC-SP2": (59_715, [4134, 14112, 13176, 9452, 6516, 6609]),
    "Curie": (312_826, [5416, 53871, 63758, 29894, 17206, 125395]),
    "CM5": (122_060, [40180, 41998, 22148, 5535, 907, 1]),
    "Ross": (57_882, [3686, 6291, 7149, 5090, 4425, 28871]),
    "LPC": (234_889, [755, 44810, 1634, 71199, 51, 95873]),
    "Intrepid": (68_936, [12241, 13482, 27805, 10125, 3256, 2027]),
    "Graham": (72_460, [4090, 3383, 13447, 13482, 5397, 32661]),
    "Theta": (29_520, [6419, 2497, 13190, 5423, 1341, 650]),
}


@pytest.mark.parametrize("name", COUNTS)
def test_archive_counts(real_log, name):
    jobs, (records, classes) = real_log(name), COUNTS[name]
    assert np.bincount(dcoral.label(jobs)).tolist() == classes
    assert len(jobs) + sum(jobs.attrs["dropped"].values()) == records


@pytest.mark.parametrize(
    ("name", "ended", "classes"),
    [
        ("Leuven", 11_154, [449, 272, 1656, 387, 725, 5236]),
        ("Mason", 16_221, [392, 32, 413, 1013, 1686, 12080]),
    ],
)
def test_accounting_counts(real_log, name, ended, classes):
    jobs = real_log(name)
    assert np.bincount(dcoral.label(jobs)).tolist() == classes
    unusable = sum(
        jobs.attrs["dropped"].get(why, 0)
        for why in ("never ran", "ran for 0 s", "no requested time")
    )
    assert len(jobs) + unusable >= ended > len(jobs)


def test_facts_from_the_newer_logs_publishers(real_log):
    assert local_dates(real_log("Theta"))[[0, -1]].strftime("%F").tolist() == [
        "2022-11-17",
        "2023-12-31",
    ]
    graham, intrepid = real_log("Graham"), real_log("Intrepid")
    assert (graham["gpus"] > 0).sum() == 7832 and local_dates(graham).hour.max() == 12
    assert (intrepid["allocated"] == 4 * intrepid["procs"]).mean() > 0.25


def test_leuvens_weeks(real_log):
    jobs = real_log("Leuven")
    weeks = local_dates(jobs).to_period("W-SAT").start_time.value_counts()
    assert [weeks[sunday] for sunday in week_starts("2016-06").values()] == [2473, 382, 2886]
    assert set(jobs["utc_offset"]) == {7200}


@pytest.mark.parametrize(
    ("file", "totals"),
    [
        ("pbs/ncar-casper.log", (3, 44_700, 2242)),
        ("slurm/xdmod-no-header.log.gz", (4024, 441_010_800, 1_579_753)),
    ],
)
def test_sample_totals(samples, file, totals):
    jobs = dcoral.read_log(samples / file)
    assert (len(jobs), jobs["requested"].sum(), jobs["runtime"].sum()) == totals


@pytest.mark.parametrize(
    "files",
    [
        ["recommended.txt"],
        ["steps.txt"],
        ["fixed-width.txt"],
        ["jobs.json.gz"],
        ["steps.txt", "recommended.txt"],
        ["jobs.json.gz", "fixed-width.txt"],
    ],
)
def test_one_slurm_exported_many_ways(samples, files):
    folder = samples / "slurm" / "real"
    expected = pd.read_csv(folder / "expected.csv", dtype={"job_id": str})
    jobs = dcoral.read_log([folder / file for file in files])
    assert sorted(jobs[expected.columns].to_numpy().tolist()) == sorted(
        expected.to_numpy().tolist()
    )


def test_each_json_schema_gives_one_job(samples):
    paths = sorted(samples.glob("slurm/slurm_*.json"))
    jobs = pd.concat([dcoral.read_log(path, unfinished=True) for path in paths])
    assert len(paths) == len(jobs) == 4
    assert (jobs["status"] == "running").sum() == 2
    assert (jobs["requested"] % 3600 == 0).all()


def test_eagle_is_read_in_seconds(samples):
    path = samples / "csv" / "nrel-eagle.csv"
    jobs, raw = dcoral.read_log(path), pd.read_csv(path)
    assert len(jobs) == 1000
    assert (jobs["requested"].sum(), jobs["runtime"].sum()) == (
        raw["wallclock_req"].sum(),
        raw["run_time"].sum(),
    )


def test_thunder_is_sorted_and_warns_of_its_missing_waits(samples):
    with pytest.warns(dcoral.LogWarning, match="optimistic"):
        jobs = dcoral.read_log(samples / "swf" / "LLNL-Thunder-2007-1.1-cln.swf.gz")
    assert len(jobs) == 33_416
    assert jobs["submit"].is_monotonic_increasing and (jobs["start"] == jobs["submit"]).all()


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("swf/NASA-iPSC-1993-3.1-cln.swf.gz", "no requested time"),
        ("slurm/real/default-columns.txt", "sacct -a -X -P"),
    ],
)
def test_refused_samples(samples, file, cause):
    with pytest.raises(dcoral.LogError, match=cause):
        dcoral.read_log(samples / file)
