"""Small invented inputs, each modelled on a public bug report, data set or scheduler's source."""

import json
from pathlib import Path

import pytest

import dcoral

CASES = {
    file: case | {"path": listing.with_name(file)}
    for listing in Path(__file__).parent.glob("reports*/expected.json")
    for file, case in json.loads(listing.read_text()).items()
}
REFUSALS = {
    "11-jobcomp.log": "job completion.*CSV.*sacct",
    "12-qstat.json": "qstat.*accounting files",
    "22-qhist.csv": "runtime '0.5'.*give its unit",
    "24-scontrol.txt": r"scontrol show job[\s\S]*sacct -a -X -P",
    "37-older-xdmod-order.log": r"no header[\s\S]*sacct -a -X -P",
    "38-wide-no-header.txt": r"no header[\s\S]*sacct -a -X -P",
    "39-records.json": "JSON.*CSV or Parquet",
    "40-partitioned": "subfolders .* are not searched",
    "41-month.tar.gz": "tar archive.*Unpack",
    "45-slurm2sql.sqlite3": "SQLite.*CSV",
    "53-one-unit-given.csv": "line 2: runtime '90.5'.*give its unit",
    "54-fastparquet-durations.parquet": "fastparquet.*save them as seconds",
    "55-excel-1900-durations.csv": "line 3: requested .*a spreadsheet made of a duration",
    "56-excel-day-fractions.csv": "line 3: requested '0.5'.*give its unit.*days",
    "57-r-row-names.tsv": "row names.*row.names=FALSE",
    "58-r-periods.csv": "line 2: requested .*save the column as seconds",
}


def core(jobs):
    return (
        jobs[["requested", "runtime", "procs"]]
        .astype(object)
        .where(jobs.notna(), None)
        .to_numpy()
        .tolist()
    )


@pytest.mark.parametrize("file", sorted(CASES.keys() - REFUSALS.keys()))
def test_read(file):
    case = CASES[file]
    jobs = dcoral.read_log(CASES[file]["path"], **case["options"])
    assert core(jobs) == case["jobs"]
    assert {name: jobs[name].tolist() for name in case.get("extra", {})} == case.get("extra", {})


@pytest.mark.parametrize("file", REFUSALS)
def test_refused(file):
    assert CASES[file]["acceptable"]
    with pytest.raises(dcoral.LogError, match=REFUSALS[file]):
        dcoral.read_log(CASES[file]["path"], **CASES[file]["options"])


@pytest.mark.parametrize(
    ("file", "columns"),
    [
        ("22-qhist.csv", "requested=Walltime:hours, runtime=Elapsed:hours"),
        ("56-excel-day-fractions.csv", "requested=Timelimit:days, runtime=Elapsed:days"),
    ],
)
def test_the_unit_that_was_asked_for_settles_it(file, columns):
    assert core(dcoral.read_log(CASES[file]["path"], columns=columns)) == CASES[file]["jobs"]
