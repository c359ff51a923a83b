"""The report's tables as text, in plain words and narrow enough for a phone."""

import pandas as pd

from dcoral.common.units import say_time
from dcoral.features.rules import COMMONEST, LAST_JOB_RULE, REQUEST_RULE, VOTE_RULE
from dcoral.logs.selection import queue_names
from dcoral.scheduler.comparison import BY_TRUTH, NO_HEAD_START, with_interval
from dcoral.scheduler.machine import recorded_waits, unit, utilisation
from dcoral.scheduler.waits import BAND_TITLES
from dcoral.scoring.estimates import side
from dcoral.workload.habits import percent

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
REPLAYED = {"before": "replay, no change", "after": "replay, head starts"}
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


def real_queue(jobs: pd.DataFrame, machine: int) -> dict[str, str]:
    """Text for a table of how busy the machine was, and how long its jobs waited."""
    waits = recorded_waits(jobs)
    return {
        f"share of the {machine:,} {unit(jobs)} in use": percent(utilisation(jobs, machine)),
        "median wait": say_time(waits.median()),
        "average wait": say_time(waits.mean()),
        "one job in a hundred waits over": say_time(waits.quantile(0.99)),
        "longest wait": say_time(waits.max()),
    }


def by_queue(jobs: pd.DataFrame) -> pd.DataFrame:
    """Each queue's jobs, and their median, mean and total wait in seconds; most waiting first."""
    waits = recorded_waits(jobs).groupby(queue_names(jobs))
    table = waits.agg(jobs="size", median="median", mean="mean", sum="sum")
    return table.sort_values("sum", ascending=False, kind="stable")


def queues(jobs: pd.DataFrame) -> pd.DataFrame:
    text = _waits(by_queue(jobs)[:MOST_QUEUES], {"median": "median wait", "mean": "average wait"})
    return text.rename_axis(f"queue (up to {MOST_QUEUES}, most waiting first)")


def who_pays(bands: pd.DataFrame, recorded: pd.Series) -> list[pd.DataFrame]:
    """A table of mean waits by runtime, and one by width."""
    text = _waits(bands.assign(recorded=recorded), {"recorded": "in the log", **REPLAYED})
    return [text.loc[by].rename_axis(title) for by, title in BAND_TITLES.items()]


def worst_hit(users: pd.DataFrame, show_names: bool) -> pd.DataFrame:
    losers = _waits(users.query("after > before").head(len(RANKS)), REPLAYED)
    names = losers.index if show_names else RANKS[: len(losers)]
    return losers.set_axis(names).rename_axis("user")


def _waits(table: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    """The number of jobs, and then these columns of seconds under their titles."""
    waits = table[list(titles)].map(say_time).rename(columns=titles)
    return table[["jobs"]].map("{:,}".format).join(waits)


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
