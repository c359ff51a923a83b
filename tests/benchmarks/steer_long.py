"""One synthetic workload on two real Slurms, one of them steered. Half an hour, as root; the jobs only sleep."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from measure import main, within

import dcoral
from dcoral.common.files import output_folder
from dcoral.logs.parsing.sacct_lines import EXPORT
from dcoral.scheduler.head_starts import DEFAULT_PREDICTOR

sys.path.insert(0, str(Path(__file__).parents[1]))
from real_slurm import USERS, Slurm, obstacle, wait_for

CPUS, JOBS, HOURS = 128, 360, 1
SUBMITTING, LOAD = (
    21 * 60,
    1.2,
)  # seconds of submissions, and the work that they bring as a share of the machine
CRON = 60


def workload(seed=0):
    """Each user repeats one kind of job. Limits are loose, and say little about who is quick."""
    random = np.random.default_rng(seed)
    typical = random.permutation(np.geomspace(5, 200, len(USERS)))
    limits, widths = (
        random.choice([10, 15, 20, 30], len(USERS)),
        random.choice([2, 4, 8, 16], len(USERS)),
    )
    user = random.integers(len(USERS), size=JOBS)
    runtime = (typical[user] * random.lognormal(0, 0.4, JOBS)).clip(2, 300)
    runtime *= LOAD * CPUS * SUBMITTING / (runtime @ widths[user])
    jobs = {
        "submit": np.sort(random.uniform(0, SUBMITTING, JOBS)),
        "user": np.array(USERS)[user],
        "procs": widths[user],
    }
    return pd.DataFrame(jobs | {"runtime": np.ceil(runtime).astype(int), "minutes": limits[user]})


def submit(slurm, jobs, began):
    for job in jobs.itertuples():
        time.sleep(max(began + job.submit - time.monotonic(), 0))
        slurm.submit(
            f"--ntasks={job.procs}", f"--time={job.minutes}", user=job.user, sleep=job.runtime
        )
    while slurm.run("squeue", "--noheader"):
        time.sleep(5)


def cron(slurm, began, submitter):
    command = [
        sys.executable,
        "-m",
        "dcoral",
        "steer",
        "--apply",
        f"--head-start-hours={HOURS}",
        f"--state={slurm.folder}",
    ]
    while not submitter.done():
        done = subprocess.run(
            command, env=slurm.environment(), stdout=subprocess.PIPE, text=True, check=True
        )
        print(done.stdout.splitlines()[-1], file=sys.stderr)
        time.sleep(-(time.monotonic() - began) % CRON)


def recorded(slurm, name):
    """The log, which is kept under output/ for a closer look."""
    (folder := output_folder() / "steer" / name).mkdir(parents=True, exist_ok=True)

    def export():
        slurm.run("sh", "-c", f"cd {folder} && {EXPORT}")
        jobs = dcoral.read_log(folder / "jobs.txt")
        return [jobs] if len(jobs) == JOBS else None

    [jobs] = wait_for(export, "every job to reach the database")
    assert (jobs["status"] == "completed").all()
    return jobs


def figures(schedule):
    wait, runtime = schedule["start"] - schedule["submit"], schedule["runtime"]
    slowdown = ((wait + runtime) / runtime.clip(lower=10)).clip(lower=1)
    return {
        "mean bounded slowdown": slowdown.mean(),
        "mean wait (s)": wait.mean(),
        "longest wait (s)": wait.max(),
    }


def forecast(jobs, **policy):
    return figures(dcoral.replay(jobs, procs=CPUS, reservations="all", **policy))


def two_slurms():
    if reason := obstacle():
        sys.exit(reason)
    jobs = workload()
    with Slurm(CPUS) as plain, Slurm(CPUS) as steered, ThreadPoolExecutor() as pool:
        began = time.monotonic()
        work = [pool.submit(submit, slurm, jobs, began) for slurm in (plain, steered)]
        for part in [*work, pool.submit(cron, steered, began, work[1])]:
            part.result()
        without, with_them = recorded(plain, "unsteered"), recorded(steered, "steered")
    # The forecast reads only the unsteered log, which is all that a site has beforehand.
    rows = {"Slurm, unsteered": figures(without), "Slurm, steered": figures(with_them)}
    rows["replay, unsteered"] = forecast(without)
    rows["replay, steered"] = forecast(
        without, head_start=DEFAULT_PREDICTOR, head_start_hours=HOURS
    )
    print(table := pd.DataFrame(rows).T.round(2))
    before, after = table["mean bounded slowdown"][:2]
    within("slowdown, steered / unsteered", after / before, 0.7, "x")


if __name__ == "__main__":
    main(two_slurms)
