"""Three invented sites, for tests, examples, and machines that cannot reach the real logs."""

import heapq
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcoral.common.checks import check_choice, check_count
from dcoral.common.units import DAY
from dcoral.logs.clock import utc_offsets

START = 1_554_076_800  # 1 April 2019, UTC
ROUND_REQUESTS = 60 * np.array([5, 10, 15, 30, 60, 120, 180, 240, 360, 480, 720, 1080, 1440, 2880])


class Site(NamedTuple):
    users: int
    typical_runtime: float  # seconds
    padding: float  # how many times its usual runtime a user typically asks for
    failures: float  # the share of jobs that die early
    grace: int  # the most seconds that a job outlives its request
    burst: float  # mean jobs per burst
    widest: int  # processors
    timezone: str


SITES = {
    "synthetic-A": Site(60, 5000, 3.0, 0.15, 60, 3, 64, "America/New_York"),
    "synthetic-B": Site(25, 900, 1.4, 0.08, 1, 2, 16, "Europe/Stockholm"),
    "synthetic-C": Site(120, 1500, 5.0, 0.25, 120, 8, 256, "America/Los_Angeles"),
}


def generate(name: str, n_jobs: int = 20_000, seed: int = 0) -> pd.DataFrame:
    """A job table for one of `SITES`, spanning at least five weeks from 1 April 2019."""
    check_choice("the synthetic site", name, SITES)
    check_count("n_jobs", n_jobs)
    site = SITES[name]
    rng = np.random.default_rng([seed, list(SITES).index(name)])

    # Each user has three habits: a program with its usual runtime, request and width.
    n_habits = 3 * site.users
    usual = site.typical_runtime * rng.lognormal(0, 1.2, n_habits)
    wanted = usual * site.padding * rng.lognormal(0, 0.6, n_habits)
    request = ROUND_REQUESTS[np.searchsorted(ROUND_REQUESTS[:-1], wanted)]
    width = 2 ** rng.integers(0, site.widest.bit_length(), n_habits)
    popularity = rng.lognormal(0, 1, n_habits)

    # Jobs come in bursts of one habit, mostly in working hours. A burst tends to fail together.
    burst = np.cumsum(rng.random(n_jobs) < 1 / site.burst)
    n_bursts = burst[-1] + 1
    habit = rng.choice(n_habits, n_bursts, p=popularity / popularity.sum())[burst]
    days = max(35, min(n_jobs // 100, 3650))
    hour = rng.normal(14, 4, n_bursts) % 24
    began = START + DAY * rng.integers(0, days, n_bursts) + 3600 * hour
    place = np.arange(n_jobs) - np.searchsorted(burst, burst)
    pace = rng.lognormal(5.5, 1.5, n_bursts)[burst]
    submit = np.round((began - utc_offsets(began, site.timezone))[burst] + place * pace)
    runtime = usual[habit] * rng.lognormal(0, 0.3, n_bursts)[burst] * rng.lognormal(0, 0.15, n_jobs)
    failed = (rng.random(n_bursts) < site.failures)[burst] & (rng.random(n_jobs) < 0.8)
    runtime = np.ceil(np.where(failed, np.minimum(runtime, rng.lognormal(3, 1, n_jobs)), runtime))
    killed = runtime >= request[habit]
    runtime = np.where(killed, request[habit] + rng.integers(0, site.grace + 1, n_jobs), runtime)

    jobs = pd.DataFrame(
        {
            "user": (habit // 3 + 1).astype(str),
            "submit": submit,
            "requested": request[habit].astype(float),
            "runtime": runtime,
            "procs": width[habit],
            "status": np.select([killed, failed], ["timeout", "failed"], "completed"),
            "utc_offset": utc_offsets(submit, site.timezone),
            "group": (habit // 12 + 1).astype(str),
            "name": (habit + 1).astype(str),
            "queue": np.where(request[habit] <= 3600, "1", "2"),
        }
    ).sort_values("submit", kind="stable", ignore_index=True)
    machine = max(site.widest, int((runtime * width[habit]).sum() / (0.65 * days * DAY)))
    jobs.insert(0, "job_id", np.arange(1, n_jobs + 1).astype(str))
    jobs.insert(3, "start", _first_come_first_served(jobs, machine))
    jobs.insert(4, "end", jobs["start"] + jobs["runtime"])
    jobs.attrs = {"machine_procs": machine, "timezone": site.timezone}
    return jobs


def _first_come_first_served(jobs: pd.DataFrame, free: int) -> list[float]:
    starts = []
    now = 0.0
    running: list[tuple[float, int]] = []
    for submit, runtime, procs in jobs[["submit", "runtime", "procs"]].itertuples(index=False):
        now = max(now, submit)
        while free < procs:
            end, freed = heapq.heappop(running)
            now = max(now, end)
            free += freed
        heapq.heappush(running, (now + runtime, procs))
        free -= procs
        starts.append(now)
    return starts
