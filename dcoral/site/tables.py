"""The report's tables as text, in plain words and narrow enough for a phone."""

import pandas as pd

from dcoral.common.units import say_time
from dcoral.features.rules import COMMONEST, LAST_JOB_RULE, REQUEST_RULE, RULES, VOTE_RULE
from dcoral.scheduler import comparison
from dcoral.scheduler.waits import BAND_TITLES

NETWORK, TREES, ADAPTED = "history network", "XGB, own past", "DCORAL, own past"
PLAIN_NAMES = {
    COMMONEST: "the commonest band",
    REQUEST_RULE: "the request alone",
    LAST_JOB_RULE: "the user's last job",
    VOTE_RULE: "a vote of recent jobs",
    TREES: "trees, trained here",
    ADAPTED: "network, trained here",
    NETWORK: "the network",
}
PLAIN_POLICIES = {
    comparison.NO_HEAD_START: "no change",
    comparison.BY_REQUEST: "head start, by request",
    comparison.BY_RULE: "head start, by rule",
    comparison.BY_NETWORK: "head start, by network",
    comparison.BY_TRUTH: "head start, by hindsight",
}
MOST_QUEUES = 10
RANKS = ["worst hit", "second", "third"]


def plain_policy(name: str) -> str:
    return PLAIN_POLICIES.get(name, "soft walltimes")


def policies(table: pd.DataFrame) -> pd.DataFrame:
    """Each policy's waits, and its slowdown over the first one's."""
    ratios = comparison.with_interval(table, "ratio")
    columns = {
        "average wait": table["mean_wait"].map(say_time),
        "longest wait": table["max_wait"].map(say_time),
        "slowdown, against no change": ["1", *ratios[1:]],
    }
    return pd.DataFrame(columns).rename(index=plain_policy).rename_axis("in the replay")


def queues(table: pd.DataFrame) -> pd.DataFrame:
    shown = table[:MOST_QUEUES]
    columns = {
        "jobs": shown["jobs"].map("{:,}".format),
        "median wait": shown["median"].map(say_time),
        "average wait": shown["mean"].map(say_time),
    }
    title = "queue"
    if len(table) > MOST_QUEUES:
        title += f" (the {MOST_QUEUES} of {len(table):,} with most waiting)"
    return pd.DataFrame(columns).rename_axis(title)


def who_pays(bands: pd.DataFrame, recorded: pd.Series) -> list[pd.DataFrame]:
    """A table of mean waits by runtime, and one by width."""
    text = _before_and_after(bands)
    text.insert(1, "in the log", recorded.map(say_time))
    return [text.loc[by].rename_axis(title) for by, title in BAND_TITLES.items()]


def worst_hit(users: pd.DataFrame, show_names: bool) -> pd.DataFrame:
    losers = _before_and_after(users.query("after > before").head(len(RANKS)))
    names = losers.index if show_names else RANKS[: len(losers)]
    return losers.set_axis(names).rename_axis("user")


def _before_and_after(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "jobs": table["jobs"].map("{:,}".format),
        "replay, no change": table["before"].map(say_time),
        "replay, head starts": table["after"].map(say_time),
    }
    return pd.DataFrame(columns)


def about_accuracy(accuracy: pd.DataFrame | None) -> str:
    if accuracy is None:
        return "The log spans too few days to compare predictors."
    best = accuracy.loc[list(RULES), "accuracy"].idxmax()
    network = accuracy.loc[NETWORK]
    scores = (
        f"the network puts {network['accuracy']:.1%} of jobs in the right band, "
        f"and the best rule ({PLAIN_NAMES[best]}) {accuracy.loc[best, 'accuracy']:.1%}"
    )
    if network["lead_low"] > 0:
        return f"The network predicts better than any simple rule: {scores}."
    return f"The network is not clearly better than a simple rule: {scores}."
