"""Predictions for a site's jobs, and the CSV file that holds them."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import ArrayLike

from dcoral.common.files import atomic
from dcoral.history.calibration import check_coverage, soft_walltime
from dcoral.history.network import CHANCES, HistoryNetwork


def predict(
    jobs: pd.DataFrame,
    model: HistoryNetwork | None = None,
    *,
    coverage: float = 0.9,
    online: bool = False,
    edges: ArrayLike | None = None,
) -> pd.DataFrame:
    """A row per job, from what was known at its submission, by the shipped network unless given another.

    The columns are `job_id`, `user`, `requested`, `soft_walltime` and those of
    `HistoryNetwork.forecast`. With `online`, the model learns from the log's jobs as they finish.
    """
    check_coverage(coverage)
    model = model or HistoryNetwork.pretrained()
    forecast = (
        model.forecast_online(jobs, edges=edges) if online else model.forecast(jobs, edges=edges)
    )
    forecast["soft_walltime"] = soft_walltime(jobs, forecast, coverage)
    return pd.concat([jobs[["job_id", "user", "requested"]], forecast], axis=1)


def write_predictions(predictions: pd.DataFrame, path: str | Path) -> None:
    chances = [*predictions.filter(regex=CHANCES), "p_limit"]
    runtimes = [
        name
        for name in ("predicted_runtime", "soft_walltime", "likeliest_runtime")
        if name in predictions
    ]
    table = predictions[["job_id", "user", "requested", "predicted_class", *chances, *runtimes]]
    table = table.round(dict.fromkeys(chances, 6))
    for name in "job_id", "user":  # a spreadsheet would run text that starts like a formula
        table[name] = table[name].mask(
            table[name].str.match(r"\s*[-=+@]|[\t\r]"), "'" + table[name]
        )
    with atomic(path) as scratch, open(scratch, "wb") as file:
        file.write(",".join(table).encode() + b"\n")
        options = pa.csv.WriteOptions(include_header=False)
        pa.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
