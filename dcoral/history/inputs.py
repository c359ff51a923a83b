"""History described relative to the job being predicted, so that no id or machine size matters.

A job gets a *query* (its request, and summaries of groups of earlier jobs) and *tokens* (single
earlier jobs of its user). Both are built on demand: they are too large to hold for a whole log.
"""

import numpy as np
import pandas as pd

from dcoral.common.units import DAY
from dcoral.features.rules import last_job_runtime
from dcoral.features.timeline import Events, group_codes, running_jobs
from dcoral.history import kernels
from dcoral.labels import hit_limit
from dcoral.logs.clock import local_time
from dcoral.logs.table import check_history

# Whose finished jobs are summarised. `kernels.USER_ENDS` and `ALIKE_ENDS` point into this.
GROUPS: tuple[tuple[str, ...], ...] = (
    ("user",),
    ("user", "requested", "procs"),
    ("user", "requested", "procs", "name", "memory", "queue"),
    ("user", "requested"),
    ("user", "name", "procs"),
    ("requested",),
)
# Slower-moving habits: a group, and how many of its latest jobs are averaged.
HABITS: tuple[tuple[tuple[str, ...], int], ...] = (
    ((), 1000),
    (("user",), 100),
    (("user", "requested"), 30),
)
HABIT = kernels.inputs("count overruns hits used instant surprise repeats width_ratio")
RUNNING = kernels.inputs("count longest elapsed")
CLOCK = kernels.inputs("day_sin day_cos weekend")
# The part of a query that is cheap to hold, and that stretching time leaves alone.
SETTLED = np.dtype([("habits", HABIT, len(HABITS)), ("running", RUNNING, 2), ("clock", CLOCK)])
QUERY = np.dtype(
    [
        ("request", kernels.REQUEST),
        ("summaries", kernels.SUMMARY, len(GROUPS)),
        ("settled", SETTLED),
    ]
)
N_QUERY, N_TOKEN = (record.itemsize // 4 for record in (QUERY, kernels.TOKEN))


class RelativeHistory:
    """A job table, indexed so that any job's view of the past can be built quickly."""

    def __init__(self, jobs: pd.DataFrame) -> None:
        check_history(jobs)
        self.ends, starts = Events(jobs, "end"), Events(jobs, "start")
        self.requested, self.runtime = (
            jobs["requested"].to_numpy(float),
            jobs["runtime"].to_numpy(float),
        )
        self.hit_limit = hit_limit(jobs)
        self.facts = self._facts(jobs)
        self.settled = self._settled(jobs, starts)
        # For each group's ends, then for the user's starts: the order of events, and each job's window on it.
        timelines = [(self.ends, group) for group in GROUPS] + [(starts, ("user",))]
        shape = len(timelines), len(jobs)
        self.orders, self.windows = np.empty(shape, np.int32), np.empty(shape, kernels.WINDOW)
        for order, window, (events, group) in zip(self.orders, self.windows, timelines):
            timeline = events.by(group_codes(jobs, *group))
            order[:], window["first"], window["stop"] = (
                timeline.order,
                timeline.first,
                timeline.stop,
            )

    def __len__(self) -> int:
        return len(self.requested)

    def describe(
        self, rows: np.ndarray, stretch: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Queries (rows, N_QUERY) and tokens (rows, N_TOKENS, N_TOKEN), as if time ran `stretch` times slower."""
        query, tokens, _ = self.records(rows, stretch)
        return query[:, None].view(np.float32), tokens[..., None].view(np.float32)

    def records(
        self, rows: np.ndarray, stretch: np.ndarray | None = None
    ) -> tuple[np.ndarray, ...]:
        """`describe` with the inputs named, and the position in the log of each token's job, or -1."""
        query, tokens = (
            np.zeros(len(rows), QUERY),
            np.zeros((len(rows), kernels.N_TOKENS), kernels.TOKEN),
        )
        out = query["request"], query["summaries"], tokens, np.full(tokens.shape, -1, np.int32)
        stretch = np.ones(len(rows)) if stretch is None else stretch
        kernels.describe(
            self.facts, self.orders, self.windows, np.asarray(rows, np.int64), stretch, out
        )
        query["settled"] = self.settled[rows]
        return query, tokens, out[-1]

    def _facts(self, jobs: pd.DataFrame) -> np.ndarray:
        status = jobs.get("status", "unknown")
        facts = np.empty(len(jobs), kernels.FACTS)
        for name in "submit", "start", "end", "requested", "runtime":
            facts[name] = jobs[name]
        for name in "requested", "runtime", "procs":
            facts[f"log_{name}"] = np.log(jobs[name].to_numpy(float))
        for name in "name", "queue", "memory":
            facts[name] = pd.factorize(jobs[name])[0] if name in jobs else -1
        facts["hit"], facts["failed"], facts["cancelled"] = (
            self.hit_limit,
            status == "failed",
            status == "cancelled",
        )
        return facts

    def _settled(self, jobs: pd.DataFrame, starts: Events) -> np.ndarray:
        log_procs, used = np.log(jobs["procs"].to_numpy(float)), self.runtime / self.requested
        surprise = np.minimum(np.abs(np.log(self.runtime / last_job_runtime(jobs))), 2) / 2
        averaged = {"hits": self.hit_limit, "used": used.clip(0, 1), "instant": used < 0.02}
        averaged |= {"surprise": surprise, "repeats": surprise < 0.05}
        settled = np.empty(len(jobs), SETTLED)
        for habit, (group, last) in zip(settled["habits"].T, HABITS):
            past = self.ends.by(group_codes(jobs, *group))
            seen = np.minimum(past.count, last)
            habit["count"] = np.log1p(seen) / np.log1p(last)
            for name, values in averaged.items():
                habit[name] = past.total(1.0 * values, last) / np.maximum(seen, 1)
            # How this site stops a job at its limit.
            habit["overruns"] = (past.total(1.0 * (used > 1), last) + 0.5) / (
                past.total(1.0 * self.hit_limit, last) + 1
            )
            habit["width_ratio"] = (
                (seen * log_procs - past.total(log_procs, last)) / np.maximum(seen, 1) / 3
            )
        for others, group in zip(settled["running"].T, GROUPS):
            codes = group_codes(jobs, *group)
            running = running_jobs(jobs, self.ends.by(codes), starts.by(codes))
            others["count"] = np.log1p(running["count"]) / 3
            others["longest"] = np.minimum(running["longest"] / self.requested, 1)
            others["elapsed"] = np.minimum(
                running["elapsed"] / np.maximum(running["count"], 1) / self.requested, 1
            )
        days, clock = local_time(jobs) / DAY, settled["clock"]
        clock["day_sin"], clock["day_cos"] = (
            np.sin(2 * np.pi * (days % 1)) / 2,
            np.cos(2 * np.pi * (days % 1)) / 2,
        )
        clock["weekend"] = (days + 3) % 7 >= 5  # day 0 was a Thursday
        return settled


def stretches(n_rows: int, most: float, rng: np.random.Generator) -> np.ndarray:
    """Factors for `describe` in training: 1 for half of the rows, and within `most` times for the rest."""
    return most ** (rng.uniform(-1, 1, n_rows) * (rng.random(n_rows) < 0.5))
