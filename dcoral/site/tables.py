"""The report's tables as text, in plain words and narrow enough for a phone."""

import pandas as pd

from dcoral.common.units import say_time
from dcoral.features.rules import RULES
from dcoral.scheduler import comparison
from dcoral.site.accuracy import NETWORK, PLAIN_NAMES

PLAIN_POLICIES = {
    comparison.NO_HEAD_START: "no change",
    comparison.BY_REQUEST: "head start, by request",
    comparison.BY_RULE: "head start, by rule",
    comparison.BY_NETWORK: "head start, by network",
    comparison.BY_TRUTH: "head start, by hindsight",
}
MOST_QUEUES, MOST_USERS = 10, 3


def plain_policy(name: str) -> str:
    return PLAIN_POLICIES.get(name, "soft walltimes")


def policies(table: pd.DataFrame) -> pd.DataFrame:
    ratios = [
        f"{row.ratio:.2f} ({row.ratio_low:.2f} to {row.ratio_high:.2f})"
        for row in table.itertuples()
    ]
    columns = {
        "average wait": table["mean_wait"].map(say_time),
        "longest wait": table["max_wait"].map(say_time),
        "slowdown, against no change": ["1", *ratios[1:]],
    }
    return pd.DataFrame(columns).rename(index=plain_policy).rename_axis("in the replay")


def queues(table: pd.DataFrame) -> pd.DataFrame:
    shown = table[:MOST_QUEUES]
    columns = {
        "median wait": shown["median"].map(say_time),
        "average wait": shown["mean"].map(say_time),
    }
    title = (
        "queue"
        if len(table) <= MOST_QUEUES
        else f"queue (the {MOST_QUEUES} of {len(table):,} with most waiting)"
    )
    return pd.DataFrame({"jobs": shown["jobs"].map("{:,}".format), **columns}).rename_axis(title)


def who_pays(bands: pd.DataFrame, recorded: pd.Series) -> list[pd.DataFrame]:
    text, titles = _before_and_after(bands), {"length": "runtime", "width": "share of the machine"}
    text.insert(1, "recorded", recorded.map(say_time))
    return [text.loc[by].rename_axis(title) for by, title in titles.items()]


def worst_hit(users: pd.DataFrame, show_names: bool) -> pd.DataFrame:
    losers = _before_and_after(users[users["after"] > users["before"]][:MOST_USERS])
    names = losers.index if show_names else ["worst hit", "second", "third"][: len(losers)]
    return losers.set_axis(names).rename_axis("user")


def _before_and_after(table: pd.DataFrame) -> pd.DataFrame:
    before, after = table["before"].map(say_time), table["after"].map(say_time)
    columns = {"in the replay": before, "with head starts": after.mask(after == before, "the same")}
    return pd.DataFrame({"jobs": table["jobs"].map("{:,}".format), **columns})


def about_accuracy(accuracy: pd.DataFrame | None) -> str:
    if accuracy is None:
        return "The log spans too few days to compare predictors."
    best, network = accuracy.loc[list(RULES), "accuracy"].idxmax(), accuracy.loc[NETWORK]
    scores = (
        f"the network puts {network['accuracy']:.1%} of jobs in the right band, "
        f"and the best rule ({PLAIN_NAMES[best]}) {accuracy.loc[best, 'accuracy']:.1%}"
    )
    if network["lead_low"] > 0:
        return f"The network predicts better than any simple rule: {scores}."
    return f"A simple rule predicts as well as the network here: {scores}."
