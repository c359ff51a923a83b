"""The simulator's priorities on a recorded schedule, to set beside what `sprio` showed."""

import numpy as np
import pandas as pd

from dcoral.features.timeline import group_codes
from dcoral.scheduler import fair_share, ordering
from dcoral.scheduler.head_starts import RAMP
from dcoral.scheduler.machine import eligible_times, held_procs
from dcoral.scheduler.priority import read_priority
from dcoral.scheduler.simulator import prepare
from dcoral.scheduler.state import Rules, take


def at(jobs, priority, now, procs):
    """The points of each job that is waiting when Slurm calculates priorities at the time `now`.

    `jobs` must hold a job, even one that is submitted later, for each user that Slurm knows. The
    columns are `age`, `fair_share`, `job_size` and their sum, `priority`. They come from the
    simulator's own steps, which run here as plain Python.
    """
    priority = read_priority(priority)
    origin = now - priority.period * np.ceil((now - jobs["submit"].min()) / priority.period)
    table = pd.DataFrame(
        {
            "arrival": eligible_times(jobs) - origin,
            "width": held_procs(jobs),
            "requested": 1,
            "user": group_codes(jobs, "user"),
            "account": group_codes(jobs, "account"),
        }
    )
    unused = dict.fromkeys(Rules._fields, 0)
    sim = prepare(table, Rules(**unused)._replace(machine=procs, ramp=RAMP, priority=priority))
    sim = sim._replace(
        state=np.array([sim.state]).view(np.recarray)[0],
        jobs=sim.jobs.view(np.recarray),
        shares=sim.shares.view(np.recarray),
    )
    changes = [(now, 0, 0)]
    for column, sign in ("start", 1), ("end", -1):
        changes += [(time, job, sign) for job, time in enumerate(jobs[column]) if time < now]
    for time, job, sign in sorted(changes):
        sim.state.now = time - origin
        while sim.state.period_end <= sim.state.now:
            ordering.end_period(sim)
        take(sim, job, sign * sim.jobs[job].width)
    fair_share.rank(sim.shares, sim.by_usage)

    waiting = np.flatnonzero((eligible_times(jobs) <= now) & ~(jobs["start"] < now))
    weightless = priority._replace(age=0, fair_share=0, job_size=0)
    columns = {
        factor: weightless._replace(**{factor: getattr(priority, factor)})
        for factor in ("age", "fair_share", "job_size")
    }
    points = {}
    for name, weights in (columns | {"priority": priority}).items():
        weighted = sim._replace(rules=sim.rules._replace(priority=weights))
        points[name] = [-ordering.queue_key(weighted, job) for job in waiting]
    return pd.DataFrame(points, jobs.index[waiting])
