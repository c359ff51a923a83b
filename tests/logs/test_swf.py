import pytest

from dcoral import LogWarning


def row(job=1, submit=10, wait=5, run=100, allocated=4, procs=2, request=600, status=1):
    times = f"{job} {submit} {wait} {run}"
    return f"{times} {allocated} 1.5 -1 {procs} {request} 2048 {status} 7 -1 -1 3 -1 -1 -1\n"


def test_fields_by_hand(read_text):
    jobs = read_text(
        ";UnixStartTime: 843480031\n; TimeZoneString: Europe/Stockholm\n;  MaxProcs: 8 (of 9)\n"
        + row()
    )
    expected = {
        "job_id": "1",
        "user": "7",
        "queue": "3",
        "submit": 843480041,
        "start": 843480046,
        "end": 843480146,
    }
    expected |= {
        "requested": 600,
        "runtime": 100,
        "procs": 2,
        "memory": 4,
        "utc_offset": 7200,
        "status": "completed",
    }
    assert jobs.iloc[0][list(expected)].to_dict() == expected
    assert jobs.attrs["machine_procs"] == 8


def test_unusable_jobs_are_counted_by_reason(read_text):
    jobs = read_text(
        row()
        + row(run=-1)
        + row(run=0)
        + row(request=-1)
        + row(allocated=0, procs=-1)
        + row(submit=-1)
    )
    reasons = "never ran", "ran for 0 s", "no requested time", "no processors", "no submit time"
    assert jobs.attrs["dropped"] == dict.fromkeys(reasons, 1)


def test_allocated_width_stands_in_with_a_warning(read_text):
    with pytest.warns(LogWarning, match="allocated width"):
        assert read_text(row(procs=-1))["procs"].tolist() == [4]


@pytest.mark.parametrize(
    ("preemption", "runtimes"), [("No", [30, 70, 100]), ("Double", [100]), ("Yes", [200])]
)
def test_preempted_parts(read_text, preemption, runtimes):
    text = f"; Preemption: {preemption}\n" + row(run=30, status=2) + row(run=70, status=3) + row()
    assert read_text(text)["runtime"].tolist() == runtimes


def test_broken_lines_are_named(read_text):
    with pytest.warns(LogWarning, match=r"line 3: a field is not a number.*line 6: 4 fields"):
        jobs = read_text("; header\n" + row() + row(run="x") + row(3) + row(4) + "9 1 1 1")
    assert len(jobs) == 3 and jobs.attrs["dropped"] == {"broken record": 2}


def test_times_may_have_decimals(read_text):
    assert read_text(row(wait=0.25, run=99.5) + row())["end"].tolist() == [109.75, 115]


@pytest.mark.parametrize("extra", [" 0.975", "\tgpu 7 x", " ; a remark"])
def test_extra_columns_are_ignored_but_two_lines_run_together_are_not(read_text, extra):
    clean = row(1) + row(2)
    lines = clean.replace("\n", extra + "\n")
    assert read_text(lines).equals(read_text(clean))
    together = row(3).strip() + " " + row(4).replace("\n", extra + "\n")
    assert read_text(lines + together).attrs["dropped"] == {"broken record": 1}


@pytest.mark.parametrize("submit", [-500, 0, 10**7])
def test_absolute_submit_times_are_not_shifted(read_text, submit):
    submit += 1_600_000_000
    assert read_text("; UnixStartTime: 1600000000\n" + row(submit=submit))["submit"].tolist() == [
        submit
    ]
