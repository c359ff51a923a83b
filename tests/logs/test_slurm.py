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


def export(*changes, order=tuple(JOB), end="", mark="|"):
    rows = [order] + [
        [(JOB | {"JobID": n} | change).get(name, "") for name in order]
        for n, change in enumerate(changes, 1)
    ]
    return "".join(mark.join(map(str, row)) + end + "\n" for row in rows)


NAME_LAST, NAME_FIRST = (
    (*(name for name in JOB if name != "JobName"), "JobName"),
    ("JobName", "JobID", *list(JOB)[2:]),
)


@pytest.mark.parametrize("end", ["", "|"])
@pytest.mark.parametrize("order", [tuple(JOB), NAME_LAST, NAME_FIRST, tuple(JOB)[::-1]])
@pytest.mark.parametrize("name", ["left|right", "two\nlines", "a|b|c\n\nd", 'say "hi'])
def test_awkward_job_names(read_text, name, order, end):
    jobs = read_text(export({}, {"JobName": name}, {}, order=order, end=end))
    assert jobs[["job_id", "user", "runtime"]].to_numpy().tolist() == [
        [n, "ann", 3600] for n in "123"
    ]


def test_header_case_does_not_matter(read_text):
    header, row = export({}).splitlines(keepends=True)
    assert read_text(header.upper() + row)["requested"].tolist() == [7200]


def test_time_limits(read_text):
    jobs = read_text(
        export(
            *(
                {"Timelimit": limit}
                for limit in ("Partition_Limit", "UNLIMITED", "2-03:00:00", "10:30")
            )
        )
    )
    assert jobs["requested"].tolist() == [183_600, 630] and jobs.attrs["dropped"] == {
        "no requested time": 2
    }
    raw = (
        export({"Timelimit": 90, "Elapsed": 3600})
        .replace("Timelimit", "TimelimitRaw")
        .replace("Elapsed", "ElapsedRaw")
    )
    assert read_text(raw)[["requested", "runtime"]].to_numpy().tolist() == [[5400, 3600]]


def test_cancelled_in_the_queue_never_ran(read_text):
    jobs = read_text(
        export({}, {"Start": "None", "Elapsed": "00:00:00", "State": "CANCELLED by 500"})
    )
    assert jobs.attrs["dropped"] == {"never ran": 1}


def test_memory_and_shortened_counts(read_text):
    jobs = read_text(
        export({"ReqMem": "500Mc"}, {"ReqMem": "3Gn"}, {"ReqMem": "0n"}, {"ReqCPUS": "1.50K"})
    )
    assert jobs["memory"].tolist() == [4000, 6144, 0, 1024] and jobs["procs"].tolist() == [
        8,
        8,
        8,
        1536,
    ]


def test_suspension_is_not_runtime(read_text):
    assert read_text(export({"End": T + 5 + 10_800}))["runtime"].tolist() == [3600]


def test_steps_go_and_ids_keep_their_spelling(read_text):
    jobs = read_text(export(*({"JobID": name} for name in ("7_3", "7_3.batch", "73", "8+1"))))
    assert jobs["job_id"].tolist() == ["7_3", "73", "8+1"] and jobs.attrs["dropped"] == {
        "job step": 1
    }


def test_overlapping_exports_keep_the_finished_record(read_text):
    running = {"End": "Unknown", "Elapsed": "00:10:00", "State": "RUNNING"}
    joined = export({}, running) + export(running, {}, order=tuple(JOB)[::-1])
    assert read_text(joined, unfinished=True)["runtime"].tolist() == [3600, 3600]


def test_a_requeued_job_is_its_last_attempt_but_a_reused_id_is_another_job(read_text):
    later = {"Submit": T + 5000, "Start": T + 5000, "End": T + 8600}
    jobs = read_text(
        export({"State": "REQUEUED"}, later | {"JobID": 1}, {"JobID": 2}, later | {"JobID": 2})
    )
    assert jobs["job_id"].tolist() == ["2", "1", "2"]


def test_the_repeated_autumn_hour(read_text):
    times = {
        "Submit": "2019-10-27T02:40:00",
        "Start": "2019-10-27T02:10:00",
        "End": "2019-10-27T03:10:00",
    }
    job = read_text(export(times), timezone="Europe/Brussels").iloc[0]
    assert (job["start"] - job["submit"], job["end"] - job["start"], job["utc_offset"]) == (
        1800,
        3600,
        7200,
    )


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


@pytest.mark.parametrize(
    "order", [tuple(JOB), (*(name for name in JOB if name != "Timelimit"), "Timelimit")]
)
def test_a_cut_off_last_line(read_text, order):
    text = export({}, {}, {}, order=order)
    with pytest.warns(dcoral.LogWarning, match="line 4"):
        assert len(read_text(text[: -4 if order[-1] == "Timelimit" else -30])) == 2


def test_json_larger_than_one_read_and_cut_off(read_text):
    limit = {"set": True, "infinite": False, "number": 90}
    job = {
        "user": "ann",
        "required": {"CPUs": 2},
        "state": {"current": ["TIMEOUT"]},
        "steps": "x" * 3000,
    }
    job["time"] = {"submission": T, "start": T, "end": T + 60, "elapsed": 60, "limit": limit}
    text = json.dumps({"jobs": [job | {"job_id": number} for number in range(1, 901)]})
    jobs = read_text(text)
    assert (
        len(jobs) == 900 and set(jobs["requested"]) == {5400} and set(jobs["status"]) == {"timeout"}
    )
    with pytest.raises(dcoral.LogError, match="cut off"):
        read_text(text[:-100])


WIDE = ("JobID", "User", "NodeList", "Partition", *list(JOB)[3:], "ReqTRES", "AllocTRES", "JobName")
PENDING = {"Start": "Unknown", "End": "Unknown", "Elapsed": "00:00:00", "State": "PENDING"}


@pytest.mark.parametrize("trailing", [False, True])
@pytest.mark.parametrize("mark", [",", ";", "\t", " ", "^", "||", "~!~", "<SEP>", "\x1f"])
def test_any_delimiter_even_inside_values(read_text, mark, trailing):
    ran = {
        "Partition": "a",
        "NodeList": "cn[1,3-4],gpu",
        "JobName": f"x{mark}y",
        "State": "CANCELLED by 5",
    }
    ran |= {
        "ReqTRES": "billing=8,cpu=8,gres/gpu=1,node=2",
        "AllocTRES": "billing=9,cpu=64,gres/gpu=4,node=2",
    }
    waits = PENDING | {
        "JobID": "9_[1,3,...]",
        "Partition": "a,b",
        "NodeList": "None assigned",
        "ReqTRES": "cpu=8,node=2",
    }
    jobs = read_text(
        export(ran, waits, order=WIDE, mark=mark, end=mark * trailing), unfinished=True, queue="a"
    )
    assert jobs[["job_id", "user", "queue", "name", "gpus"]].to_numpy().tolist() == [
        ["1", "ann", "a", f"x{mark}y", 1],
        ["9_[1,3,...]", "ann", "a,b", "run", 0],
    ]
    assert jobs["allocated"].fillna(0).tolist() == [64, 0]


@pytest.mark.parametrize(
    ("tres", "expected"),
    [
        ("billing=1,cpu=1.50K,mem=1.50T,node=12", [1536, 12, 1.5 * 2**20, 0]),
        (
            "cpu=4,gres/gpu:a100=2,gres/gpu:v100=1,gres/gpumem=80G,gres/gpuutil=9,mem=500,node=1",
            [4, 1, 500, 3],
        ),
        ("cpu=4,gres/gpu:a100_1g.5gb=2,gres/gpu=3,mem=2G,node=1,vmem=9G", [4, 1, 2048, 3]),
    ],
)
def test_requests_come_from_tres_before_what_was_held(read_text, tres, expected):
    order = (*list(JOB)[:8], "State", "NCPUS", "NNodes", "ReqMem", "ReqTRES")
    job = read_text(
        export({"ReqTRES": tres, "NCPUS": 2048, "NNodes": 16, "ReqMem": "0?"}, order=order)
    ).iloc[0]
    assert job[["procs", "nodes", "memory", "gpus", "allocated"]].tolist() == [*expected, 2048]


def test_what_was_held_stands_in_with_a_warning(read_text):
    with pytest.warns(dcoral.LogWarning, match="allocated width"):
        jobs = read_text(
            export({"AllocTRES": "cpu=6,gres/gpu=1"}, order=(*list(JOB)[:8], "State", "AllocTRES"))
        )
    assert jobs[["procs", "allocated", "gpus"]].to_numpy().tolist() == [[6, 6, 1]]


def attempts(*states):
    """Records of one job, an hour each, each submitted as the one before it ends."""
    times = [{"Submit": at, "Start": at, "End": at + 3600} for at in range(T, T + 10**5, 3600)]
    return [
        when | {"JobID": 7, "State": state, "ReqCPUS": 8 - n}
        for n, (when, state) in enumerate(zip(times, states))
    ]


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("PREEMPTED NODE_FAIL REQUEUED TIMEOUT", [T + 10_800, 3600, 5, "timeout"]),
        ("RESIZING RESIZING FAILED", [T, 10_800, 8, "failed"]),
        ("RESIZING PREEMPTED RESIZING COMPLETED", [T + 7200, 7200, 6, "completed"]),
        ("PREEMPTED", [T, 3600, 8, "failed"]),
        ("NODE_FAIL PENDING", [T + 3600, 0, 7, "queued"]),
        ("RESIZING RUNNING", [T, 0, 8, "running"]),
        ("RESIZING", [T, 0, 8, "running"]),
        ("REVOKED COMPLETED", [T + 3600, 3600, 7, "completed"]),
    ],
)
def test_attempts_and_parts_make_one_job(read_text, states, expected):
    jobs = read_text(export(*attempts(*states.split())[::-1]) * 2, unfinished=True)
    assert jobs[["submit", "runtime", "procs", "status"]].fillna(0).to_numpy().tolist() == [
        expected
    ]
    assert 1 + sum(jobs.attrs["dropped"].values()) == 2 * len(states.split())


def test_an_id_that_comes_round_again_is_not_a_rerun(read_text):
    first, second = attempts("PREEMPTED", "COMPLETED")
    years_later = {
        name: T + 10**8 + seconds for name, seconds in (("Submit", 0), ("Start", 0), ("End", 3600))
    }
    assert [
        len(read_text(export(first, second | other))) for other in ({"User": "bo"}, years_later)
    ] == [2, 2]


def test_a_range_gives_way_to_its_tasks(read_text):
    text = export(PENDING | {"JobID": "7_[1-9%2]"}) + export(
        {"JobID": "7_1"}, PENDING | {"JobID": "7_[2-9%2]"}
    )
    assert read_text(text, unfinished=True)["job_id"].tolist() == ["7_1", "7_[2-9%2]"]


def test_json_flags_typed_gpus_and_suspension(read_text):
    gpus = [{"type": "gres", "name": "gpu:a100", "count": 2}]
    job = {
        "user": "ann",
        "required": {"CPUs": 2, "memory_per_cpu": 100},
        "state": {"current": "COMPLETED"},
    }
    job["tres"] = {"requested": gpus, "allocated": [{"type": "cpu", "name": "", "count": 64}]}
    job["time"] = {
        "submission": T,
        "eligible": T,
        "start": T,
        "end": T + 100,
        "elapsed": 60,
        "suspended": 30,
        "limit": 9,
    }
    flagged = job | {"job_id": 2, "state": {"current": ["COMPLETING", "CANCELLED"]}}
    jobs = read_text(json.dumps({"jobs": [job | {"job_id": 1}, flagged]}))
    assert jobs[["start", "status", "gpus", "memory", "allocated"]].to_numpy().tolist() == [
        [T + 10, "completed", 2, 200, 64],
        [T, "cancelled", 2, 200, 64],
    ]


def test_a_job_that_is_requeued_as_it_times_out_is_one_job(read_text):
    again = {"JobID": 1, "Submit": T + 3605, "Start": T + 4000, "End": T + 7600}
    assert read_text(export({"State": "TIMEOUT"}, again))["start"].tolist() == [T + 4000]


def test_older_spellings_of_gpus(read_text):
    text = export({"ReqGRES": "gpu"}, {"ReqGRES": "PER_NODE:gpu:4"}, order=(*JOB, "ReqGRES"))
    assert read_text(text)["gpus"].tolist() == [2, 8]  # for each of two nodes


@pytest.mark.parametrize(
    ("gres", "gpus"),
    [
        ("gpu:a100", 1),
        ("gpu:2080ti:2", 2),
        ("gpu:a100:2(IDX:0-1)", 2),
        ("gres:gpu:3", 3),
        ("gpu:k80:1,gpu:v100:2,mic:1", 3),
        ("gres/gpumem=80G,gres/gpuutil=9", 0),
    ],
)
def test_gpus_on_one_node(read_text, gres, gpus):
    text = export({"ReqGRES": gres, "ReqNodes": 1}, order=(*JOB, "ReqGRES"))
    assert read_text(text)["gpus"].tolist() == [gpus]


@pytest.mark.parametrize("mark", ",|")
def test_blanks_in_a_header_are_no_part_of_the_delimiter(read_text, mark):
    header, row = export({}, mark=mark).splitlines(keepends=True)
    assert read_text(header.replace(mark, f" {mark} ") + row)["runtime"].tolist() == [3600]


def test_joined_exports_may_differ_in_their_delimiter(read_text):
    text = export({}, order=NAME_LAST) + export({"JobID": 2}, mark="^")
    assert read_text(text)["job_id"].tolist() == ["1", "2"]


def test_fixed_width_exports_of_two_widths_with_a_line_cut_short(read_text):
    def fixed(width, job):
        rows = list(JOB), ["-" * width] * len(JOB), (JOB | job).values()
        return "".join(" ".join(f"{value:>{width}}" for value in row) + " \n" for row in rows)

    text = fixed(10, {"JobID": 1}) + "         2        run\n" + fixed(12, {"JobID": 3})
    with pytest.warns(dcoral.LogWarning, match="line 4: the columns do not line up"):
        assert read_text(text)["job_id"].tolist() == ["1", "3"]
