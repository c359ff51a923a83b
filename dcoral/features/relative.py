"""History described relative to the job being predicted, so that no id or machine size matters.

A job gets a *query* (its request, and summaries of groups of earlier jobs) and *tokens* (single
earlier jobs of its user). Both are built on demand: they are too large to hold for a whole log.
"""

import numpy as np
import pandas as pd

from dcoral.features import kernels
from dcoral.features.rules import last_job_runtime
from dcoral.features.timeline import Events, group_codes, running_jobs
from dcoral.labels import hit_limit
from dcoral.logs.clock import DAY, local_time

# Whose finished jobs are summarised. The first two also supply the tokens.
GROUPS: tuple[tuple[str, ...], ...] = (
    ("user",),
    ("user", "requested", "procs"),
    ("user", "requested", "procs", "name", "memory", "queue"),
    ("user", "requested"),
    ("user", "name", "procs"),
    ("requested",),
)
# Slower-moving habits: a group, and how many of its latest jobs are averaged.
HABITS: tuple[tuple[tuple[str, ...], int], ...] = (((), 1000), (("user",), 100), (("user", "requested"), 30))
N_SETTLED = 8 * len(HABITS) + 9
N_QUERY = N_SETTLED + kernels.N_REQUEST + len(GROUPS) * kernels.N_SUMMARY


class RelativeHistory:
    """A job table, indexed so that any job's view of the past can be built quickly."""

    def __init__(self, jobs: pd.DataFrame) -> None:
        if not ((jobs["requested"] > 0) & (jobs["procs"] > 0) & ~(jobs["runtime"] <= 0)).all():
            raise ValueError("requested, procs and runtime must be above 0, as read_log returns them")
        self.ends, starts = Events(jobs, "end"), Events(jobs, "start")
        self.requested, self.runtime = jobs["requested"].to_numpy(float), jobs["runtime"].to_numpy(float)
        self.hit_limit = hit_limit(jobs)
        self.facts = self._facts(jobs)
        self.settled = self._settled(jobs, starts)
        # For each group, then for the user's starts: event order, and each job's window on it.
        self.windows = np.empty((len(GROUPS) + 1, 3, len(jobs)), np.int32)
        for window, events, group in zip(self.windows, [self.ends] * len(GROUPS) + [starts], [*GROUPS, GROUPS[0]]):
            timeline = events.by(group_codes(jobs, *group))
            window[:] = timeline.order, timeline.first, timeline.stop

    def __len__(self) -> int:
        return len(self.requested)

    def describe(self, rows: np.ndarray, stretch: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Queries (rows, N_QUERY) and tokens (rows, N_TOKENS, N_TOKEN), as if time ran `stretch` times slower."""
        query = np.zeros((len(rows), N_QUERY), np.float32)
        tokens = np.zeros((len(rows), kernels.N_TOKENS, kernels.N_TOKEN), np.float32)
        query[:, -N_SETTLED:] = self.settled[rows]
        stretch = np.ones(len(rows)) if stretch is None else stretch
        kernels.describe(self.facts, self.windows, np.asarray(rows, np.int64), stretch, query, tokens)
        return query, tokens

    def _facts(self, jobs: pd.DataFrame) -> np.ndarray:
        status = jobs.get("status", "unknown")
        facts = np.empty(len(jobs), kernels.FACTS)
        for name in "submit", "start", "end", "requested", "runtime":
            facts[name] = jobs[name]
        for name in "requested", "runtime", "procs":
            facts[f"log_{name}"] = np.log(jobs[name].to_numpy(float))
        for name in "name", "queue", "memory":
            facts[name] = pd.factorize(jobs[name])[0] if name in jobs else -1
        facts["hit"], facts["failed"], facts["cancelled"] = (self.hit_limit, status == "failed", status == "cancelled")
        return facts

    def _settled(self, jobs: pd.DataFrame, starts: Events) -> np.ndarray:
        """The part of every query that is cheap to hold and that stretching time leaves alone."""
        log_procs, used = np.log(jobs["procs"].to_numpy(float)), self.runtime / self.requested
        surprise = np.minimum(np.abs(np.log(self.runtime / last_job_runtime(jobs))), 2) / 2
        settled = np.empty((len(jobs), N_SETTLED), np.float32)
        columns = iter(settled.T)
        for group, last in HABITS:
            past = self.ends.by(group_codes(jobs, *group))
            seen = np.minimum(past.count, last)
            hits, overruns = past.total(1.0 * self.hit_limit, last), past.total(1.0 * (used > 1), last)
            next(columns)[:] = np.log1p(seen) / np.log1p(last)
            next(columns)[:] = (overruns + 0.5) / (hits + 1)  # how this site stops a job at its limit
            for total in hits, *(past.total(1.0 * x, last) for x in (used.clip(0, 1), used < 0.02, surprise)):
                next(columns)[:] = total / np.maximum(seen, 1)
            next(columns)[:] = past.total(1.0 * (surprise < 0.05), last) / np.maximum(seen, 1)
            next(columns)[:] = (seen * log_procs - past.total(log_procs, last)) / np.maximum(seen, 1) / 3
        for group in GROUPS[:2]:
            codes = group_codes(jobs, *group)
            running = running_jobs(jobs, self.ends.by(codes), starts.by(codes))
            next(columns)[:] = np.log1p(running["count"]) / 3
            next(columns)[:] = np.minimum(running["longest"] / self.requested, 1)
            next(columns)[:] = np.minimum(running["elapsed"] / np.maximum(running["count"], 1) / self.requested, 1)
        days = local_time(jobs) / DAY
        next(columns)[:] = np.sin(2 * np.pi * (days % 1)) / 2
        next(columns)[:] = np.cos(2 * np.pi * (days % 1)) / 2
        next(columns)[:] = (days + 3) % 7 >= 5  # the weekend: day 0 was a Thursday
        return settled


def stretches(n_rows: int, most: float, rng: np.random.Generator) -> np.ndarray:
    """Factors for `describe` in training: 1 for half of the rows, and within `most` times for the rest."""
    return most ** (rng.uniform(-1, 1, n_rows) * (rng.random(n_rows) < 0.5))
