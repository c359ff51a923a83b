import pytest

import dcoral
from dcoral.logs.parsing import scalars

T = 1_554_112_800  # 10:00 UTC on 1 April 2019
ASKS = "Resource_List.ncpus=4 Resource_List.walltime=02:00:00"


def record(job="1.srv", kind="E", asks=ASKS, start=T + 60, used="00:10:00", code=0, extra=""):
    text = f"user=ann queue=q {extra} ctime={T} qtime={T} {asks}".replace("  ", " ")
    text += f" start={start}" * (kind != "Q")
    text += f" end={T + 660} Exit_status={code} resources_used.walltime={used}" * (kind in "ER")
    minute = {"Q": "00", "S": "01"}.get(kind, "11")
    return f"04/01/2019 04:{minute}:00;{kind};{job};{text}\n"


def test_an_end_record_by_hand(read_text):
    job = read_text(record(used="600")).iloc[0]
    assert job[["job_id", "user", "submit", "start", "end"]].tolist() == [
        "1.srv",
        "ann",
        T,
        T + 60,
        T + 660,
    ]
    assert job[["requested", "runtime", "procs", "utc_offset"]].tolist() == [
        7200,
        600,
        4,
        -6 * 3600,
    ]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("130:05:00", 468_300),
        ("10:30", 630),
        ("45", 45),
        ("00:00:01.5", 1.5),
        ("2-03:00:00", 183_600),
        ("1-12:30", 131_400),
    ],
)
def test_durations(text, seconds):
    assert scalars.duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "size"), [("30GB", 30_720), ("1048576", 1), ("2048kb", 2), ("1mw", 8), ("1t", 2**20)]
)
def test_sizes(text, size):
    assert scalars.mebibytes(text) == size


@pytest.mark.parametrize(
    ("statement", "procs", "nodes"),
    [
        ("select=2:ncpus=8+ncpus=1", 17, 3),
        ("nodes=4:ppn=20:fast", 80, 4),
        ("nodes=n1:ppn=2+n2+3:big:ppn=4", 15, 5),
    ],
)
def test_statements(read_text, statement, procs, nodes):
    jobs = read_text(record(asks=f"Resource_List.{statement} Resource_List.walltime=60"))
    assert jobs[["procs", "nodes"]].to_numpy().tolist() == [[procs, nodes]]


@pytest.mark.parametrize(
    ("extra", "account"),
    [
        ('account="lab;b queue=other"', "lab;b queue=other"),
        ("account='say \"hi\" user=bob'", 'say "hi" user=bob'),
        ('account=" queue=other"', " queue=other"),
        ('account="a\\"', "a\\"),
        ("account=two words", "two words"),
        ('jobname=it\'s account="x"', "x"),
    ],
)
def test_quoting(read_text, extra, account):
    assert read_text(record(extra=extra)).loc[0, ["account", "queue", "user"]].tolist() == [
        account,
        "q",
        "ann",
    ]


def test_soft_walltime_is_not_the_request(read_text):
    assert read_text(record(asks=ASKS + " Resource_List.soft_walltime=00:05:00"))[
        "requested"
    ].tolist() == [7200]


@pytest.mark.parametrize("parent_start", [0, T])
def test_array_parents_are_dropped(read_text, parent_start):
    jobs = read_text(
        record("8[1].srv") + record("8[2].srv") + record("8[].srv", start=parent_start)
    )
    assert jobs["job_id"].tolist() == ["8[1].srv", "8[2].srv"] and jobs["array"].all()
    assert jobs.attrs["dropped"] == {"array parent": 1}


def test_start_zero_never_ran(read_text):
    assert read_text(record() + record("2.srv", start=0)).attrs["dropped"] == {"never ran": 1}


@pytest.mark.parametrize("first_attempt", "RE")
def test_a_rerun_is_its_last_attempt(read_text, first_attempt):
    text = (
        record(kind="S")
        + record(kind=first_attempt, used="5")
        + record(kind="S")
        + record()
        + record(kind="e")
    )
    assert read_text(text)["runtime"].tolist() == [600]


@pytest.mark.parametrize(
    ("code", "extra", "status"),
    [
        (-29, "", "timeout"),
        (-11, "", "failed"),
        (-11, "owner=a@b", "timeout"),
        (271, "", "cancelled"),
    ],
)
def test_exit_status(read_text, code, extra, status):
    assert read_text(record(code=code, extra=extra))["status"].tolist() == [status]


def test_unfinished_jobs(read_text):
    text = record("1") + record("2", "Q") + record("3", "S") + record("4", "S") + record("4", "R")
    text += record("5", "Q") + "04/01/2019 04:12:00;D;5;requestor=ann@host\n"
    assert read_text(text).attrs["dropped"] == {"still queued or running": 3, "never ran": 1}
    jobs = read_text(text, unfinished=True)
    assert jobs["status"].tolist() == ["completed", "queued", "running", "queued"]
    assert jobs["start"].notna().tolist() == [True, False, True, False]


@pytest.mark.parametrize("cut", [2, 4, 7, 40, 150])
def test_a_cut_off_last_line_is_never_read_as_a_shorter_job(read_text, cut):
    with pytest.warns(dcoral.LogWarning, match="line 3"):
        assert len(read_text(record("1") + record("2") + record("3")[:-cut])) == 2


def test_a_whole_last_line_needs_no_newline(read_text):
    assert len(read_text(record("1") + record("2").strip())) == 2


@pytest.mark.parametrize(
    "prefix", ["20190401:", "/var/spool/torque/server priv/20190401.gz:1207:", "12:", "20190401-"]
)
def test_lines_gathered_with_grep_in_any_order(read_text, prefix):
    lines = record("1"), record("2"), record("1", "S"), record("2", "Q")
    jobs = read_text("--\n".join(prefix + line for line in lines), unfinished=True)
    assert jobs[["job_id", "runtime", "utc_offset"]].to_numpy().tolist() == [
        [n, 600, -6 * 3600] for n in "12"
    ]
    assert "broken record" not in jobs.attrs["dropped"]


@pytest.mark.parametrize(
    ("hosts", "width"),
    [
        ("n1/3", 1),
        ("n1/1+n1/0+r2-n7/0", 3),
        ("n1/0-3,8+n2/4-5", 7),
        ("a/0*36+b/1*4", 40),
        ("n-1", 1),
    ],
)
def test_a_width_that_is_only_in_exec_host(read_text, hosts, width):
    with pytest.warns(dcoral.LogWarning, match="allocated width"):
        jobs = read_text(record(asks=f"exec_host={hosts} Resource_List.walltime=60"))
    assert jobs[["procs", "allocated"]].to_numpy().tolist() == [[width, width]]


def event(kind, job, text=""):
    return f"04/01/2019 04:12:00;{kind};{job};{text}\n"


def test_alterations_add_up_and_a_new_select_voids_the_totals(read_text):
    text = (
        record("1", "Q")
        + event("a", "1", "Resource_List.walltime=60")
        + event("a", "1", "jobname=two words")
    )
    text += (
        event("a", "1", "Resource_List.select=2:ncpus=8")
        + record("2")
        + event("a", "2", ASKS + "0")
    )
    jobs = read_text(text, unfinished=True)
    assert (
        jobs[["requested", "procs"]].to_numpy().tolist() == [[60, 16], [7200, 4]]
        and jobs["name"][0] == "two words"
    )


@pytest.mark.parametrize("kind", "AD")
def test_a_job_that_is_stopped_runs_no_longer_but_its_end_may_follow(read_text, kind):
    text = (
        "".join(record(job, "S") + event(kind, job) for job in "123")
        + record("2")
        + record("3", "S")
    )
    jobs = read_text(text, unfinished=True)
    assert jobs[["job_id", "status"]].to_numpy().tolist() == [["2", "completed"], ["3", "running"]]
    assert jobs.attrs["dropped"] == {"started, with no end record": 1}


def test_an_array_is_its_parent_until_it_starts(read_text):
    text = (
        record("8[].srv", "Q")
        + record("9[].srv", "Q")
        + record("9[].srv", "S")
        + record("9[1].srv", "S")
    )
    jobs = read_text(text, unfinished=True)
    assert jobs["job_id"].tolist() == ["8[].srv", "9[1].srv"] and jobs["array"].all()


def test_torques_procs_outweigh_a_leftover_ncpus(read_text):
    assert read_text(record(asks=ASKS + " Resource_List.procs=32"))["procs"].tolist() == [32]


def test_a_further_q_record_loses_nothing(read_text):
    routed = record(kind="Q") + "04/01/2019 04:00:01;Q;1.srv;queue=long\n"
    jobs = read_text(routed + record("2.srv", "S") + record("2.srv", "Q"), unfinished=True)
    assert jobs[["status", "queue", "requested"]].to_numpy().tolist() == [
        ["queued", "long", 7200],
        ["running", "q", 7200],
    ]


def test_records_with_no_text_or_no_job(read_text):
    assert len(read_text(record() + event("Q", "2") + event("L", "license", "some prose"))) == 1
    with pytest.raises(dcoral.LogError, match="no job records"):
        read_text(event("L", "license", "some prose"))
