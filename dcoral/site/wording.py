"""A verdict in plain words: the condition, the gain, the risk, and who loses.

A replay's waits are given as changes alone, so that none can be taken for a recorded wait.
"""

from collections.abc import Sequence
from typing import NamedTuple

from dcoral.common.units import HOUR, MINUTE, say_time
from dcoral.scheduler import waits
from dcoral.scheduler.comparison import BY_RULE
from dcoral.scheduler.fitting import View
from dcoral.scheduler.machine import recorded_waits
from dcoral.site import advice
from dcoral.site.verdict import MATERIAL, Case, clearly_better, days_covered
from dcoral.workload import habits
from dcoral.workload.habits import percent

UNDER_ANY_ORDER = {
    "no-queue": "Leave the queue as it is: jobs hardly wait here.",
    "too-short": "This log is too short to tell whether head starts would help.",
    "no-recorded-waits": "This log has no waits, so it cannot tell whether head starts would help.",
}
OUTCOMES = {
    "gain": "head starts are worth a trial",
    "unclear": "head starts bring no clear gain",
    "worse": "head starts would do harm",
    "no-fit": "this log cannot tell whether head starts would help",
}
CONDITIONS = {"age": "If your queue goes by age", "fair-share": "Under fair share"}
FAIR_SHARE = (
    "Many Slurm sites go by fair share, and a PriorityMaxAge below the longest head start cuts "
    "the gain too. To replay your own order, save the output of "
    '"scontrol show config" and add --priority FILE.'
)
SHORT = 10 * MINUTE
BANDS = {"length": "Jobs that run {}", "width": "Jobs that take {} of the machine"}


class Answer(NamedTuple):
    headline: str
    points: dict[str, str]  # a sentence or two under each heading
    command: str  # what to run next; may be empty

    @property
    def reason(self) -> str:
        return f"{self.headline} {next(iter(self.points.values()))}"

    @property
    def details(self) -> list[str]:
        lines = [f"{title}: {text}" for title, text in self.points.items()]
        return [*lines, self.command] if self.command else lines


def answer(case: Case, under_fair_share: Case | None, cautions: Sequence[str] = ()) -> Answer:
    """The report's first screen. `under_fair_share` is None if the site gave its priority."""
    if case.verdict.name == "cannot-tell":
        points = {"Why": advice.why_not(case), "What it does show": _best_finding(case)}
    elif case.verdict.cause == "no-queue":
        points = {"Why": f"The average job waits {say_time(recorded_waits(case.jobs).mean())}."}
    else:
        points = {
            "Gain" if case.verdict.name == "try" else "Effect": _effect(case),
            "Why": _why(case),
            "Risk": _risk(case),
            "Who loses": _losers(case),
        }
    if under_fair_share and under_fair_share.views:
        points["Under fair share"] = _other_order(under_fair_share)
    points["Caution"] = " ".join(cautions)
    points["Next"], command = advice.next_step(case)
    points = {title: text for title, text in points.items() if text}
    return Answer(_headline(case, under_fair_share), points, command)


def _headline(case: Case, other: Case | None) -> str:
    cause = case.verdict.cause
    if cause in UNDER_ANY_ORDER:
        return UNDER_ANY_ORDER[cause]
    if other is None:
        name = case.priority.name
        return f"{CONDITIONS.get(name, f'With the priority in {name}')}, {OUTCOMES[cause]}."
    if other.verdict.cause == cause:
        return f"Whether your queue goes by age or by fair share, {OUTCOMES[cause]}."
    second = OUTCOMES[other.verdict.cause].replace("head starts", "they")
    return f"{CONDITIONS['age']}, {OUTCOMES[cause]}; under fair share, {second}."


def change(before: float, after: float) -> str:
    """How a wait changes, as in "2.1 h longer (+44%)"."""
    if abs(after - before) <= max(before / 100, 1):
        return "about as long"
    text = f"{say_time(abs(after - before))} {'longer' if after > before else 'less'}"
    return f"{text} ({after / before - 1:+,.0%})" if before >= MINUTE else text


def slowdown_change(view: View) -> str:
    rule = view.table.loc[BY_RULE]
    return "{ratio:.2f} times what it was ({ratio_low:.2f} to {ratio_high:.2f})".format(**rule)


def _effect(case: Case) -> str:
    view = case.closest
    before = view.baseline["wait"]
    after = view.replayed[BY_RULE]["wait"]
    text = "In a replay as busy as this site, "
    short = view.baseline["runtime"] <= SHORT
    if 0 < short.mean() < 1:
        how = change(before[short].mean(), after[short].mean())
        text += f"jobs of up to 10 minutes, {percent(short.mean())} of all, wait {how}, and "
    rule = view.table.loc[BY_RULE]
    low, high = rule[["wait_ratio_low", "wait_ratio_high"]] - 1
    if low <= 0 <= high:
        return f"{text}the average wait shows no clear change ({low:+.0%} to {high:+.0%})."
    text += f"the average job waits {change(before.mean(), after.mean())}."
    weekly = (before.sum() - after.sum()) / HOUR / (days_covered(case.jobs) / 7)
    if weekly >= 1 and case.verdict.name == "try":
        text += f" That saves about {float(f'{weekly:.2g}'):,.0f} hours of waiting a week."
    return text


def _why(case: Case) -> str:
    """The verdict's measure, and what speaks against it."""
    text = (
        "The verdict goes by slowdown, which weighs a wait against the job's length. It becomes "
        f"{slowdown_change(case.closest)}."
    )
    if case.verdict.name == "try":
        return text
    rule = case.closest.table.loc[BY_RULE]
    if clearly_better(case.closest):
        text += " But the slowdown or the average wait clearly rises in one of the replays."
    elif rule["ratio"] < 1 / MATERIAL and rule["wait_ratio"] < 1:
        text += " A longer log might show a lower slowdown more clearly."
    return text


def _risk(case: Case) -> str:
    view = case.closest
    longest = view.table["max_wait"]
    text = f"The replay's longest wait is {change(longest.iloc[0], longest[BY_RULE])}."
    text += f" No job is killed, and a head start is worth at most {case.hours:g} h of waiting."
    if clearly_better(view) and not clearly_better(case.views[0]):
        held_to = percent(view.usable)
        text += f" The gain is clear only if the replay is held to {held_to} of the machine."
    return text


def _losers(case: Case) -> str:
    """The band of runtime, the band of width and the user whose waits grow the most."""
    view = case.closest
    steered = view.replayed[BY_RULE]
    bands = waits.who_pays(steered, view.baseline)
    worst = {}
    for by, subject in BANDS.items():
        band = (bands["after"] - bands["before"])[by].idxmax()
        worst[subject.format(band)] = bands.loc[by, band]
    several_users = case.jobs["user"].nunique() > 1
    if several_users:
        users = waits.user_waits(steered, view.baseline, case.jobs)
        worst["The worst-hit user's jobs"] = users.iloc[0]
    changes = {who: change(row["before"], row["after"]) for who, row in worst.items()}
    said = [f"{who} wait {how}." for who, how in changes.items() if "longer" in how]
    text = " ".join(said) or "No length or width of job, and no regular user, waits longer."
    if not several_users:
        text += " All of these jobs are one user's, so the replay cannot speak for others."
    return text


def _other_order(case: Case) -> str:
    if case.verdict.cause == "no-fit":
        return f"No replay in that order can stand for the site. {FAIR_SHARE}"
    if case.verdict.name == "cannot-tell":
        return FAIR_SHARE
    return f"The slowdown becomes {slowdown_change(case.closest)}. {FAIR_SHARE}"


def _best_finding(case: Case) -> str:
    text = f"Jobs use {percent(habits.share_used(case.jobs))} of the time that they request."
    if case.verdict.cause != "no-recorded-waits":
        text += f" Half of them wait {say_time(recorded_waits(case.jobs).median())} or less."
    return text
