"""Small invented inputs, each modelled on a public bug report, a public data set or a scheduler's source."""

import json
from pathlib import Path

import pytest

import dcoral

FOLDER = Path(__file__).with_name("reports")
CASES = json.loads((FOLDER / "expected.json").read_text())
REFUSALS = {
    "11-jobcomp.log": "job completion.*CSV.*sacct",
    "12-qstat.json": "qstat.*accounting files",
    "22-qhist.csv": "runtime '0.5'.*give its unit",
    "24-scontrol.txt": r"scontrol show job[\s\S]*sacct -a -X -P",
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
    jobs = dcoral.read_log(FOLDER / file, **case["options"])
    assert core(jobs) == case["jobs"]
    assert {name: jobs[name].tolist() for name in case.get("extra", {})} == case.get("extra", {})


@pytest.mark.parametrize("file", REFUSALS)
def test_refused(file):
    assert CASES[file]["acceptable"]
    with pytest.raises(dcoral.LogError, match=REFUSALS[file]):
        dcoral.read_log(FOLDER / file, **CASES[file]["options"])


def test_the_unit_that_was_asked_for_settles_it():
    jobs = dcoral.read_log(
        FOLDER / "22-qhist.csv", columns="requested=Walltime:hours, runtime=Elapsed:hours"
    )
    assert core(jobs) == CASES["22-qhist.csv"]["jobs"]
