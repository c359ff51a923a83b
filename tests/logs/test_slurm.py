import json

import pytest

import dcoral

T = 1_554_112_800
JOB = {"JobID": "7", "JobName": "run", "User": "ann", "Submit": T, "Start": T + 5, "End": T + 3605}
JOB |= {
    "Elapsed": "01:00:00",
    "Timelimit": "02:00:00",
    "ReqNodes": 2,
    "ReqCPUS": 8,
    "ReqMem": "1G",
    "State": "COMPLETED",
}


def export(*changes, order=tuple(JOB), end=""):
    rows = [order] + [[(JOB | {"JobID": n} | change)[name] for name in order] for n, change in enumerate(changes, 1)]
    return "".join("|".join(map(str, row)) + end + "\n" for row in rows)


NAME_LAST, NAME_FIRST = (*(name for name in JOB if name != "JobName"), "JobName"), ("JobName", "JobID", *list(JOB)[2:])


@pytest.mark.parametrize("end", ["", "|"])
@pytest.mark.parametrize("order", [tuple(JOB), NAME_LAST, NAME_FIRST, tuple(JOB)[::-1]])
@pytest.mark.parametrize("name", ["left|right", "two\nlines", "a|b|c\n\nd", 'say "hi'])
def test_awkward_job_names(read_text, name, order, end):
    jobs = read_text(export({}, {"JobName": name}, {}, order=order, end=end))
    assert jobs[["job_id", "user", "runtime"]].to_numpy().tolist() == [[n, "ann", 3600] for n in "123"]


def test_header_case_does_not_matter(read_text):
    header, row = export({}).splitlines(keepends=True)
    assert read_text(header.upper() + row)["requested"].tolist() == [7200]


def test_time_limits(read_text):
    jobs = read_text(
        export(*({"Timelimit": limit} for limit in ("Partition_Limit", "UNLIMITED", "2-03:00:00", "10:30")))
    )
    assert jobs["requested"].tolist() == [183_600, 630] and jobs.attrs["dropped"] == {"no requested time": 2}
    raw = (
        export({"Timelimit": 90, "Elapsed": 3600}).replace("Timelimit", "TimelimitRaw").replace("Elapsed", "ElapsedRaw")
    )
    assert read_text(raw)[["requested", "runtime"]].to_numpy().tolist() == [[5400, 3600]]


def test_cancelled_in_the_queue_never_ran(read_text):
    jobs = read_text(export({}, {"Start": "None", "Elapsed": "00:00:00", "State": "CANCELLED by 500"}))
    assert jobs.attrs["dropped"] == {"never ran": 1}


def test_memory_and_shortened_counts(read_text):
    jobs = read_text(export({"ReqMem": "500Mc"}, {"ReqMem": "3Gn"}, {"ReqMem": "0n"}, {"ReqCPUS": "1.50K"}))
    assert jobs["memory"].tolist() == [4000, 6144, 0, 1024] and jobs["procs"].tolist() == [8, 8, 8, 1536]


def test_suspension_is_not_runtime(read_text):
    assert read_text(export({"End": T + 5 + 10_800}))["runtime"].tolist() == [3600]


def test_steps_go_and_ids_keep_their_spelling(read_text):
    jobs = read_text(export(*({"JobID": name} for name in ("7_3", "7_3.batch", "73", "8+1"))))
    assert jobs["job_id"].tolist() == ["7_3", "73", "8+1"] and jobs.attrs["dropped"] == {"job step": 1}


def test_overlapping_exports_keep_the_finished_record(read_text):
    running = {"End": "Unknown", "Elapsed": "00:10:00", "State": "RUNNING"}
    joined = export({}, running) + export(running, {}, order=tuple(JOB)[::-1])
    assert read_text(joined, unfinished=True)["runtime"].tolist() == [3600, 3600]


def test_a_requeued_job_is_its_last_attempt_but_a_reused_id_is_another_job(read_text):
    later = {"Submit": T + 5000, "Start": T + 5000, "End": T + 8600}
    jobs = read_text(export({"State": "REQUEUED"}, later | {"JobID": 1}, {"JobID": 2}, later | {"JobID": 2}))
    assert jobs["job_id"].tolist() == ["2", "1", "2"]


def test_the_repeated_autumn_hour(read_text):
    times = {"Submit": "2019-10-27T02:40:00", "Start": "2019-10-27T02:10:00", "End": "2019-10-27T03:10:00"}
    job = read_text(export(times), timezone="Europe/Brussels").iloc[0]
    assert (job["start"] - job["submit"], job["end"] - job["start"], job["utc_offset"]) == (1800, 3600, 7200)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (export({}, order=("JobID", "User", "State")), "sacct -a -X -P"),
        (export({"Submit": "Ystday 12:14"}), "SLURM_TIME_FORMAT"),
        (export({}).split("\n", 1)[1], "no header"),
    ],
)
def test_refusals(read_text, text, cause):
    with pytest.raises(dcoral.LogError, match=cause):
        read_text(text)


@pytest.mark.parametrize("order", [tuple(JOB), (*(name for name in JOB if name != "Timelimit"), "Timelimit")])
def test_a_cut_off_last_line(read_text, order):
    text = export({}, {}, {}, order=order)
    with pytest.warns(dcoral.LogWarning, match="line 4"):
        assert len(read_text(text[: -4 if order[-1] == "Timelimit" else -30])) == 2


def test_json_larger_than_one_read_and_cut_off(read_text):
    limit = {"set": True, "infinite": False, "number": 90}
    job = {"user": "ann", "required": {"CPUs": 2}, "state": {"current": ["TIMEOUT"]}, "steps": "x" * 3000}
    job["time"] = {"submission": T, "start": T, "end": T + 60, "elapsed": 60, "limit": limit}
    text = json.dumps({"jobs": [job | {"job_id": number} for number in range(1, 901)]})
    jobs = read_text(text)
    assert len(jobs) == 900 and set(jobs["requested"]) == {5400} and set(jobs["status"]) == {"timeout"}
    with pytest.raises(dcoral.LogError, match="cut off"):
        read_text(text[:-100])
