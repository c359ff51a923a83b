import pandas as pd
import pytest

import dcoral

HEADER = "job_id,user,submit,start,requested,runtime,procs\n"
CLEAN = (
    HEADER + "007,Zoë,2019-04-02 10:00:00,2019-04-02 10:01:00,7200,1234.5,4\n"
    "8,bo,2019-04-13 09:00:00,2019-04-13 09:00:00,600,60,1\n"
)
EXPECTED = [
    ["007", "Zoë", 1554199200, 1554199260, 7200, 1234.5, 4],
    ["8", "bo", 1555146000, 1555146000, 600, 60, 1],
]


def values(jobs):
    return jobs[HEADER.strip().split(",")].to_numpy().tolist()


def dates(early, late):
    return CLEAN.replace("2019-04-02", early).replace("2019-04-13", late)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (CLEAN, encoding)
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
        ),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace(",", ";").replace("1234.5", "1.234,5"), "utf-8"),
        (CLEAN.replace(",", "\t").replace("1234.5", "1234,5"), "utf-8"),
        (CLEAN.replace("1234.5", '"1,234.5"'), "utf-8"),
        ("Jobs of April,,,,,,\n\n" + CLEAN.replace("\n", "\n,,,,,,\n"), "utf-8"),
        (
            CLEAN.replace(
                HEADER, "Job ID, UserName, Submit Time, Started, Time limit (s), Elapsed, CPUs\n"
            ),
            "utf-8",
        ),
        (CLEAN.replace("7200", "02:00:00").replace(",600,", ",0 days 00:10:00,"), "utf-8"),
        (dates("02/04/2019", "13/04/2019"), "utf-8"),
        (dates("4/2/19", "4/13/19"), "utf-8"),
        (dates("02.04.2019", "13.04.2019"), "utf-8"),
        (dates("2 Apr 2019", "13 Apr 2019"), "utf-8"),
        (dates("2019/04/02", "2019/04/13"), "utf-8"),
        (CLEAN.replace(" 10:00:00", "T12:00:00+02:00").replace(" 09:00:00", "T09:00:00Z"), "utf-8"),
    ],
)
def test_as_people_save_it(read_text, text, encoding):
    assert values(read_text(text, encoding=encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause", "columns"),
    [
        (dates("02/04/2019", "03/04/2019"), "line 2.*day or the month", None),
        (CLEAN.replace("1234.5", '"1,234"'), "thousands or decimals", None),
        (CLEAN.replace(",", ";").replace("1234.5", "1.234"), "thousands or decimals", None),
        (CLEAN.replace("requested", "timelimit"), "has no unit", None),
        (CLEAN.replace("7200", "2:00"), "hours:minutes", None),
        (CLEAN.replace("user", "who"), "no column for user", None),
        (CLEAN, "no column 'login'", {"user": "login"}),
        (CLEAN, "choose from job_id", {"usr": "user"}),
        (CLEAN, "choose from milliseconds", {"requested": "requested:weeks"}),
        (CLEAN.replace("Zoë", '"Zoë'), "line 2: a quote", None),
        (HEADER + "1,a,1554199200,1554199200,120,7000,1\n" * 6, "far below the runtimes", None),
        (HEADER + "1,a,1.55E+09,1.55E+09,120,70,1\n", "rounded by a spreadsheet", None),
    ],
)
def test_never_a_guess(read_text, text, cause, columns):
    with pytest.raises(dcoral.LogError, match=cause):
        read_text(text, columns=columns)


def test_the_caller_names_columns_units_and_formats(read_text):
    text = "a,b,c,d,e\nann,02/04/2019 12:00,1:30,0.5,4\n"
    columns = {
        "user": "a",
        "submit": "b:%d/%m/%Y %H:%M",
        "requested": "c:hours",
        "runtime": "d:minutes",
        "procs": "e",
    }
    jobs = read_text(text, columns=columns, timezone="Europe/Brussels")
    assert jobs[["submit", "requested", "runtime", "utc_offset"]].to_numpy().tolist() == [
        [1554199200, 5400, 30, 7200]
    ]


def test_typed_columns(tmp_path):
    frame = pd.DataFrame(EXPECTED, columns=HEADER.strip().split(","))
    frame["submit"] = pd.to_datetime(frame["submit"], unit="s", utc=True).dt.tz_convert(
        "Asia/Tokyo"
    )
    frame["start"] *= 1000
    frame["requested"] = pd.to_timedelta(frame["requested"], unit="s")
    frame.to_parquet(tmp_path / "jobs")
    assert values(dcoral.read_log(frame)) == values(dcoral.read_log(tmp_path / "jobs")) == EXPECTED


def test_like_rows_are_one_job_under_an_id_and_two_without(tmp_path, read_text):
    doubled = read_text(CLEAN).iloc[[0, 1, 1]]
    assert len(dcoral.read_log(doubled)) == 2
    for name in "ab":
        doubled.drop(columns="job_id").to_csv(tmp_path / name, index=False)
    assert len(dcoral.read_log(tmp_path / "a")) == 3
    assert len(dcoral.read_log([tmp_path / "a", tmp_path / "b"])) == 3


@pytest.mark.parametrize(
    ("name", "given", "seconds"),
    [
        ("Time limit [min]", None, 120),
        ("requested_walltime_hours", None, 7200),
        ("timelimitmins", None, 120),
        ("WALLTIME_SECONDS", "requested=WALLTIME_SECONDS", 2),
        ("maxWallHrs", "requested=maxWallHrs", 7200),
        ("days_asked", "requested=days_asked", 172_800),
        ("limit (h)", "requested=limit (h):minutes", 120),
    ],
)
def test_units_in_names(read_text, name, given, seconds):
    jobs = read_text(
        f"user,submit,runtime_ms,cpus,Memory (GiB),{name}\na,1554199200,1500,1,3,2\n", columns=given
    )
    assert jobs[["requested", "runtime", "memory"]].to_numpy().tolist() == [[seconds, 1.5, 3072]]


@pytest.mark.parametrize(("limit", "row"), [("limit_min", "60,45"), ("limit_s", "3600,0.75")])
def test_a_runtime_that_would_fit_in_a_larger_unit_is_asked_about(read_text, limit, row):
    with pytest.raises(dcoral.LogError, match="runtime .* give its unit"):
        read_text(f"user,submit,cpus,time_{limit},elapsed\na,1554199200,1,{row}\n")


@pytest.mark.parametrize(
    ("time", "offset"),
    [
        ("19:00:00+09", 9),
        ("06:30:00.000-03:30", -3.5),
        ("15:45 +0545", 5.75),
        ("19:00:00 GMT+9", 9),
        ("10:00:00Z", 0),
    ],
)
def test_an_offset_in_the_text_is_the_sites_clock(read_text, time, offset):
    job = read_text(CLEAN.replace("10:00:00", time)).iloc[0]
    assert job[["submit", "utc_offset"]].tolist() == [1554199200, offset * 3600]


@pytest.mark.parametrize(
    "limit", ["2147483647", "4294967294", "999999999", "-1", "inf", "UNLIMITED"]
)
def test_no_limit_is_no_request(read_text, limit):
    assert read_text(CLEAN.replace("7200", limit)).attrs["dropped"] == {"no requested time": 1}


def test_slurmdbds_codes_hold_only_in_its_own_table():
    frame = pd.DataFrame(
        {"id_job": [1, 2, 2, 3], "state": [11, 1024, 4, 3], "time_submit": [0, 0, 90, 99]}
    )
    frame = frame.assign(
        id_user=1,
        timelimit_min=9,
        cpus_req=4,
        nodes_alloc=2,
        time_submit=frame["time_submit"] + 1e9,
    )
    frame = frame.assign(elapsed_s=60, mem_req=[500 - 2**63, 1, 500, -2])
    jobs = dcoral.read_log(frame)
    assert jobs["status"].tolist() == ["failed", "cancelled", "completed"]
    assert jobs["memory"].fillna(0).tolist() == [2000, 1000, 0]
    assert set(
        dcoral.read_log(frame.rename(columns={"id_job": "id", "time_submit": "submit"}))["status"]
    ) == {"unknown"}


def test_an_eligible_time_that_is_a_duration_costs_no_job(read_text):
    for spelling in "00:00:08", "8":
        text = CLEAN.replace("\n", f",{spelling}\n").replace(
            f"procs,{spelling}", "procs,eligible_time"
        )
        assert values(jobs := read_text(text)) == EXPECTED and "eligible" not in jobs


def test_memory_and_ids_as_a_spreadsheet_saves_them(read_text):
    text = "JobID;User;Submit;Elapsed;Timelimit;ReqCPUS;ReqMem\n"
    jobs = read_text(
        text + "7.0;a;1554199200;60;1:00:00;1;8.000\n8.0;a;1554199200;60;1:00:00;1;0,5\n",
        columns="memory=ReqMem:mb",
    )
    assert jobs[["job_id", "memory"]].to_numpy().tolist() == [["7", 8000], ["8", 0.5]]


def test_a_column_named_as_the_request_is_not_also_the_runtime(read_text):
    text = "user,submit,start,end,duration,cpus\na,1554199200,1554199200,1554199260,600,1\n"
    assert read_text(text, columns="requested=duration:seconds")["runtime"].tolist() == [60]


def test_a_refusal_passes_on_no_control_characters(read_text):
    with pytest.raises(dcoral.LogError, match=r"among job_id, \?\[2Jwho"):
        read_text(CLEAN.replace("user", "\x1b[2Jwho"))


def test_a_bare_wait_beside_minutes_is_asked_about(read_text):
    with pytest.raises(dcoral.LogError, match="wait '90' has no unit"):
        read_text(
            "user,submit,wait,runtime_min,timelimit_min,procs\na,2024-05-06 08:00:00,90,30,60,4\n"
        )


def test_time_spent_suspended_is_no_runtime(read_text):
    header = "id_job,id_user,cpus_req,requested,time_submit,time_start,time_end,time_suspended\n"
    assert read_text(header + "1,7,4,7200,1614556800,1614556860,1614560460,1000\n")[
        "runtime"
    ].tolist() == [2600]


MEMORY = "user,submit,requested,runtime,procs,mem\na,1554199200,60,30,8,4194304\n"


def test_memory_with_no_unit_is_left_unread(read_text):
    with pytest.warns(dcoral.LogWarning, match="left unread.*memory=COLUMN:mb"):
        assert "memory" not in read_text(MEMORY)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (MEMORY, "memory=mem:kb"),
        (MEMORY.replace("mem", "mem_kb"), None),
        (MEMORY.replace("4194304", "4194304kb"), None),
        (MEMORY.replace("4194304", "512c"), None),
        (MEMORY.replace("4194304", str(2**63 + 512)), "memory=mem:slurmdbd"),
    ],
)
def test_memory_with_a_unit_is_read_and_survives_a_second_reading(read_text, text, columns):
    jobs = read_text(text, columns=columns)
    assert jobs["memory"].tolist() == dcoral.read_log(jobs)["memory"].tolist() == [4096]


@pytest.mark.parametrize("mark", ",|")
@pytest.mark.parametrize(
    ("elapsed", "limit", "name"),
    [("0.020833333", "1:00:00", "runtime"), ("0:30:00", "1", "requested")],
)
def test_a_spreadsheets_days_among_clock_times(read_text, mark, elapsed, limit, name):
    text = "JobID,User,Submit,Elapsed,Timelimit,ReqCPUS,State\n"
    text += "1,a,1554199200,1-02:00:00,2-00:00:00,1,COMPLETED\n"
    text += f"2,a,1554199200,{elapsed},{limit},1,COMPLETED\n"
    text = text.replace(",", mark)
    with pytest.raises(dcoral.LogError, match=f"line 3: {name} .*days"):
        read_text(text)
    jobs = read_text(text, columns="runtime=Elapsed:days,requested=Timelimit:days")
    assert jobs["runtime"].tolist() == [93_600, 1800]


@pytest.mark.parametrize("mark", ",\t|")
def test_row_names_are_never_taken_for_ids(read_text, mark):
    text = "JobID,JobName,User,Submit,Elapsed,Timelimit,ReqCPUS,State\n"
    text += "".join(f"{n},40{n},run,a,1554199200,0:30:00,1:00:00,1,FAILED\n" for n in (3, 5, 8, 9))
    with pytest.raises(dcoral.LogError, match=r"broken \(4\).*row.names=FALSE"):
        read_text(text.replace(",", mark))


def test_a_zone_in_a_date_format_outweighs_the_sites(read_text):
    text = "user,submit,requested,runtime,procs\na,20190402190000+0900,60,30,1\n"
    jobs = read_text(text, columns="submit=submit:%Y%m%d%H%M%S%z", timezone="Europe/Brussels")
    assert jobs["submit"].tolist() == [1554199200]


def test_times_with_and_without_a_zone_in_one_column(read_text):
    text = CLEAN.replace(" 10:00:00", " 19:00:00+09:00").replace(" 10:01", " 12:01")
    jobs = read_text(text.replace(" 09:00:00,", " 11:00:00,"), timezone="Europe/Brussels")
    assert values(jobs) == EXPECTED
