"""Invented sites whose answer is known."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import plain
import pytest

import dcoral
from dcoral.scheduler.comparison import BY_RULE, NO_HEAD_START
from dcoral.scheduler.fitting import JUDGED, views, weekly_waits
from dcoral.scheduler.priority import AGE, FAIR_SHARE, Priority
from dcoral.site.verdict import Case, Verdict, days_covered, judge
from dcoral.site.wording import REASONS, answer

DAY = 86_400


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setattr("dcoral.scheduler.comparison.MOST_REPEATS", 3)


def mornings(runtimes, requests, days=56, procs=1):
    """The same jobs every morning, each of its own user, run in turn on one processor."""
    runtime = np.tile(np.asarray(runtimes, float), days)
    place, morning = (
        np.tile(np.arange(len(runtimes)), days),
        18_000 * DAY + np.repeat(DAY * np.arange(days), len(runtimes)),
    )
    start = morning + np.tile(np.cumsum(runtimes) - runtimes, days)
    columns = {
        "user": np.arange(len(runtime)).astype(str),
        "requested": np.tile(requests, days),
        "procs": procs,
    }
    return plain.table(
        submit=morning + place, start=np.maximum(start, morning + place), runtime=runtime, **columns
    )


SHORT_BEHIND_LONG = mornings([3000] * 10 + [20] * 10, [3600] * 10 + [60] * 10)
ALL_ALIKE = mornings([1000] * 20, [1200] * 20)
MISLEADING = mornings([200] + [20] * 10 + [3000] * 10, [200] + [DAY] * 10 + [3000] * 10)


def case_of(jobs, procs=1, priority=AGE, **more):
    found = views(jobs, procs, priority=priority)
    return Case(jobs, found, judge(jobs, found, priority), priority, **more)


def words(case):
    return " ".join(answer(case, None).details)


def started(jobs, start):
    return jobs.assign(start=start, end=start + jobs["runtime"])


AT_ONCE = started(ALL_ALIKE, ALL_ALIKE["submit"])


@pytest.mark.parametrize(
    ("jobs", "procs", "expected", "said"),
    [
        (SHORT_BEHIND_LONG, 1, ("try", "gain"), "steer --head-start rule --head-start-hours 168"),
        (ALL_ALIKE, 1, ("no-gain", "unclear"), "no clear change"),
        (MISLEADING, 1, ("harm", "worse"), "up to 1 min wait .* over 50% of the machine wait"),
        (AT_ONCE, 20, ("no-gain", "no-queue"), "hardly wait here: 0 s"),
        (AT_ONCE[:600], 20, ("no-gain", "no-queue"), "hardly wait"),
        (SHORT_BEHIND_LONG[:499], 1, ("cannot-tell", "too-short"), "here: 499; days with jobs: 25"),
        (SHORT_BEHIND_LONG[:-20], 1, ("cannot-tell", "too-short"), "56 days.* with jobs: 55"),
        (AT_ONCE, 1, ("cannot-tell", "no-recorded-waits"), "start times"),
        (
            started(ALL_ALIKE, ALL_ALIKE["submit"] + 5 * DAY),
            20,
            ("cannot-tell", "no-fit"),
            "other than processors",
        ),
        (SHORT_BEHIND_LONG, 1000, ("cannot-tell", "no-fit"), "--procs 1"),
        (SHORT_BEHIND_LONG.assign(gpus=1), 1, ("cannot-tell", "gpus"), "--resource gpus"),
    ],
)
def test_known_answers(jobs, procs, expected, said):
    case = case_of(jobs, procs)
    assert case.verdict == expected
    assert re.search(said, words(case))


def test_the_gain_in_hours_by_hand():
    # Each morning ten short jobs (200 s) pass nine long ones (27,000 s): 74.5 h, 521.5 h a week.
    text = words(case_of(SHORT_BEHIND_LONG))
    low, high = re.search(
        r"overall wait 62% to 62% less: (\d+) to (\d+) hours a week", text
    ).groups()
    assert 519 <= int(low) <= int(high) <= 524
    assert "jobs of up to 10 minutes (50% of all) wait 90% to 90% less" in text


def test_idle_days_count_towards_the_hours_in_a_week():
    jobs = SHORT_BEHIND_LONG.copy()
    day = (jobs["submit"] - jobs["submit"].min()) // DAY
    for time in "submit", "start", "end":
        jobs[time] += day * DAY
    # 56 mornings of 74.5 h in 111 days make 263 h a week.
    low, high = re.search(r"(\d+) to (\d+) hours a week", words(case_of(jobs))).groups()
    assert 261 <= int(low) <= int(high) <= 265


def test_a_saving_is_a_share_of_the_logs_own_waits():
    """The replay waits 1.6 times as long as this log did."""
    wait = (SHORT_BEHIND_LONG["start"] - SHORT_BEHIND_LONG["submit"]) / 1.6
    case = case_of(SHORT_BEHIND_LONG)._replace(
        jobs=started(SHORT_BEHIND_LONG, SHORT_BEHIND_LONG["submit"] + wait)
    )
    gain = answer(case, None).points["In short"]
    assert int(re.search(r"to (\d+) hours", gain)[1]) == pytest.approx(521.5 / 1.6, abs=2)
    assert not re.search(r"\d (h|min|s) less", words(case))


def test_hours_are_promised_only_where_the_average_wait_clearly_falls():
    case = case_of(SHORT_BEHIND_LONG)
    case.closest.table.loc[BY_RULE, ["wait_ratio_ci_low", "wait_ratio_ci_high"]] = 0.72, 1.18
    gain = answer(case, None).points["In short"]
    assert "jobs overall see no clear change" in gain and "hours" not in gain


def test_a_managers_part_is_short_and_has_no_term_of_ours():
    causes = {"gain": "try", "worse": "harm"} | dict.fromkeys(REASONS, "cannot-tell")
    for jobs in SHORT_BEHIND_LONG, MISLEADING:
        case = case_of(jobs)
        for cause, name in causes.items():
            for other in "cannot-tell", "no-gain", "try":
                second = case._replace(verdict=Verdict(other, "no-fit"), priority=FAIR_SHARE)
                text = answer(case._replace(verdict=Verdict(name, cause)), second).reason
                assert len(text.split()) <= 80, text
                assert not re.search("(?i)--|head start|replay|slowdown|fair.share|by age", text)


@pytest.mark.filterwarnings("ignore::dcoral.LogWarning")
def test_a_log_without_starts_is_not_taken_for_an_idle_site():
    jobs = dcoral.read_log(ALL_ALIKE.drop(columns=["start", "end"]))
    assert case_of(jobs, 20).verdict.cause == "no-recorded-waits"


def test_the_fit_finds_the_share_that_was_really_used():
    # One at a time: under 60 processors were usable.
    jobs = mornings([3000] * 10 + [20] * 10, [3600] * 10 + [60] * 10, procs=30)
    case = case_of(jobs, 100)
    whole, fitted = case.views
    assert case.verdict.name == "try" and whole.misfit < 0.4 and 0.25 <= fitted.usable < 0.6
    weekly = weekly_waits(jobs, case.views)
    assert weekly.iloc[:, -1].tolist() == pytest.approx(weekly["recorded"].tolist(), rel=0.01)


def test_a_fit_that_is_worse_once_repeated_is_dropped(monkeypatch, site):
    jobs = started(site, dcoral.replay(site, procs=100)["start"])
    monkeypatch.setattr("dcoral.scheduler.fitting.fit_usable", lambda *_, **__: 1.06)
    assert views(jobs, 106)[0].fits  # but less well than the true size
    assert [view.usable for view in views(jobs, 100)] == [1]


@pytest.mark.parametrize(("n_held", "days"), [(40, 4), (10, 4), (200, 1), (600, 1)])
def test_held_jobs_on_an_idle_machine_are_not_taken_for_a_queue(real_log, n_held, days):
    jobs = real_log("KTH")[:6000]
    start = dcoral.replay(jobs, procs=250)["start"]
    start.iloc[np.random.default_rng(0).choice(6000, n_held, replace=False)] += days * DAY
    assert case_of(started(jobs, start), 250).verdict == ("cannot-tell", "no-fit")


@pytest.mark.parametrize(
    ("whole", "fitted", "expected"),
    [
        ((0.9, 1, 1.1), (0.4, 0.5, 0.6), "try"),
        ((0.4, 0.5, 0.6), (0.4, 0.7, 1.1), "no-gain"),
        ((0.4, 0.5, 0.6), (0.94, 0.95, 0.96), "no-gain"),
        ((1.2, 1.5, 1.8), (0.4, 0.5, 0.6), "no-gain"),
        ((1.2, 1.5, 1.8), (0.9, 1.05, 1.2), "no-gain"),
        ((0.4, 0.5, 0.6), (1.2, 1.5, 1.8), "harm"),
        ((0.4, 0.5, 0.6), (0.4, 0.7, 0.997), "no-gain"),  # the page shows 1.00
        ((0.4, 0.5, 0.6), (1.003, 1.5, 1.8), "no-gain"),
    ],
)
def test_both_views_and_their_intervals_count(whole, fitted, expected):
    def view(ratios):
        row = dict(zip(["ratio_ci_low", "ratio", "ratio_ci_high"], ratios))
        row |= dict.fromkeys(["wait_ratio", "wait_ratio_ci_low", "wait_ratio_ci_high"], 1)
        table = pd.DataFrame(row | {"mean_wait": 9000, "bounded_slowdown": 1}, list(JUDGED))
        replayed = {NO_HEAD_START: [ALL_ALIKE.assign(wait=0)]}
        return SimpleNamespace(
            table=table, replayed=replayed, baseline=ALL_ALIKE, fits=True, hours=1
        )

    assert judge(ALL_ALIKE, [view(whole), view(fitted)]).name == expected


def test_waits_that_come_from_a_limit_on_each_user_are_not_taken_for_a_queue():
    """Each user runs one job at a time, on a machine that is never full."""
    rng = np.random.default_rng(0)
    bursts = np.sort(rng.uniform(0, 60 * DAY, 300)).round()
    submit = 18_000 * DAY + np.repeat(bursts, 6)
    user = np.repeat(rng.integers(12, size=len(bursts)), 6)
    runtime = np.array([300.0, 3000, 9000])[user % 3]
    free_at = np.zeros(12)
    start = []
    for who, submitted, seconds in zip(user, submit, runtime):
        start.append(max(submitted, free_at[who]))
        free_at[who] = start[-1] + seconds
    columns = {"user": user.astype(str), "requested": runtime, "procs": 10}
    jobs = plain.table(submit=submit, start=start, runtime=runtime, **columns)
    assert case_of(jobs, 100).verdict == ("cannot-tell", "no-fit")


def test_four_daily_files_are_four_days():
    ends = 18_100 * DAY + np.linspace(0, 4 * DAY - 1, 600)
    jobs = plain.table(
        submit=np.linspace(ends[0] - 30 * DAY, ends[-1] - 99, 600),
        start=ends - 9,
        requested=9,
        runtime=9,
    )
    assert days_covered(jobs) == 4 and case_of(jobs).verdict.cause == "too-short"


def test_a_queue_is_named_safely_in_commands():
    case = case_of(SHORT_BEHIND_LONG)
    assert "--queue 'big; rm x'" in words(case._replace(queues=["big; rm x"]))
    assert "--queue NAME" in words(case._replace(queues=["\x1b[2J"]))
    two_queues = ALL_ALIKE.assign(queue=["a"] + ["b"] * (len(ALL_ALIKE) - 1))
    assert "--queue b --procs 1" in words(case_of(two_queues))


def test_a_site_that_has_the_gain_already_is_not_told_to_try():
    jobs = mornings([2000] * 18 + [20] * 2, [2000] * 18 + [60] * 2)
    assert case_of(jobs).verdict.name == "try"
    steered = started(jobs, dcoral.replay(jobs, procs=1, head_start="rule")["start"])
    assert case_of(steered).verdict == ("no-gain", "already")


@pytest.mark.parametrize(("head_start", "cause"), [("none", "gain"), ("rule", "already")])
def test_a_real_workload_is_told_apart_with_head_starts_and_without(real_log, head_start, cause):
    jobs = real_log("KTH")[-8000:]
    schedule = dcoral.replay(jobs, head_start=head_start)
    jobs = jobs.assign(runtime=schedule["runtime"])
    assert case_of(started(jobs, schedule["start"]), 100).verdict.cause == cause


def test_a_machine_that_is_larger_than_was_said_is_not_taken_for_head_starts(real_log):
    jobs = real_log("KTH")[-8000:]
    start = dcoral.replay(jobs, procs=112)["start"]
    assert case_of(started(jobs, start), 100).verdict.cause != "already"


@pytest.mark.filterwarnings("ignore::dcoral.LogWarning")
@pytest.mark.parametrize(("qos", "cause"), [(1000, "gain"), (1_000_000, "weights")])
def test_a_weight_left_out_that_outweighs_a_head_start_stops_the_verdict(qos, cause):
    priority = Priority.of({"PriorityWeightAge": "604800", "PriorityWeightQOS": str(qos)})
    case = case_of(SHORT_BEHIND_LONG, priority=priority)
    assert case.verdict.cause == cause and f"leaves out PriorityWeightQOS={qos}" in words(case)


def test_a_doubtful_machine_size_is_named():
    guessed = case_of(SHORT_BEHIND_LONG, size_guessed=True)
    assert "size is a guess: 1 processors. Give it as procs" in words(guessed)
    assert "has 20 in use at once" in words(case_of(AT_ONCE, 10))


def test_one_processor_does_not_turn_the_verdict(real_log, monkeypatch):
    monkeypatch.undo()
    jobs = real_log("KTH", until="1996-12-29T12:00")
    assert {case_of(jobs, procs).verdict.name for procs in (100, 102, 104)} == {"no-gain"}
