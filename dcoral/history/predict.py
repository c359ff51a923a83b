"""Predictions for a site's jobs, and the CSV file that holds them."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.export import write_csv
from dcoral.history.calibration import soft_walltime
from dcoral.history.network import CHANCES, HistoryNetwork
from dcoral.labels import EDGES, edges_as_text


def predict(
    jobs: pd.DataFrame,
    model: HistoryNetwork | None = None,
    *,
    coverage: float = 0.9,
    online: bool = False,
    edges: ArrayLike | None = None,
) -> pd.DataFrame:
    """Predict each job's class and runtime, from what was known at its submission.

    Parameters
    ----------
    jobs : pandas.DataFrame
        A whole job table, as `read_log` returns.
    model : HistoryNetwork, optional
        By default a stored network that never saw the log: ``HistoryNetwork.pretrained(jobs)``.
    coverage : float
        The share of the jobs that are to end within their `soft_walltime`.
    online : bool
        Whether the model learns from the log's jobs as they finish. It keeps what it learns.
    edges : array_like, optional
        The classes' upper ends in seconds, as in `label`; by default the model's own.

    Returns
    -------
    pandas.DataFrame
        Indexed as `jobs`: `job_id`, `user`, `requested`, the columns of `HistoryNetwork.forecast`,
        and `soft_walltime`, an upper estimate of the runtime in seconds, at most the request.
        With other edges than the paper's, a column `edges` lists them, for `score` to check.

    Notes
    -----
    `soft_walltime` is adaptive conformal inference (Gibbs and Candès, 2021). A job gets the
    network's quantile at the current level. Each job that ends moves that level by
    0.002 x (1 if it was missed, less the allowed share of misses).
    """
    if not (isinstance(coverage, float) and 0 < coverage < 1):
        raise ValueError(f"coverage is {coverage!r}; it must lie between 0 and 1, as 0.9 does")
    model = model or HistoryNetwork.pretrained(unseen=jobs)
    make_forecast = model.forecast_online if online else model.forecast
    forecast = make_forecast(jobs, edges=edges)
    forecast["soft_walltime"] = soft_walltime(jobs, forecast, coverage)
    if forecast.attrs["edges"] != edges_as_text(EDGES):
        forecast["edges"] = forecast.attrs["edges"]
    table = pd.concat([jobs[["job_id", "user", "requested"]], forecast], axis=1)
    table.attrs = forecast.attrs
    return table


def write_predictions(
    predictions: pd.DataFrame, path: str | Path, more: Sequence[str] = ()
) -> None:
    """Write what `predict` returned as CSV, without its quantiles, and then the columns `more`."""
    chances = [*predictions.filter(regex=CHANCES), "p_limit"]
    runtimes = ["predicted_runtime", "soft_walltime", "likeliest_runtime"]
    names = ["job_id", "user", "requested", "predicted_class", *chances, *runtimes, "edges", *more]
    write_csv(predictions.filter(names).round(dict.fromkeys(chances, 6)), path)
