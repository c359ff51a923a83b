"""What cannot be true, or is missing, is left out or warned about."""

import pytest
import writers
from workloads import workload

import dcoral

DAY, TIMES = 86_400, ["submit", "start", "end"]


def notes(path, **options):
    return " ".join(dcoral.read_log(path, **options).attrs["notes"])


@pytest.mark.parametrize("column", TIMES)
@pytest.mark.parametrize("stamp", [1, 3600, 2**32 - 2])
def test_one_impossible_time_is_left_out_and_counted(column, stamp):
    jobs = workload(0, 2)
    jobs.loc[1, column] = stamp
    with pytest.warns(dcoral.LogWarning, match="1 jobs with an impossible time"):
        read = dcoral.read_log(
            jobs.assign(**{name: jobs[name].astype("datetime64[s]") for name in TIMES})
        )
    assert read["job_id"].tolist() == ["1"] and read.attrs["dropped"] == {"impossible time": 1}


@pytest.mark.parametrize(("shift", "doubt"), [(-1_554_000_000, "epoch"), (1_800_000_000, "future")])
def test_a_whole_log_that_is_misdated_is_kept(shift, doubt):
    jobs = workload(0)
    jobs[TIMES] += shift
    with pytest.warns(dcoral.LogWarning, match=doubt):
        assert len(dcoral.read_log(jobs)) == len(jobs)


def test_a_machine_that_is_overfull_by_what_jobs_held(tmp_path, site):
    writers.write_swf(site, tmp_path / "log")
    assert not notes(tmp_path / "log")
    writers.write_swf(site.assign(allocated=2 * site["procs"]), tmp_path / "log")
    size = site.attrs["machine_procs"]
    assert f"up to {2 * size} processors are in use at once, but the machine has {size}" in notes(
        tmp_path / "log"
    )


def test_missing_days(tmp_path, site):
    writers.write_pbs(site, tmp_path)
    assert not notes(tmp_path) + notes(tmp_path, queue="1")
    for day in "20190417", "20190418", "20190420":
        (tmp_path / day).unlink()
    assert "an end: 3, with the longest gap from 2019-04-17 to 2019-04-18" in notes(tmp_path)
    assert not notes(tmp_path, since="2019-04-21")
    assert "an end: 1, " in notes(site[(site["submit"] + site["utc_offset"]) // DAY != 18_000])


@pytest.mark.parametrize("reset", [["submit"], TIMES])
def test_a_stamp_from_a_clock_that_was_reset_is_left_out(reset):
    jobs = workload(0, 20)
    jobs.loc[5, reset] -= jobs.loc[5, "submit"] - 946_684_800
    with pytest.warns(dcoral.LogWarning, match="1 jobs with an impossible time"):
        assert len(dcoral.read_log(jobs)) == 19


@pytest.mark.parametrize(("column", "value"), [("runtime", 400 * DAY), ("end", 1_500_000_000)])
def test_a_runtime_that_contradicts_its_ends_is_noted(column, value):
    jobs = workload(0, 20)
    jobs.loc[5, column] = value
    with pytest.warns(dcoral.LogWarning, match="1 jobs have a runtime that does not fit"):
        dcoral.read_log(jobs)
