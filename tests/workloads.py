"""Small workloads for property tests, dense in ties: many events fall in the same second."""

import numpy as np
from hypothesis import strategies as st
from plain import table


def workload(seed, n_jobs=60, tick=300):
    rng = np.random.default_rng(seed)
    submit = 1_554_076_800.0 + tick * np.cumsum(rng.integers(0, 3, n_jobs))
    requested = tick * rng.choice([1.0, 3, 12, 36, 100, 400], n_jobs)
    jobs = table(
        job_id=np.arange(1, n_jobs + 1).astype(str),
        user=rng.integers(1, 4, n_jobs).astype(str),
        submit=submit,
        start=submit + tick * rng.integers(0, 4, n_jobs),
        requested=requested,
        runtime=np.minimum(
            tick * rng.integers(1, 15, n_jobs) + rng.choice([0, 0, 7], n_jobs), requested + 30
        ),
        procs=rng.choice([1, 1, 2, 3, 4, 8], n_jobs),
        **{name: rng.integers(1, 3, n_jobs).astype(str) for name in ("group", "name", "queue")},
    )
    jobs["utc_offset"] = 7200.0
    jobs.attrs = {"timezone": "Europe/Brussels", "machine_procs": 8}
    return jobs


workloads = st.builds(workload, st.integers(0, 10**6), st.integers(1, 80))
