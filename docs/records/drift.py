"""The pages' figures on drift, from the committed records."""

from functools import cache

import pandas as pd

from dcoral import study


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
