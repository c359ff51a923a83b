"""Predictions for a site's jobs, and the CSV file that holds them."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from dcoral.common.files import atomic
from dcoral.history.calibration import check_coverage, soft_walltime
from dcoral.history.network import PROBABILITIES, HistoryNetwork

COLUMNS = ["job_id", "user", "requested", "predicted_class", *PROBABILITIES, "p_limit"]
COLUMNS += ["predicted_runtime", "soft_walltime"]


def predict(
    jobs: pd.DataFrame, model: HistoryNetwork | None = None, *, coverage: float = 0.9, online: bool = False
) -> pd.DataFrame:
    """A row per job, from what was known at its submission, by the shipped network unless given another.

    The columns are `job_id`, `user`, `requested`, `soft_walltime` and those of
    `HistoryNetwork.forecast`. With `online`, the model learns from the log's jobs as they finish.
    """
    check_coverage(coverage)
    model = model or HistoryNetwork.pretrained()
    forecast = model.forecast_online(jobs) if online else model.forecast(jobs)
    forecast["soft_walltime"] = soft_walltime(jobs, forecast, coverage)
    return pd.concat([jobs[["job_id", "user", "requested"]], forecast], axis=1)


def write_predictions(predictions: pd.DataFrame, path: str | Path) -> None:
    table = predictions[COLUMNS].round(dict.fromkeys([*PROBABILITIES, "p_limit"], 6))
    for name in "job_id", "user":  # a spreadsheet would run text that starts like a formula
        table[name] = table[name].mask(table[name].str.match(r"\s*[-=+@]|[\t\r]"), "'" + table[name])
    with atomic(path) as scratch, open(scratch, "wb") as file:
        file.write(",".join(COLUMNS).encode() + b"\n")
        options = pa.csv.WriteOptions(include_header=False)
        pa.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
