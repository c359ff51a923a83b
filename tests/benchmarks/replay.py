"""The replay where the queue never drains, and how soon it hears Ctrl-C."""

import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from measure import main, race, say, within

import dcoral

POLICIES = {
    "EASY": {},
    "shortest first": {"estimate": "last-two", "backfill": "shortest", "guard": True},
    "head starts": {"head_start": "rule"},
    "500 reservations": {"head_start": "rule", "reservations": 500},
    "all reservations": {"head_start": "rule", "reservations": "all"},
    "fair share": {"head_start": "rule", "priority": "fair-share"},
}


def array(n_jobs):
    """One user's tasks, all submitted at once, on a machine that their width does not divide."""
    runtime = np.random.default_rng(0).integers(10, 3600, n_jobs).astype(float)
    return pd.DataFrame(
        {"user": "u", "submit": 0.0, "requested": 3600.0, "runtime": runtime, "procs": 3}
    ), 100


def small_machine(n_jobs):
    """A site's work on under half of the processors that it needs."""
    jobs = dcoral.load_log("synthetic-A", synthetic_jobs=n_jobs)
    return jobs, max(jobs["procs"].max(), jobs.attrs["machine_procs"] // 4)


def real_log(n_jobs):
    """A stretch of SDSC's jobs, over and over, on a third of its processors."""
    jobs = dcoral.load_log("SDSC")[100_000:120_000]
    span = np.ptp(jobs["submit"])
    copies = [
        jobs.assign(submit=jobs["submit"] + span * copy) for copy in range(n_jobs // len(jobs))
    ]
    return pd.concat(copies, ignore_index=True), 400


def replaying(workload, n_jobs, settings):
    jobs, procs = workload(n_jobs)
    hours = 168 if "head_start" in settings else None
    return lambda: dcoral.replay(jobs, procs=procs, head_start_hours=hours, held=False, **settings)


def backlog():
    replaying(array, 9, {})()  # compile
    for workload in array, small_machine, real_log:
        for name, settings in POLICIES.items():
            # These policies look deep into the queue. The small real log's queue is often short,
            # so a job costs less there.
            looks_deep = "head_start" in settings
            limit = 25 if looks_deep and workload is real_log else 15
            many, few = (replaying(workload, n_jobs, settings) for n_jobs in (200_000, 20_000))
            times = race(many, few, rounds=1 if "priority" in settings else 2)
            say(f"{workload.__name__}, {name}: 10 x the jobs", times, at_most=limit)


def fair_share():
    jobs = dcoral.load_log("SDSC")
    times = race(lambda: dcoral.replay(jobs, priority="fair-share"), lambda: dcoral.replay(jobs), 3)
    say("SDSC under fair share / by age", times, at_most=20)


LONG_REPLAY = """
import signal, dcoral
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
jobs = dcoral.load_log("synthetic-A", synthetic_jobs=200_000)
dcoral.replay(jobs[:100])
print(flush=True)
dcoral.replay(jobs, procs=64, reservations=20_000)
"""


def interrupt():
    child = subprocess.Popen(
        [sys.executable, "-c", LONG_REPLAY], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    child.stdout.readline()
    time.sleep(3)
    child.send_signal(signal.SIGINT)
    began = time.perf_counter()
    assert child.wait() == -signal.SIGINT, "the replay ended before it was interrupted"
    within("from Ctrl-C to the end of the process", time.perf_counter() - began, 2, "s")


if __name__ == "__main__":
    main(backlog, fair_share, interrupt)
