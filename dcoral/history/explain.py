"""One job's predicted distribution, and the earlier jobs that it leans on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from dcoral.common.units import say_time
from dcoral.history.inputs import RelativeHistory
from dcoral.history.kernels import N_FINISHED
from dcoral.history.mixture import Mixture, cuts_of
from dcoral.history.network import CHANCES, HistoryNetwork
from dcoral.history.storage import ModelError
from dcoral.labels import class_names


@dataclass(repr=False)
class Explanation:
    """Prints as text, and in a notebook draws itself.

    `forecast` is the job's row of `HistoryNetwork.forecast`, and `cdf` its chance of ending within so many seconds.
    `earlier_jobs` has a row per job that it leans on, heaviest first; a running one's `runtime` is its time so far.
    Their `weight`s add up to 1 with `own_weight`, the part that rests on no single job.
    """

    job: pd.Series
    forecast: pd.Series
    classes: pd.Series
    cdf: pd.Series
    earlier_jobs: pd.DataFrame
    own_weight: float

    def __repr__(self) -> str:
        job, forecast = self.job, self.forecast
        lines = [
            f"job {_inert(job['job_id'])} asked for {say_time(job['requested'])} on {job['procs']:,.0f} processors",
            f"likeliest runtime {say_time(forecast['likeliest_runtime'])}; median {say_time(forecast['q50'])}; "
            f"80% between {say_time(forecast['q10'])} and {say_time(forecast['q90'])}; "
            f"chance of stopping at its limit {forecast['p_limit']:.0%}",
            "request minus runtime: "
            + ", ".join(f"{name} {chance:.0%}" for name, chance in self.classes.items()),
            *(
                [f"it ran for {say_time(job['runtime'])}, which the prediction did not see"]
                if job["runtime"] > 0
                else []
            ),
            f"{'weight':>7}{'ran':>10}{'asked':>10}{'procs':>8}  earlier job",
        ]
        for row in self.earlier_jobs.itertuples():
            times = f"{say_time(row.runtime):>10}{say_time(row.requested):>10}"
            state = " (still running)" if row.running else ""
            lines.append(
                f"{row.weight:>7.1%}{times}{row.procs:>8,.0f}  {_inert(row.job_id)}{state}"
            )
        return "\n".join([*lines, f"{self.own_weight:>7.1%}  on no single job"])

    def figure(self) -> Any:
        from dcoral.common import style

        figure, (above, below) = style.panels(rows=2, width=8, height=2.3, sharex=True)
        requested, earlier = self.job["requested"], self.earlier_jobs
        above.plot(
            [*self.cdf.index, requested, requested],
            [*self.cdf, self.cdf.iloc[-1], 1],
            label="predicted",
        )
        above.axvline(
            self.forecast["likeliest_runtime"],
            color=style.GREEN,
            linestyle="--",
            label="likeliest runtime",
        )
        above.axvline(requested, color=style.GREY, linestyle=":", label="request")
        if self.job["runtime"] > 0:
            above.axvline(self.job["runtime"], color=style.RED, linewidth=1, label="true runtime")
        above.set(ylabel="chance of having ended", xscale="log", ylim=(0, 1.03))
        above.set_title(
            f"Job {_inert(self.job['job_id'])}, as seen at its submission", parse_math=False
        )
        for running, part in earlier.groupby("running"):
            colour, name = (
                (style.ORANGE, "running: time so far")
                if running
                else (style.BLUE, "finished earlier")
            )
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
    """Why `dcoral.predict` says what it does of one job, by the shipped network unless given another."""
    found = np.flatnonzero(jobs["job_id"].astype("str") == str(job_id))
    if len(found) != 1:
        count = f"{len(found)} jobs" if len(found) else "no usable job"
        raise ValueError(
            f"the log has {count} with the id {str(job_id)!r}; its ids look like {jobs['job_id'].iloc[-1]!r}"
        )
    model = model or HistoryNetwork.pretrained()
    if not isinstance(model.network_, Mixture):
        raise ModelError(
            "a model of format 1 has no mixture to explain; use the shipped model, or train a new one"
        )
    job, history = jobs.iloc[found[0]], RelativeHistory(jobs)
    forecast = model.forecast(jobs, found).iloc[0]
    margin = cuts_of(history.requested[found], np.empty(0)).item()
    points = np.linspace(min(-np.log(job["requested"]), margin), margin, 1000, dtype=np.float32)
    with torch.inference_mode():
        query, tokens, grid = model.tensors(*history.describe(found), points[None])
        distribution = model.network_(query, tokens)
        (cdf,), (weights,) = (
            distribution.below(grid).cpu().numpy(),
            distribution.token_weights().cpu().numpy(),
        )
    _, _, (positions,) = history.records(found)
    slots = np.flatnonzero(positions >= 0)
    others, running = jobs.iloc[positions[slots]], slots >= N_FINISHED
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


def _inert(text: Any) -> str:
    """Without the control characters that a terminal would obey."""
    return repr(str(text))[1:-1]
