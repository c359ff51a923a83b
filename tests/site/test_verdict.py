"""Invented sites whose answer is known."""

import numpy as np
import pandas as pd
import plain
import pytest

import dcoral
from dcoral.scheduler.comparison import BY_RULE, JUDGED, NO_HEAD_START, compare, schedules
from dcoral.scheduler.fitting import View, views, weekly_waits
from dcoral.site.cautions import cautions
from dcoral.site.verdict import Case, Verdict, days_covered, judge
from dcoral.site.wording import answer, change

DAY = 86_400


def mornings(runtimes, requests, days=30, procs=1):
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


def verdict_on(jobs, procs=1, queues=()):
    found = views(jobs, None, procs, JUDGED)
    verdict = judge(jobs, found)
    return verdict, " ".join(answer(Case(jobs, found, verdict, queues=queues), None).details), found


def started(jobs, start):
    return jobs.assign(start=start, end=start + jobs["runtime"])


@pytest.mark.parametrize(
    ("jobs", "procs", "expected", "words"),
    [
        (
            SHORT_BEHIND_LONG,
            1,
            ("try", "gain"),
            "dcoral steer --head-start rule --head-start-hours 168",
        ),
        (ALL_ALIKE, 1, ("no-gain", "unclear"), "no clear change"),
        (
            MISLEADING,
            1,
            ("harm", "worse"),
            "Jobs that run up to 1 min wait 8.3 h longer",
        ),
        (started(ALL_ALIKE, ALL_ALIKE["submit"]), 20, ("no-gain", "no-queue"), "waits 0 s"),
        (SHORT_BEHIND_LONG[:499], 1, ("cannot-tell", "too-short"), "here: 499; days covered: 25"),
        (
            started(ALL_ALIKE, ALL_ALIKE["submit"]),
            1,
            ("cannot-tell", "no-recorded-waits"),
            "start times",
        ),
        (
            started(ALL_ALIKE, ALL_ALIKE["submit"] + 5 * DAY),
            20,
            ("cannot-tell", "no-fit"),
            "other than processors",
        ),
        (SHORT_BEHIND_LONG, 1000, ("cannot-tell", "no-fit"), "--procs 1"),
    ],
)
def test_known_answers(jobs, procs, expected, words):
    verdict, text, _ = verdict_on(jobs, procs)
    assert verdict == expected
    assert words in text


def test_the_gain_in_hours_by_hand():
    # Each morning ten short jobs (200 s) pass nine long ones (27,000 s): 74.5 h, 521.5 h a week.
    text = verdict_on(SHORT_BEHIND_LONG)[1]
    assert "waits 3.7 h less (-62%). That saves about 520 hours of waiting a week" in text
    assert "jobs of up to 10 minutes, 50% of all, wait 7.5 h less (-90%)" in text


@pytest.mark.filterwarnings("ignore::dcoral.LogWarning")
def test_a_log_without_starts_is_not_taken_for_an_idle_site():
    jobs = dcoral.read_log(ALL_ALIKE.drop(columns=["start", "end"]))
    assert verdict_on(jobs, 20)[0].cause == "no-recorded-waits"


def test_the_fit_finds_the_share_that_was_really_used():
    jobs = mornings(
        [3000] * 10 + [20] * 10, [3600] * 10 + [60] * 10, procs=30
    )  # one at a time: under 60 were usable
    verdict, _, (whole, fitted) = verdict_on(jobs, 100)
    assert verdict.name == "try" and whole.misfit < 0.4 and 0.25 <= fitted.usable < 0.6
    weekly = weekly_waits(jobs, [whole, fitted])
    assert weekly.iloc[:, -1].tolist() == pytest.approx(weekly["recorded"].tolist(), rel=0.01)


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
        row = dict(
            zip(["ratio_low", "ratio", "ratio_high"], ratios),
            wait_ratio=1,
            wait_ratio_low=1,
            mean_wait=9000,
        )
        baseline = ALL_ALIKE.copy()
        baseline.attrs["machine_procs"] = 1
        return View({NO_HEAD_START: baseline}, pd.DataFrame(row, [BY_RULE]), 1, 1)

    assert judge(ALL_ALIKE, [view(whole), view(fitted)]).name == expected


def test_waits_that_come_from_a_limit_on_each_user_are_not_taken_for_a_queue():
    """Each user runs one job at a time, on a machine that is never full."""
    rng = np.random.default_rng(0)
    bursts = np.sort(rng.uniform(0, 40 * DAY, 200)).round()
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
    verdict, words, _ = verdict_on(jobs, 100)
    assert verdict == ("cannot-tell", "no-fit") and "waits only on" in words and "limits" in words


def test_a_trial_on_a_few_weeks_evidence_is_cautioned():
    assert "only 26 days" in cautions_on(SHORT_BEHIND_LONG[:520])


def test_four_daily_files_are_four_days():
    ends = 18_100 * DAY + np.linspace(0, 4 * DAY - 1, 600)
    jobs = plain.table(
        submit=np.linspace(ends[0] - 30 * DAY, ends[-1] - 99, 600),
        start=ends - 9,
        requested=9,
        runtime=9,
    )
    assert days_covered(jobs) == 4 and verdict_on(jobs)[0].cause == "too-short"


def test_a_queue_is_named_safely_in_commands():
    assert "--queue 'big; rm x'" in verdict_on(SHORT_BEHIND_LONG, queues=["big; rm x"])[1]
    assert "--queue NAME" in verdict_on(SHORT_BEHIND_LONG, queues=["\x1b[2J"])[1]
    assert "--queue b --procs 1" in verdict_on(ALL_ALIKE.assign(queue=["a"] + ["b"] * 599))[1]


def test_a_change_too_small_to_print_is_not_shown_as_one():
    assert change(6840, 6850) == "about as long"
    assert change(3600, 5184) == "26 min longer (+44%)"


def cautions_on(jobs, procs=1, guessed=False):
    verdict, _, found = verdict_on(jobs, procs)
    return " ".join(cautions(Case(jobs, found, verdict, size_guessed=guessed)))


def test_a_site_that_has_the_gain_already_is_told_so():
    jobs = mornings([2000] * 18 + [20] * 2, [2000] * 18 + [60] * 2)
    assert cautions_on(jobs) == ""
    steered = started(jobs, dcoral.replay(jobs, procs=1, head_start="rule")["start"])
    # The short jobs wait 1,991 s, behind the first job alone, and the average job 15,525 s.
    assert "wait 13% as long as the average job" in cautions_on(steered)


def test_a_fit_that_rests_on_a_few_stuck_jobs_is_cautioned():
    jobs = SHORT_BEHIND_LONG
    start = jobs["submit"] + np.where(np.arange(len(jobs)) < 5, 1000 * DAY, 600)
    _, _, (whole, *_) = verdict_on(jobs)
    half = whole._replace(machine=2)

    def said(jobs, view):
        return " ".join(cautions(Case(jobs, [view], Verdict("try", "gain"))))

    assert "10 jobs hold" in said(started(jobs, start), half)
    assert "jobs hold" not in said(started(jobs, start), whole) + said(jobs, half)


def test_a_doubtful_machine_size_is_named():
    assert "size is a guess: 1 processors" in cautions_on(SHORT_BEHIND_LONG, guessed=True)
    assert "has 20 in use at once" in cautions_on(started(ALL_ALIKE, ALL_ALIKE["submit"]), 10)


def test_a_slurm_logs_latest_jobs_are_checked_under_slurms_reservations(monkeypatch):
    monkeypatch.setattr("dcoral.site.cautions.MOST_JOBS", 600)
    for latest, doubted in (SHORT_BEHIND_LONG, False), (ALL_ALIKE, True):
        later = latest.assign(**latest[["submit", "start", "end"]] + 30 * DAY)
        jobs = pd.concat([SHORT_BEHIND_LONG, later], ignore_index=True)
        jobs.attrs["format"] = "sacct"
        assert ("reserves for 500 waiting jobs" in cautions_on(jobs)) == doubted


def test_repeats_are_seeded_and_the_interval_holds_the_plain_replay(site):
    jobs = started(site, dcoral.replay(site, procs=100)["start"])
    first, again = (views(jobs, None, 100)[0].table for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    plain_ratio = compare(schedules(jobs, None, 100, JUDGED), JUDGED).loc[BY_RULE, "ratio"]
    rule = first.loc[BY_RULE]
    assert rule["ratio_low"] <= plain_ratio <= rule["ratio_high"] and rule["ratio"] != plain_ratio


def test_one_processor_does_not_turn_the_verdict(real_log):
    jobs = real_log("KTH", until="1996-12-29T12:00")
    names = {judge(jobs, views(jobs, None, procs)).name for procs in (100, 101, 102, 104)}
    assert names == {"no-gain"}


def test_hours_are_promised_only_where_the_average_wait_clearly_falls():
    verdict, _, (view,) = verdict_on(SHORT_BEHIND_LONG)
    view.table.loc[BY_RULE, ["wait_ratio_low", "wait_ratio_high"]] = 0.72, 1.18
    gain = answer(Case(SHORT_BEHIND_LONG, [view], verdict), None).points["Gain"]
    assert "no clear change (-28% to +18%)" in gain and "saves" not in gain


def test_the_losers_by_length_and_by_width_are_both_named():
    text = verdict_on(MISLEADING)[1]
    assert "run up to 1 min wait" in text and "take over 50% of the machine wait" in text
