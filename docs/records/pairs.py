"""The pages' figures on every pair of sites, from the committed records."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from dcoral import study
from dcoral.logs.sources.known import TUNING_LOGS

PAIR = ["source", "target"]
BRACKETS = ("other sites", "the target")


@cache
def _runs() -> pd.DataFrame:
    return study.load_results("pairs")


@cache
def _board() -> pd.DataFrame:
    return study.leaderboard()


def _cells(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["variant"] == "headline"].pivot_table("accuracy", PAIR, "method")


def _points(method: str, other: str) -> str:
    runs = _runs()
    ours, theirs = (runs[runs["method"] == name] for name in (method, other))
    return study.format_gain(**study.gain(ours, theirs))


def _among(sites: set[str]) -> pd.DataFrame:
    return _runs()[_runs()[PAIR].isin(sites).all(axis=1)]


def leaderboard() -> pd.DataFrame:
    board = _board()[~_board().index.str.contains(", from ")]
    means = board[["mean", "mean_ci_low", "mean_ci_high"]].to_numpy()
    gains = board.filter(like="gain").dropna()
    columns = {
        "mean": ["{:.3f} ({:.2f} to {:.2f})".format(*row) for row in means],
        "worst pair": board["worst_pair"].map("{:.2f}".format),
        "spread": board["spread"].map("{:.2f}".format),
        "gain over unadapted": gains.apply(lambda row: study.format_gain(*row), axis=1),
    }
    return pd.DataFrame(columns, board.index).rename_axis("method")


def brackets() -> pd.DataFrame:
    means = _runs().groupby("method")["accuracy"].mean()
    rows = {
        name: {"one other site": means[name]}
        | {source: means[f"{name}, from {source}"] for source in BRACKETS}
        for name in ("FF", "CNN", "XGB", "Relative")
    }
    table = pd.DataFrame(rows).rename({"other sites": "all other sites"})
    return table.map("{:.3f}".format).rename_axis("trained on")


def claims() -> pd.DataFrame:
    on_six = study.paper_claims(study.load_results("table1"), 1)
    on_all = study.paper_claims(_runs(), 1)
    columns = {
        "claim, and its measure": on_six.index + ": " + on_six["measured as"],
        "published": on_six["published"],
        "its 6 pairs": on_six["ours"] + ", " + on_six["verdict"],
        "132 pairs": on_all["ours"] + ", " + on_all["verdict"],
    }
    return pd.DataFrame(columns).set_index("claim, and its measure")


def three_sites() -> str:
    theirs = study.published(1).groupby("method")["accuracy"].mean()
    published = theirs["DCORAL"] - theirs["CNN"]
    by_seed = _runs().pivot_table("accuracy", [*PAIR, "seed"], "method")
    gains = (by_seed["DCORAL"] - by_seed["CNN"]).dropna().unstack("seed")
    sites = gains.index.to_frame()
    triples = combinations(sites["source"].unique(), 3)
    shown = np.array([gains[sites.isin(three).all(axis=1)].mean() for three in triples])
    by_pair = 100 * gains.mean(axis=1)
    return (
        f"On one pair, CORAL's gain runs from {by_pair.min():+.0f} to {by_pair.max():+.0f} points. "
        f"Three sites picked at random, with one seed, show a gain {np.mean(shown > 0):.0%} of the "
        f"time, and one as large as the published {100 * published:+.1f} in "
        f"{np.sum(shown >= published)} of the {shown.size} choices of sites and seed. "
        f"The largest is {100 * shown.max():+.1f}."
    )


def relative() -> str:
    untouched = _among(set(_runs()["target"]) - set(TUNING_LOGS))
    means = _cells(untouched).mean()
    return (
        f"`Relative` gains {_points('Relative', 'FF')} points over FF, on the same features. It is "
        f"{_points('Relative', 'request rule')} against the request rule, "
        f"{_points('Relative', 'last-three vote')} against the last-three vote, and "
        f"{_points('Relative', 'vote rule')} against the vote, which reads more history. So the "
        "credit goes to describing the past relative to the request, and not to training. On the "
        f"{len(_cells(untouched))} pairs without a tuning log it scores {means['Relative']:.3f}, "
        f"and those three rules {means['request rule']:.3f}, {means['last-three vote']:.3f} and "
        f"{means['vote rule']:.3f}."
    )


def findings() -> list[str]:
    means = _board()["mean"]
    evidence = "docs/results.md#every-pair-of-twelve-sites"
    return [
        f"**CORAL's gain does not reproduce.** On [all 132 pairs of sites]({evidence}), the "
        f"paper's CNN gets {means['CNN']:.2f} of the jobs into the right one of six classes. CORAL "
        f"changes that by {_points('DCORAL', 'CNN')} points (hundredths, with a 95% interval).",
        f"**The request and the user's history do carry over.** `Relative` describes each class "
        f"relative to the request, and scores {means['Relative']:.2f} with no alignment. But "
        f"[rules that need no training]({evidence}) score {means['request rule']:.2f} from the "
        f"request alone, {means['last-three vote']:.2f} from the same features, and "
        f"{means['vote rule']:.2f} by a vote of the user's last ten like jobs.",
    ]


def abstract() -> str:
    means = _board()["mean"]
    return (
        "Nguyen et al., 2019 predict how far HPC users misjudge their jobs' runtimes, and report "
        "that a CORAL loss carries their network from one workload to another. We rebuilt their "
        "experiments, and extended them to all 132 pairs of twelve public sites and to models up "
        f"to a year old. Between sites the network's accuracy is {means['CNN']:.2f}, and CORAL "
        f"changes it by {_points('DCORAL', 'CNN')} points. Describing each class relative to the "
        f"job's request gives {means['Relative']:.2f} from the same features, and an untrained "
        f"rule on those gives {means['last-three vote']:.2f}. A vote over more of the user's jobs "
        f"gives {means['vote rule']:.2f}. Within a site, models lose a few "
        "points as they age, and CORAL does not win them back."
    )
