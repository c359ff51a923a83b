"""History described relative to the job being predicted, so that no id or machine size matters.

A job gets a *query* (its request, and summaries of groups of earlier jobs) and *tokens* (single
earlier jobs of its user). Both are built on demand: they are too large to hold for a whole log.
"""

import numpy as np
import pandas as pd

from dcoral.common.units import DAY
from dcoral.features.rules import last_job_runtime
from dcoral.features.timeline import Events, running_jobs
from dcoral.history import kernels
from dcoral.labels import hit_limit
from dcoral.logs.clock import local_time
from dcoral.logs.table import check_history

# Whose finished jobs are summarised. `kernels.USER_ENDS` and `ALIKE_ENDS` point into this.
GROUPS = (
    ("user",),
    ("user", "requested", "procs"),
    ("user", "requested", "procs", "name", "memory", "queue"),
    ("user", "requested"),
    ("user", "name", "procs"),
    ("requested",),
)
# Slower-moving habits: a group, and how many of its latest jobs are averaged.
HABITS = {(): 1000, ("user",): 100, ("user", "requested"): 30}
HABIT = kernels.inputs("count overruns hits used instant surprise repeats width_ratio")
RUNNING = kernels.inputs("count longest elapsed")  # for each of the first two `GROUPS`
CLOCK = kernels.inputs("day_sin day_cos weekend")
# The part of a query that is computed once for a log: it is small, and stretching leaves it alone.
FIXED = np.dtype([("habits", HABIT, len(HABITS)), ("running", RUNNING, 2), ("clock", CLOCK)])
QUERY = np.dtype(
    [("request", kernels.REQUEST), ("summaries", kernels.SUMMARY, len(GROUPS)), ("fixed", FIXED)]
)
N_QUERY = QUERY.itemsize // 4  # floats of four bytes
N_TOKEN = kernels.TOKEN.itemsize // 4


def with_masked_names(jobs: pd.DataFrame) -> pd.DataFrame:
    """The jobs, with "#" for each run of digits in their names, so that run_7 matches run_12.

    A name that is only a number stays as it is: SWF logs number their programs.
    """
    if "name" not in jobs:
        return jobs
    names = jobs["name"].astype("str")
    masked = names.str.replace(r"\d+", "#", regex=True)
    return jobs.assign(name=names.where(names.str.fullmatch(r"[\d.]+"), masked))


class RelativeHistory:
    """A job table, indexed so that any job's view of the past can be built quickly."""

    def __init__(self, jobs: pd.DataFrame) -> None:
        check_history(jobs)
        self.ends = Events(jobs, "end")
        starts = Events(jobs, "start")
        self.requested = jobs["requested"].to_numpy(float)
        self.runtime = jobs["runtime"].to_numpy(float)
        self.hit_limit = hit_limit(jobs)
        self.facts = self._facts(jobs)
        self.fixed = np.empty(len(jobs), FIXED)
        self._fill_habits(jobs)
        self._fill_running(jobs, starts)
        self._fill_clock(jobs)
        # Each timeline's order of events, and each job's window on it.
        timelines = [(self.ends, group) for group in GROUPS] + [(starts, ("user",))]
        self.orders = np.empty((len(timelines), len(jobs)), np.int32)
        self.windows = np.empty(self.orders.shape, kernels.WINDOW)
        for order, window, (events, group) in zip(self.orders, self.windows, timelines):
            timeline = events.by(*group)
            order[:] = timeline.order
            window["first"] = timeline.first
            window["stop"] = timeline.stop

    def __len__(self) -> int:
        return len(self.requested)

    def describe(
        self, rows: np.ndarray, stretch: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The queries (rows, N_QUERY) and tokens (rows, N_TOKENS, N_TOKEN) of the jobs `rows`.

        `stretch` holds a factor for each, by which all of its times are multiplied.
        """
        query, tokens, _ = self.records(rows, stretch)
        return query[:, None].view(np.float32), tokens[..., None].view(np.float32)

    def records(
        self, rows: np.ndarray, stretch: np.ndarray | None = None
    ) -> tuple[np.ndarray, ...]:
        """Queries and tokens with named fields, and the position of each token's job, or -1."""
        query = np.zeros(len(rows), QUERY)
        query["fixed"] = self.fixed[rows]
        tokens = np.zeros((len(rows), kernels.N_TOKENS), kernels.TOKEN)
        token_jobs = np.full(tokens.shape, -1, np.int32)
        kernels.describe(
            self.facts,
            self.orders,
            self.windows,
            np.asarray(rows, np.int64),
            np.ones(len(rows)) if stretch is None else stretch,
            query["request"],
            query["summaries"],
            tokens,
            token_jobs,
        )
        return query, tokens, token_jobs

    def _facts(self, jobs: pd.DataFrame) -> np.ndarray:
        facts = np.empty(len(jobs), kernels.FACTS)
        for name in "submit", "start", "end", "requested", "runtime":
            facts[name] = jobs[name]
        for name in "requested", "runtime", "procs":
            facts[f"log_{name}"] = np.log(jobs[name].to_numpy(float))
        for name in "name", "queue", "memory":
            facts[name] = pd.factorize(jobs[name])[0] if name in jobs else -1
        for status in "failed", "cancelled":
            facts[status] = jobs.get("status") == status
        facts["hit"] = self.hit_limit
        return facts

    def _fill_habits(self, jobs: pd.DataFrame) -> None:
        log_procs = np.log(jobs["procs"].to_numpy(float))
        used = self.runtime / self.requested
        # How far the last-job rule was off, from 0 to 1.
        surprise = np.minimum(np.abs(np.log(self.runtime / last_job_runtime(jobs))), 2) / 2
        averaged = {
            "hits": self.hit_limit,
            "used": used.clip(0, 1),
            "instant": used < 0.02,
            "surprise": surprise,
            "repeats": surprise < 0.05,
        }
        for habit, (group, last) in zip(self.fixed["habits"].T, HABITS.items()):
            past = self.ends.by(*group)
            seen = np.minimum(past.count, last)
            divisor = np.maximum(seen, 1)
            habit["count"] = np.log1p(seen) / np.log1p(last)
            for name, values in averaged.items():
                habit[name] = past.total(values, last) / divisor
            # The share of the jobs at their limit that were let run past it, starting from a half.
            n_overran = past.total(used > 1, last)
            habit["overruns"] = (n_overran + 0.5) / (past.total(self.hit_limit, last) + 1)
            habit["width_ratio"] = (seen * log_procs - past.total(log_procs, last)) / divisor / 3

    def _fill_running(self, jobs: pd.DataFrame, starts: Events) -> None:
        for others, group in zip(self.fixed["running"].T, GROUPS):
            running = running_jobs(jobs, self.ends.by(*group), starts.by(*group))
            mean_elapsed = running["elapsed"] / np.maximum(running["count"], 1)
            others["count"] = np.log1p(running["count"]) / 3
            others["longest"] = np.minimum(running["longest"] / self.requested, 1)
            others["elapsed"] = np.minimum(mean_elapsed / self.requested, 1)

    def _fill_clock(self, jobs: pd.DataFrame) -> None:
        days = local_time(jobs) / DAY
        angle = 2 * np.pi * (days % 1)
        clock = self.fixed["clock"]
        clock["day_sin"] = np.sin(angle) / 2
        clock["day_cos"] = np.cos(angle) / 2
        clock["weekend"] = (days + 3) % 7 >= 5  # day 0 was a Thursday


def stretches(n_rows: int, most: float, rng: np.random.Generator) -> np.ndarray:
    """Random factors for `describe`: 1 for half of the rows, and 1/`most` to `most` for others."""
    exponents = rng.uniform(-1, 1, n_rows)
    return most ** np.where(rng.random(n_rows) < 0.5, exponents, 0)
