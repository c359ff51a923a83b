"""The report's tables as text, in plain words and narrow enough for a phone."""

import pandas as pd

from dcoral.common.units import say_time
from dcoral.features.rules import COMMONEST, LAST_JOB_RULE, REQUEST_RULE, VOTE_RULE
from dcoral.scheduler.comparison import BY_TRUTH, NO_HEAD_START, with_interval
from dcoral.scheduler.waits import BAND_TITLES
from dcoral.scoring.estimates import side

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
PLAIN_POLICIES = {NO_HEAD_START: "no change", BY_TRUTH: "head start by hindsight"}
LEAD = ["accuracy_lead", "accuracy_low", "accuracy_high"]
MOST_QUEUES = 10
RANKS = ["worst hit", "second", "third"]


def policies(table: pd.DataFrame) -> pd.DataFrame:
    """Each policy's waits, and its slowdown over the first one's."""
    columns = {
        "average wait": table["mean_wait"].map(say_time),
        "longest wait": table["max_wait"].map(say_time),
        "slowdown, against no change": ["1", *table[1:].apply(with_interval, axis=1)],
    }
    return pd.DataFrame(columns).rename(PLAIN_POLICIES).rename_axis("in the replay")


def queues(table: pd.DataFrame) -> pd.DataFrame:
    shown = table[:MOST_QUEUES]
    columns = {
        "jobs": shown["jobs"].map("{:,}".format),
        "median wait": shown["median"].map(say_time),
        "average wait": shown["mean"].map(say_time),
    }
    return pd.DataFrame(columns).rename_axis(f"queue (up to {MOST_QUEUES}, most waiting first)")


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


def leads(accuracy: pd.DataFrame) -> dict[str, str]:
    """Each model's lead over the best rule, in points, with a verdict if it has an interval."""
    words = {"above": "ahead", "below": "behind", "across": "not clearly ahead or behind"}
    leads = {}
    for name in NETWORK, TREES, ADAPTED:
        lead, low, high = 100 * accuracy.loc[name, LEAD]
        where = side(low, high)
        interval = f"({low:+.1f} to {high:+.1f}): {words[where]}" if where else "(no interval)"
        leads[PLAIN_NAMES[name]] = f"{lead:+.1f} {interval}"
    return leads
