import pandas as pd
import pytest

import dcoral

HEADER = "job_id,user,submit,start,requested,runtime,procs\n"
CLEAN = (
    HEADER + "007,Zoë,2019-04-02 10:00:00,2019-04-02 10:01:00,7200,1234.5,4\n"
    "8,bo,2019-04-13 09:00:00,2019-04-13 09:00:00,600,60,1\n"
)
EXPECTED = [["007", "Zoë", 1554199200, 1554199260, 7200, 1234.5, 4], ["8", "bo", 1555146000, 1555146000, 600, 60, 1]]


def values(jobs):
    return jobs[HEADER.strip().split(",")].to_numpy().tolist()


def dates(early, late):
    return CLEAN.replace("2019-04-02", early).replace("2019-04-13", late)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CLEAN, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace(",", ";").replace("1234.5", "1.234,5"), "utf-8"),
        (CLEAN.replace(",", "\t").replace("1234.5", "1234,5"), "utf-8"),
        (CLEAN.replace("1234.5", '"1,234.5"'), "utf-8"),
        ("Jobs of April,,,,,,\n\n" + CLEAN.replace("\n", "\n,,,,,,\n"), "utf-8"),
        (CLEAN.replace(HEADER, "Job ID, UserName, Submit Time, Started, Time limit (s), Elapsed, CPUs\n"), "utf-8"),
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
    columns = {"user": "a", "submit": "b:%d/%m/%Y %H:%M", "requested": "c:hours", "runtime": "d:minutes", "procs": "e"}
    jobs = read_text(text, columns=columns, timezone="Europe/Brussels")
    assert jobs[["submit", "requested", "runtime", "utc_offset"]].to_numpy().tolist() == [[1554199200, 5400, 30, 7200]]


def test_typed_columns(tmp_path):
    frame = pd.DataFrame(EXPECTED, columns=HEADER.strip().split(","))
    frame["submit"] = pd.to_datetime(frame["submit"], unit="s", utc=True).dt.tz_convert("Asia/Tokyo")
    frame["start"] *= 1000
    frame["requested"] = pd.to_timedelta(frame["requested"], unit="s")
    frame.to_parquet(tmp_path / "jobs")
    assert values(dcoral.read_log(frame)) == values(dcoral.read_log(tmp_path / "jobs")) == EXPECTED


def test_like_rows_are_jobs_unless_another_file_repeats_them(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(CLEAN + CLEAN.splitlines(keepends=True)[-1])
    assert len(dcoral.read_log(tmp_path / "a")) == len(dcoral.read_log(tmp_path)) == 3
