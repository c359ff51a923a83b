"""A verdict in plain words: the action, the gain, the risk, who loses, and what to run next."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from dcoral.common.units import HOUR, MINUTE, say_time
from dcoral.logs.doubts import OVERFULL
from dcoral.logs.selection import queue_names
from dcoral.scheduler import waits
from dcoral.scheduler.comparison import BY_RULE
from dcoral.scheduler.fitting import View
from dcoral.scheduler.machine import peak_use, recorded_waits, utilisation
from dcoral.site import recorded, verdict
from dcoral.site.verdict import FEWEST_DAYS, FEWEST_JOBS, MOST_LEFT_OUT, Verdict
from dcoral.workload import habits
from dcoral.workload.habits import percent

HEADLINES = {
    "gain": "Try head starts: move jobs that look short up the queue.",
    "unclear": "Leave the queue as it is: head starts bring no clear gain.",
    "no-queue": "Leave the queue as it is: jobs hardly wait here.",
    "worse": "Do not use head starts: they would make waiting worse.",
    "too-short": "This log is too short to tell whether head starts would help.",
    "no-recorded-waits": "This log has no recorded waits, so it cannot tell whether head starts would help.",
    "no-fit": "No replay matches this site's waits, so it cannot tell whether head starts would help.",
}
FAIR_SHARE = "The replay models no fair share. If fair share or job priorities order your queue, expect less change."
REPORT = "dcoral report LOG -o report.html"
SHORT = 10 * MINUTE


class Answer(NamedTuple):
    headline: str
    points: dict[str, str]  # a sentence or two under each heading
    command: str  # what to run next; may be empty

    @property
    def details(self) -> list[str]:
        return [
            *(f"{title}: {text}" for title, text in self.points.items()),
            *filter(None, [self.command]),
            FAIR_SHARE,
        ]


def answer(
    found: Verdict,
    jobs: pd.DataFrame,
    views: list[View],
    queues: Sequence[str] = (),
    cautions: Sequence[str] = (),
) -> Answer:
    """`jobs` are the finished ones, and `queues` those that they were selected from."""
    view, headline = views[-1], HEADLINES[found.cause]
    if found.name == "cannot-tell":
        why, advice, command = _declined(found, jobs, view, queues)
        return Answer(
            headline,
            {"Why": why, "What it does show": _best_finding(found, jobs, view), "Next": advice},
            command,
        )
    if found.cause == "no-queue":
        why = f"The average job waits {say_time(recorded_waits(jobs).mean())}, so there is little to shorten."
        return Answer(
            headline,
            {"Why": why, "Next": "Nothing to switch on. Run this again if a queue builds up."},
            "",
        )
    points = {"Gain" if found.name == "try" else "Effect": _effect(found, jobs, view)}
    if found.name == "try":
        advice, command = _how_to_try(jobs, view, queues)
    else:
        points["Why"] = _doubt(found, views)
        advice, command = _one_queue(jobs, views[0], queues) or ("Nothing to switch on.", "")
        if found.name == "no-gain" and view.table.loc[BY_RULE, "ratio"] < 1 / verdict.MATERIAL:
            advice = f"A gain is likelier than not, and a longer log might show it. {advice}"
    points |= {
        "Risk": _risk(views),
        "Who loses": _losers(jobs, view),
        "Caution": " ".join(cautions),
        "Next": advice,
    }
    return Answer(headline, {title: text for title, text in points.items() if text}, command)


def instead(before: float, after: float) -> str:
    old, new = say_time(before), say_time(after)
    return f"about the same {old}" if old == new else f"{new} instead of {old}"


def _effect(found: Verdict, jobs: pd.DataFrame, view: View) -> str:
    before, after = view.baseline["wait"], view.replayed[BY_RULE]["wait"]
    text = f"In a replay as busy as this site, the average job waits {instead(before.mean(), after.mean())}"
    weekly = (before.sum() - after.sum()) / HOUR / (verdict.days_covered(jobs) / 7)
    if weekly >= 1 and found.name == "try" and say_time(before.mean()) != say_time(after.mean()):
        text += f", which saves about {float(f'{weekly:.2g}'):,.0f} hours of waiting a week over all jobs"
    short = view.baseline["runtime"] <= SHORT
    if 0 < short.mean() < 1:
        change = instead(before[short].mean(), after[short].mean())
        text += f". Jobs of up to 10 minutes ({percent(short.mean())} of all) wait {change}"
    return f"{text}."


def _doubt(found: Verdict, views: list[View]) -> str:
    rule = views[-1].table.loc[BY_RULE]
    text = (
        f"Slowdown, or waiting measured against a job's own length, becomes {rule['ratio']:.2f} times what it is "
        f"without them (plausibly {rule['ratio_low']:.2f} to {rule['ratio_high']:.2f})."
    )
    other_is_worse = found.name == "no-gain" and verdict.clearly_worse(views[0])
    return text + " In the replay on the whole machine they clearly do harm." * other_is_worse


def _risk(views: list[View]) -> str:
    view, after = views[-1], views[-1].replayed[BY_RULE]
    text = (
        f"The replay's longest wait is {instead(view.baseline['wait'].max(), after['wait'].max())}. No job is killed, "
        f"and none is moved behind a job submitted over {after.attrs['head_start_hours']:g} h later."
    )
    if verdict.clearly_better(view) and not verdict.clearly_better(views[0]):
        text += f" The gain is clear only when the replay is cut to {percent(view.usable)} of the machine."
    return text


def _losers(jobs: pd.DataFrame, view: View) -> str:
    bands = waits.who_pays(view.replayed[BY_RULE], view.baseline)
    by, band = (bands["after"] - bands["before"]).idxmax()
    count, before, after = bands.loc[by, band]
    kind = f"Jobs that run {band}" if by == "length" else f"Jobs that take {band} of the machine"
    text = f"{kind} ({percent(count / len(view.baseline))} of all) wait {instead(before, after)}."
    if not _longer(before, after):
        text = "No length or width of job waits longer on average."
    if jobs["user"].nunique() == 1:
        return f"{text} All of these jobs are one user's: if others share the machine, the replay cannot speak for it."
    count, before, after = waits.user_waits(view.replayed[BY_RULE], view.baseline, jobs).iloc[0]
    if not _longer(before, after):
        return f"{text} No regular user waits longer."
    return f"{text} The worst-hit user's {count:,.0f} jobs wait {instead(before, after)}."


def _longer(before: float, after: float) -> bool:
    return after > before and say_time(after) != say_time(before)


def _how_to_try(jobs: pd.DataFrame, view: View, queues: Sequence[str]) -> tuple[str, str]:
    options = (
        f"--head-start rule --head-start-hours {view.replayed[BY_RULE].attrs['head_start_hours']:g}"
    )
    options += "".join(map(_queue_option, queues))
    if "pbs" in jobs.attrs.get("format", "").lower():
        return (
            "This prints the commands for PBS, and changes nothing:",
            f"dcoral steer LOG {options}",
        )
    advice = "On Slurm, this shows the head starts, and changes nothing until you add --apply:"
    return advice, f"dcoral steer {options}"


def _declined(
    found: Verdict, jobs: pd.DataFrame, view: View, queues: Sequence[str]
) -> tuple[str, str, str]:
    """Why, what to do, and the command for it."""
    again = REPORT + "".join(map(_queue_option, queues))
    if found.cause == "too-short":
        why = (
            f"A verdict needs {FEWEST_JOBS} finished jobs and {FEWEST_DAYS} days. Finished jobs here: {len(jobs):,}; "
            f"days covered: {verdict.days_covered(jobs)}."
        )
        return (
            why,
            "Export a longer period (a few months are best)"
            + ", or drop --queue" * bool(queues)
            + ":",
            again,
        )
    if found.cause == "no-recorded-waits":
        why = "Its jobs seem to start as they are submitted, so a replay cannot be checked against the real queue."
        return why, "Export the log again with both submit and start times:", again
    machine, peak = view.machine, peak_use(jobs)
    why = (
        f"The average wait is {say_time(recorded_waits(jobs).mean())} in the log, and "
        f"{say_time(view.baseline['wait'].mean())} in a replay on {view.baseline.attrs['machine_procs']:,} processors."
    )
    if (left_out := verdict.share_left_out(jobs, view)) > MOST_LEFT_OUT:
        why = f"Jobs with {percent(left_out)} of the work are wider than the machine that was replayed."
    if left_out > MOST_LEFT_OUT or not 0.5 * machine < peak < OVERFULL * machine:
        advice = f"The log has at most {peak:,} processors in use at once. Give the machine's size with --procs:"
        return why, advice, f"{again} --procs {peak}"
    if utilisation(jobs, round(machine)) < 0.5 and view.misfit < 1:
        why += " Jobs here wait for something other than processors, such as limits, GPUs or a partition."
    advice = "If the log holds only some of the machine's jobs, export them all. Give its true size with --procs:"
    return why, *(_one_queue(jobs, view, queues) or (advice, f"{again} --procs N"))


def _one_queue(jobs: pd.DataFrame, view: View, queues: Sequence[str]) -> tuple[str, str] | None:
    table = recorded.by_queue(jobs)
    table = table[table["jobs"] >= FEWEST_JOBS]
    if len(queues) == 1 or table.empty or table["jobs"].iloc[0] == len(jobs):
        return None
    peak = min(peak_use(jobs[queue_names(jobs) == table.index[0]]), round(view.machine))
    advice = "If queues have their own nodes, look at one at a time with --queue and --procs. This has the most waiting:"
    return advice, f"{REPORT}{_queue_option(table.index[0])} --procs {peak}"


def _queue_option(name: object) -> str:
    return f" --queue {shlex.quote(str(name)) if str(name).isprintable() else 'NAME'}"


def _best_finding(found: Verdict, jobs: pd.DataFrame, view: View) -> str:
    text = f"Jobs use {percent(habits.share_used(jobs))} of the processor-hours that they request."
    if found.cause != "no-recorded-waits":
        text += f" Half of them wait {say_time(recorded_waits(jobs).median())} or less."
    if len(jobs) >= FEWEST_JOBS and verdict.clearly_better(view) and view.misfit < 10:
        change = instead(view.baseline["wait"].mean(), view.table.loc[BY_RULE, "mean_wait"])
        text += f" As a hint only: with head starts, the average job in a replay waits {change}."
    return text
