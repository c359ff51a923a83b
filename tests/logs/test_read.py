"""What holds for every format."""

import bz2
import gzip
import lzma
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import writers
from hypothesis import given, settings
from hypothesis import strategies as st
from workloads import workload, workloads

import dcoral
from dcoral.logs.sources import synthetic

CORE = [
    "job_id",
    "user",
    "submit",
    "start",
    "end",
    "requested",
    "runtime",
    "procs",
    "status",
    "utc_offset",
    "queue",
]


def write_pbs_file(jobs, path):
    writers.write_pbs(jobs, folder := path.with_name("days"))
    path.write_text("".join(day.read_text() for day in sorted(folder.iterdir())))


WRITERS = {
    "SWF": writers.write_swf,
    "PBS": write_pbs_file,
    "sacct": writers.write_sacct,
    "CSV": lambda jobs, path: jobs.to_csv(path, index=False),
    "Parquet": lambda jobs, path: jobs.to_parquet(path),
}


@pytest.mark.parametrize("kind", WRITERS)
@given(jobs=workloads)
def test_round_trip(tmp_path_factory, kind, jobs):
    jobs = jobs.assign(allocated=4 * jobs["procs"], eligible=(jobs["submit"] + jobs["start"]) / 2)
    columns = [*CORE, "allocated", *["eligible"] * (kind != "SWF")]
    WRITERS[kind](jobs, path := tmp_path_factory.mktemp("log") / "log")
    back = dcoral.read_log(path, timezone="Europe/Brussels" if kind == "sacct" else None)
    pd.testing.assert_frame_equal(back[columns], jobs[columns], check_dtype=False)
    assert back.attrs["format"] == kind and not back.attrs["dropped"]


edits = st.tuples(
    st.floats(0, 1),
    st.integers(0, 30),
    st.binary(max_size=3)
    | st.sampled_from([b"\n", b"|", b'"', b"9" * 25, b"=", b" ", b"-", b":", b"1e999", b","]),
)


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=60)
@given(edits=st.lists(edits, min_size=1, max_size=4))
def test_mutated_files_read_sanely_or_raise_our_error(tmp_path_factory, kind, edits):
    WRITERS[kind](workload(0, 6), path := tmp_path_factory.mktemp("log") / "log")
    data = path.read_bytes()
    for place, length, insert in edits:
        at = int(place * len(data))
        data = data[:at] + insert + data[at + length :]
    path.write_bytes(data)
    try:
        jobs = dcoral.read_log(path)
    except dcoral.LogError as error:
        assert str(path) in str(error)
    else:
        assert (
            (jobs["submit"] <= jobs["start"])
            & (jobs["start"] < jobs["end"])
            & (jobs["requested"] > 0)
        ).all()


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_folder_of_compressed_days_with_other_things_in_it(tmp_path, site, module):
    writers.write_pbs(site, tmp_path)
    for day in list(tmp_path.iterdir())[::2]:
        day.write_bytes(module.compress(day.read_bytes()))
    (tmp_path / "20190101").touch()
    (tmp_path / "README").write_text("These are logs.")
    with pytest.warns(dcoral.LogWarning, match="README was skipped"):
        assert dcoral.read_log(tmp_path)["runtime"].tolist() == site["runtime"].tolist()


ROW = b"1 10 5 100 4 -1 -1 2 600 -1 1 7 -1 -1 3 -1 -1 -1\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (bytes(range(256)), "binary"),
        (b"<!DOCTYPE html><html>Forbidden</html>", "HTML"),
        (gzip.compress(ROW * 1000)[:-20], "truncated"),
        (ROW + b"1 2 x\n" * 5, "most records are broken.*line 2"),
        (b"Dear all,\nthe log is attached.\n", "not in a known format"),
        (
            b'"JOB_FINISH" "10.1" 1714984260 7 2001 33554450 8 1714982400 0 0 1714982460 "ann"\n',
            "LSF.*CSV",
        ),
        (b"Job <7>, User <ann>, Project <x>, Status <DONE>, Queue <q>, Command <a, b>\n", "LSF"),
        (
            b"# Version: 8.1.9\nall.q:n1:lab:ann:run:7:sge:0:1714982400:1714982460:1714984260"
            + b":0" * 34,
            "Grid Engine",
        ),
        (b"=====\nqname        all.q\nhostname     n1\n", "Grid Engine"),
        (b"Job Id: 7.hub\n    Job_Name = run\n", "qstat.*accounting"),
        (b'<?xml version="1.0"?>\n<Data><Job><Job_Id>7</Job_Id></Job></Data>', "qstat"),
        (
            b"JobId=8 ArrayJobId=7 ArrayTaskId=1 JobName=run UserId=ann(1) TRES=a=1,b=1,c=1,d=1\n",
            "scontrol",
        ),
        (b'{"jobs": [{"job_id": 7, "job_state": ["PENDING"]}]}', "squeue.*sacct"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(tmp_path, data, cause):
    (tmp_path / "log").write_bytes(data)
    with pytest.raises(dcoral.LogError, match=cause):
        dcoral.read_log(tmp_path / "log")


@pytest.mark.parametrize("before", [b"", ROW])
def test_an_endless_line_is_refused_without_being_held(tmp_path, before):
    (tmp_path / "log").write_bytes(gzip.compress(before) + gzip.compress(b"7" * 10**7) * 100)
    tracemalloc.start()
    with pytest.raises(dcoral.LogError, match=f"line {1 + bool(before)}: longer than"):
        dcoral.read_log(tmp_path / "log")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**8  # of a line of 10**9


def test_filters_use_the_sites_clock_and_are_counted(tmp_path, site):
    writers.write_swf(site, tmp_path / "log")
    jobs = dcoral.read_log(tmp_path / "log", queue="1", since="2019-04-07", until="2019-04-14")
    local = pd.to_datetime(site["submit"], unit="s", utc=True).dt.tz_convert("America/New_York")
    wanted = (site["queue"] == "1") & local.dt.strftime("%m-%d").between("04-07", "04-13")
    assert jobs["job_id"].tolist() == site["job_id"][wanted].tolist()
    assert len(jobs) + sum(jobs.attrs["dropped"].values()) == len(site)
    for option, cause in (
        ({"queue": "9"}, "the log's queues"),
        ({"since": "soon"}, "not a date"),
        ({"timezone": "Mars"}, "zone"),
    ):
        with pytest.raises(dcoral.LogError, match=cause):
            dcoral.read_log(tmp_path / "log", **option)


def test_neither_allocated_nor_eligible_reaches_a_feature_or_a_prediction(tmp_path):
    jobs, answers = workload(0, 120), []
    for write in writers.write_sacct, write_pbs_file, writers.write_swf:
        for known_later in {}, {"allocated": jobs["runtime"], "eligible": jobs["start"]}:
            write(jobs.assign(**known_later), tmp_path / "log")
            read = dcoral.read_log(tmp_path / "log")
            answers.append((dcoral.paper_features(read), dcoral.predict(read)))
        assert read["allocated"].tolist() == jobs["runtime"].tolist()
        for without, with_both in zip(*answers[-2:]):
            pd.testing.assert_frame_equal(without, with_both)


def test_synthetic_sites_are_seeded_unlike_and_never_overfull():
    sites = [synthetic.generate(name, 3000) for name in synthetic.SITES]
    assert sites[0].equals(synthetic.generate("synthetic-A", 3000))
    assert not sites[0].equals(synthetic.generate("synthetic-A", 3000, seed=1))
    shares = np.array([np.bincount(dcoral.label(jobs), minlength=6) / 3000 for jobs in sites])
    assert shares.min() > 0 and np.abs(shares - np.roll(shares, 1, 0)).sum(1).min() > 0.15
    for jobs in sites:
        start, end = jobs["start"].to_numpy(), jobs["end"].to_numpy()
        assert (
            ((start <= start[:, None]) & (start[:, None] < end)) @ jobs["procs"]
        ).max() <= jobs.attrs["machine_procs"]
        assert (start > jobs["submit"]).any()
    assert len(synthetic.generate("synthetic-C", 1)) == 1


def test_a_queue_has_its_own_counts(site):
    table = site[:8].assign(queue=list("aaabbbbb"), requested=[9, 9, 0, 9, 9, 0, 0, 0])
    assert dcoral.read_log(table, queue="a").attrs["dropped"] == {
        "no requested time": 1,
        "in another queue": 5,
    }
