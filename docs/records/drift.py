"""The pages' figures on drift, from the committed records."""

from functools import cache

import pandas as pd

from dcoral import study
from dcoral.study.display.decay import in_points, stale_means


@cache
def _runs() -> pd.DataFrame:
    return study.load_results("drift")


def table() -> pd.DataFrame:
    cells = study.drift_table(_runs()).drop(columns="DCORAL")
    return cells.rename(lambda title: title.removeprefix("lost ")).rename_axis("points lost")


def causes() -> str:
    by_log = _runs().pivot_table("accuracy", "dataset", "method").mean()
    return (
        f"{study.describe_drift(_runs())} What does not age scores {by_log['request rule']:.3f} "
        f"(the request rule), {by_log['vote rule']:.3f} (the vote) and "
        f"{by_log['history-online']:.3f} (the history network, learning online)."
    )


def worst_log() -> str:
    lost = stale_means(_runs()).loc["CNN", "loss"]
    worst = lost.groupby("dataset").mean().idxmax()
    others = _runs()[_runs()["dataset"] != worst]
    return (
        f"One log, {worst}, weighs heavily in these means. Without it, a stale CNN loses "
        f"{in_points(lost.drop(worst))} points, and "
        f"{study.drift_table(others).loc['lost per month', 'CNN']} per month."
    )


def finding() -> list[str]:
    means = stale_means(_runs())
    lost = in_points(-means.loc["CNN", "loss"])
    won = in_points(means.loc["DCORAL", "accuracy"] - means.loc["CNN", "accuracy"])
    return [
        "**CORAL does not keep a model fresh.** [On ten logs]"
        "(docs/results.md#how-fast-a-model-goes-stale), a CNN that is one to twelve months old "
        f"differs from a fresh one by {lost} points, and CORAL changes that by {won}."
    ]
