"""A verdict in words: a headline and a first point for a manager, then an administrator's points.

The manager's part has at most 80 words, and none of the project's own. A replay's waits are given
as relative changes alone, and hours are those of the log, so no saving can exceed the real wait.
"""

from typing import NamedTuple

from dcoral.common.units import HOUR, MINUTE, say_time
from dcoral.logs.doubts import OVERFULL
from dcoral.scheduler import waits
from dcoral.scheduler.comparison import BY_RULE, NO_HEAD_START, ratio, with_interval
from dcoral.scheduler.machine import peak_use, recorded_waits, unit
from dcoral.site import advice
from dcoral.site.verdict import (
    FEWEST_DAYS,
    FEWEST_JOBS,
    MOST_LEFT_OUT,
    Case,
    clear_change,
    days_covered,
    days_spanned,
    share_left_out,
)
from dcoral.workload.habits import percent, share_used

IDEA = "letting short jobs go sooner"
OUTCOMES = {
    "try": "{} is worth a trial",
    "no-gain": "{} brings no clear gain",
    "harm": "{} would do harm",
    "cannot-tell": "this log cannot tell whether {} would help",
}
ORDERS = {
    "age": "jobs start in order of arrival",
    "fair-share": "users who have run least go first",
}
UNDER_ANY_ORDER = ("too-short", "no-recorded-waits", "no-queue", "gpus")
# Why the verdict does not rest on a gain or a loss, by cause.
REASONS = {
    "too-short": f"An answer needs {FEWEST_JOBS} finished jobs, over {FEWEST_DAYS} days. "
    "Finished jobs here: {n_jobs:,}; days with jobs: {days}.",
    "no-recorded-waits": "The log does not say how long jobs waited.",
    "no-queue": "Jobs hardly wait here: {wait} on average.",
    "gpus": "Most of the work here uses GPUs, and this simulation counted only processors.",
    "too-wide": "Jobs with {left_out} of the work need more {unit} than the machine has.",
    "no-fit": "No simulation matches the site. The average wait is {wait}, against "
    "{simulated} simulated; {kept[0]} of jobs wait over an hour, against {kept[1]}. "
    "Jobs may wait for something other than {unit}.",
    "already": "Short jobs here already have most of what that change would give them.",
    "weights": "Those settings give other things more weight than short jobs could get.",
}
UNCLEAR = "In simulations, any gain is small, or uncertain, or paid for by longer waits overall."
FAIR_SHARE = (
    "Many Slurm sites go by fair share, and a PriorityMaxAge below the longest head start cuts "
    'the gain too. To replay your own order, save the output of "scontrol show config", and give '
    "that file as priority (--priority FILE)."
)
SHORT = 10 * MINUTE
BANDS = {"length": "Jobs that run {}", "width": "Jobs that take {} of the machine"}


class Answer(NamedTuple):
    headline: str
    points: dict[str, str]  # a sentence or two under each heading
    command: str  # what to run next; may be empty

    @property
    def reason(self) -> str:
        """The manager's part."""
        return f"{self.headline} {self.points['In short']}"

    @property
    def details(self) -> list[str]:
        lines = [f"{title}: {text}" for title, text in self.points.items()]
        return [*lines, *self.command.splitlines()]


def answer(case: Case, under_fair_share: Case | None) -> Answer:
    """The top of the report. `under_fair_share` is None if the site gave its priority."""
    if case.verdict.cause in REASONS:
        used = f"Jobs use {percent(share_used(case.jobs))} of the time that they request."
        points = {"In short": _reason(case), "What it does show": used}
    else:
        losers = _losers(case)
        points = {"In short": f"{_effect(case)} {losers[0]}"}
        if case.verdict.cause == "unclear":  # a gain for some jobs would contradict the headline
            points = {"In short": UNCLEAR, "Effect": _effect(case)}
        points |= {"Why": _why(case), "Risk": _risk(case), "Who loses": " ".join(losers)}
    if under_fair_share and under_fair_share.views:
        describe = _reason if under_fair_share.verdict.cause in REASONS else _slowdown
        points["Under fair share"] = f"{describe(under_fair_share)} {FAIR_SHARE}"
    if caution := _caution(case):
        points["Caution"] = caution
    points["Next"], command = advice.next_step(case)
    return Answer(_headline(case, under_fair_share), points, command)


def _headline(case: Case, other: Case | None) -> str:
    outcome = OUTCOMES[case.verdict.name].format(IDEA)
    if case.verdict.cause in UNDER_ANY_ORDER:
        return f"{outcome.capitalize()}."
    order = ORDERS.get(case.priority.name, "the scheduler keeps its settings")
    if other is None:
        return f"If {order}, {outcome}."
    second = OUTCOMES[other.verdict.name].format("it")
    return f"If {order}, {outcome}. If {ORDERS['fair-share']}, {second}."


def _reason(case: Case) -> str:
    jobs, view, cause = case.jobs, case.closest, case.verdict.cause
    left_out = share_left_out(jobs, view)
    return REASONS["too-wide" if cause == "no-fit" and left_out > MOST_LEFT_OUT else cause].format(
        n_jobs=len(jobs),
        days=days_covered(jobs),
        unit=unit(jobs),
        left_out=percent(left_out),
        wait=say_time(recorded_waits(jobs).mean()),
        simulated=say_time(view.baseline["wait"].mean()),
        kept=list(map(percent, view.kept_waiting)),
    )


def _effect(case: Case) -> str:
    view = case.closest
    text = "In a simulation, "
    short = view.baseline["runtime"] <= SHORT
    if 0 < short.mean() < 1:
        ours, base = (
            [one[short] for one in view.replayed[name]] for name in (BY_RULE, NO_HEAD_START)
        )
        _, low, high = ratio(ours, base, "wait").with_interval()
        text += (
            f"jobs of up to 10 minutes ({percent(short.mean())} of all) {_wait(low, high)}, and "
        )
    low, high = view.table.loc[BY_RULE, ["wait_ratio_ci_low", "wait_ratio_ci_high"]]
    text += f"jobs overall {_wait(low, high)}"
    if high < 1 and case.verdict.name == "try":
        weekly = recorded_waits(case.jobs).sum() / HOUR / (days_spanned(case.jobs) / 7)
        text += f": {weekly * (1 - high):,.0f} to {weekly * (1 - low):,.0f} hours a week"
    return f"{text}."


def _wait(low: float, high: float) -> str:
    """The interval of a ratio of waits, in words."""
    if high < 1:
        return f"wait {1 - high:.0%} to {1 - low:.0%} less"
    return f"wait {low - 1:,.0%} to {high - 1:,.0%} longer" if low > 1 else "see no clear change"


def _longer(before: float, after: float) -> str:
    """By how much a wait grows, as in "44% longer"; or "" if it hardly does."""
    growth = (after - before) / max(before, MINUTE)
    return f"{growth:,.0%} longer" if growth > 0.01 else ""


def _slowdown(case: Case) -> str:
    return f"The slowdown is multiplied by {with_interval(case.closest.table.loc[BY_RULE])}."


def _why(case: Case) -> str:
    """The verdict's measure, and what speaks against it."""
    text = f"The verdict weighs each wait against the job's length. {_slowdown(case)}"
    if case.verdict.name != "try" and clear_change(case.closest) == "below":
        text += " But it, or the average wait, clearly rises in one of the replays."
    return text


def _risk(case: Case) -> str:
    longest = case.closest.table["max_wait"]
    return (
        f"The longest wait is {_longer(longest[NO_HEAD_START], longest[BY_RULE]) or 'no longer'}. "
        f"No job is killed, and a head start is worth at most {case.closest.hours:g} h of waiting."
    )


def _losers(case: Case) -> list[str]:
    """A sentence for the band of runtime, the band of width and the user whose waits grow most."""
    view = case.closest
    bands = waits.who_pays(view.steered, view.baseline)
    worst = {}
    for by, subject in BANDS.items():
        band = (bands["after"] - bands["before"])[by].idxmax()
        worst[subject.format(band)] = bands.loc[by, band]
    users = waits.user_waits(view.steered, view.baseline, case.jobs)
    worst["The worst-hit user's jobs"] = users.iloc[0]
    growth = {who: _longer(row["before"], row["after"]) for who, row in worst.items()}
    said = [f"{who} wait {how}." for who, how in growth.items() if how]
    return said or ["No kind of job, and no regular user, waits longer."]


def _caution(case: Case) -> str:
    """What the replay was told, or assumed, that the administrator can put right."""
    said = []
    size = f"{case.closest.machine:,} {unit(case.jobs)}"
    peak = peak_use(case.jobs)
    if case.size_guessed:
        said.append(f"The machine's size is a guess: {size}. Give it as procs (--procs).")
    elif peak > OVERFULL * case.closest.machine:
        said.append(f"The machine is said to have {size}, but the log has {peak:,} in use at once.")
    if case.priority.left_out:
        said.append(f"The replay leaves out {', '.join(case.priority.left_out)}.")
    if case.jobs["user"].nunique() == 1:
        said.append("All of these jobs are one user's, so the replay cannot speak for others.")
    return " ".join(said)
