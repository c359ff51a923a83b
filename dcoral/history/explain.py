"""One job's predicted distribution, and the earlier jobs that it rests on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from dcoral.common.units import say_time
from dcoral.history.kernels import N_FINISHED
from dcoral.history.mixture import Mixture, cuts_of
from dcoral.history.network import CHANCES, HistoryNetwork
from dcoral.history.storage import ModelError
from dcoral.labels import class_names


@dataclass(repr=False)
class Explanation:
    """What `explain` returns; its docstring describes the fields."""

    job: pd.Series
    forecast: pd.Series
    classes: pd.Series
    cdf: pd.Series
    earlier_jobs: pd.DataFrame
    own_weight: float

    def __repr__(self) -> str:
        job = self.job
        forecast = self.forecast
        classes = ", ".join(f"{name} {chance:.0%}" for name, chance in self.classes.items())
        lines = [
            f"job {_inert(job['job_id'])} asked for {say_time(job['requested'])} "
            f"on {job['procs']:,.0f} processors",
            f"likeliest runtime {say_time(forecast['likeliest_runtime'])}; "
            f"median {say_time(forecast['q50'])}; "
            f"80% between {say_time(forecast['q10'])} and {say_time(forecast['q90'])}; "
            f"chance of stopping at its limit {forecast['p_limit']:.0%}",
            f"request minus runtime: {classes}",
        ]
        if job["runtime"] > 0:
            lines.append(f"it ran for {say_time(job['runtime'])}, which the prediction did not see")
        lines.append(" weight       ran     asked   procs  earlier job")
        for row in self.earlier_jobs.itertuples():
            state = " (still running)" if row.running else ""
            lines.append(
                f"{row.weight:>7.1%}{say_time(row.runtime):>10}{say_time(row.requested):>10}"
                f"{row.procs:>8,.0f}  {_inert(row.job_id)}{state}"
            )
        lines.append(f"{self.own_weight:>7.1%}  on no single job")
        return "\n".join(lines)

    def figure(self) -> Any:
        """The predicted distribution, above the earlier jobs' runtimes and weights."""
        from dcoral.common import style

        figure, (above, below) = style.panels(rows=2, width=8, height=2.3, sharex=True)
        job = self.job
        requested = job["requested"]
        # The curve ends in a jump: the chance of stopping at the limit.
        seconds = [*self.cdf.index, requested, requested]
        above.plot(seconds, [*self.cdf, self.cdf.iloc[-1], 1], label="predicted")
        likeliest = self.forecast["likeliest_runtime"]
        above.axvline(likeliest, color=style.GREEN, linestyle="--", label="likeliest runtime")
        above.axvline(requested, color=style.GREY, linestyle=":", label="request")
        if job["runtime"] > 0:
            above.axvline(job["runtime"], color=style.RED, linewidth=1, label="true runtime")
        above.set(ylabel="chance of having ended", xscale="log", ylim=(0, 1.03))
        above.set_title(f"Job {_inert(job['job_id'])}, as seen at its submission")
        for running, part in self.earlier_jobs.groupby("running"):
            colour = style.ORANGE if running else style.BLUE
            name = "running: time so far" if running else "finished earlier"
            below.vlines(part["runtime"], 0, part["weight"], color=colour)
            below.plot(part["runtime"], part["weight"], "o", color=colour, label=name)
        below.set(xlabel="runtime", ylabel="weight", ylim=(0, None))
        below.set_title(f"The user's earlier jobs carry {1 - self.own_weight:.0%} of the weight")
        style.duration_ticks(below.xaxis)
        figure.legend(loc="outside right center", frameon=False)
        return figure

    def _repr_png_(self) -> bytes:
        from dcoral.common.style import png

        return png(self.figure())


def explain(
    jobs: pd.DataFrame, job_id: str | int, model: HistoryNetwork | None = None
) -> Explanation:
    """Why `predict` says what it does of one job: the earlier jobs that it rests on.

    Parameters
    ----------
    jobs : pandas.DataFrame
        A whole job table, as `read_log` returns.
    job_id : str or int
        The job's id in the log. Exactly one job must have it.
    model : HistoryNetwork, optional
        By default the one that `predict` uses. One of format 1 cannot be explained.

    Returns
    -------
    Explanation
        It prints as text, and in a notebook draws its ``figure()``. Its fields are:

        - `job`, the job's row, and `forecast`, its row of `HistoryNetwork.forecast`;
        - `classes`, the chance of each class, and `cdf`, that of ending within so many seconds;
        - `earlier_jobs`, a row for each, by falling `weight`. A running job's `runtime` is its
          time so far;
        - `own_weight`, the rest of the weight, which rests on no single job.
    """
    rows = _find(jobs, str(job_id))
    model = model or HistoryNetwork.pretrained(unseen=jobs)
    forecast = model.forecast(jobs, rows).iloc[0]
    if not isinstance(model.network_, Mixture):
        raise ModelError(
            "a model of format 1 has no mixture to explain; "
            "use the shipped model, or train a new one"
        )
    job = jobs.iloc[rows.item()]
    history = model.history_of(jobs)
    # From one second to the limit's margin, as log(runtime / request).
    margin = cuts_of(history.requested[rows], np.empty(0)).item()
    points = np.linspace(min(-np.log(job["requested"]), margin), margin, 1000, dtype=np.float32)
    with torch.inference_mode():
        query, tokens, grid = model.tensors(*history.describe(rows), points[None])
        distribution = model.network_(query, tokens)
        (cdf,) = distribution.below(grid).cpu().numpy()
        (weights,) = distribution.token_weights().cpu().numpy()

    _, _, (token_jobs,) = history.records(rows)
    slots = np.flatnonzero(token_jobs >= 0)
    others = jobs.iloc[token_jobs[slots]]
    running = slots >= N_FINISHED
    earlier = others[["job_id", "requested", "procs"]].assign(
        runtime=others["runtime"].mask(running, np.maximum(job["submit"] - others["start"], 1)),
        running=running,
        weight=weights[slots].astype(float),
    )
    return Explanation(
        job,
        forecast,
        forecast.filter(regex=CHANCES).set_axis(class_names(model.edges)),
        pd.Series(cdf, job["requested"] * np.exp(points.astype(float))),
        earlier.sort_values("weight", ascending=False),
        float(1 - earlier["weight"].sum()),
    )


def _find(jobs: pd.DataFrame, job_id: str) -> np.ndarray:
    """The position of the one job with this id, in an array."""
    if jobs.empty:
        raise ValueError("the table has no jobs, so there is none to explain")
    rows = np.flatnonzero(jobs["job_id"].astype("str") == job_id)
    if len(rows) != 1:
        count = f"{len(rows)} jobs" if len(rows) else "no usable job"
        raise ValueError(
            f"the log has {count} with the id {job_id!r}; "
            f"its ids look like {jobs['job_id'].iloc[-1]!r}"
        )
    return rows


def _inert(text: Any) -> str:
    """The text, with the control characters that a terminal would obey spelt out."""
    return repr(str(text))[1:-1]
