"""One synthetic workload on four real Slurms: by age and by fair share, each steered and not.

It takes half an hour, as root. The jobs only sleep.
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from measure import main, within

import dcoral
from dcoral.common.files import output_folder
from dcoral.logs.parsing.sacct_lines import EXPORT
from dcoral.scheduler.head_starts import DEFAULT_PREDICTOR
from dcoral.scheduler.priority import FAIR_SHARE

sys.path.insert(0, str(Path(__file__).parents[1]))
from real_slurm import USERS, Slurm, obstacle, wait_for

CPUS = 128
JOBS = 360
HOURS = 1  # the longest head start
SUBMITTING = 21 * 60  # seconds
LOAD = 1.2  # the work submitted in that time, as a share of what the machine can do
CRON = 60  # seconds
ORDERS = {"age": {}, "fair-share": {"PriorityWeightFairShare": FAIR_SHARE.fair_share}}


def workload(seed=0):
    """Each user repeats one kind of job. Limits are loose, and say little about who is quick."""
    random = np.random.default_rng(seed)
    typical = random.permutation(np.geomspace(5, 200, len(USERS)))
    limits = random.choice([10, 15, 20, 30], len(USERS))
    widths = random.choice([2, 4, 8, 16], len(USERS))
    user = random.integers(len(USERS), size=JOBS)
    runtime = (typical[user] * random.lognormal(0, 0.4, JOBS)).clip(2, 300)
    runtime *= LOAD * CPUS * SUBMITTING / (runtime @ widths[user])
    jobs = {
        "submit": np.sort(random.uniform(0, SUBMITTING, JOBS)),
        "user": np.array(USERS)[user],
        "procs": widths[user],
        "runtime": np.ceil(runtime).astype(int),
        "minutes": limits[user],
    }
    return pd.DataFrame(jobs)


def submit(slurm, jobs, began):
    for job in jobs.itertuples():
        time.sleep(max(began + job.submit - time.monotonic(), 0))
        slurm.submit(
            f"--ntasks={job.procs}", f"--time={job.minutes}", user=job.user, sleep=job.runtime
        )
    while slurm.run("squeue", "--noheader"):
        time.sleep(5)


def cron(slurm, began, submitter):
    options = "--apply", f"--head-start-hours={HOURS}", f"--state={slurm.folder}"
    command = [sys.executable, "-m", "dcoral", "steer", *options]
    while not submitter.done():
        done = subprocess.run(
            command, env=slurm.environment(), stdout=subprocess.PIPE, text=True, check=True
        )
        print(done.stdout.splitlines()[-1], file=sys.stderr)
        time.sleep(-(time.monotonic() - began) % CRON)


def folder_of(order, arm):
    return output_folder() / "steer" / f"{order}-{arm}"


def export(slurm, folder):
    """Save the log and the configuration, as a site would."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.txt").write_text(slurm.run("scontrol", "show", "config"))

    def complete():
        slurm.run("sh", "-c", f"cd {folder} && {EXPORT}")
        return (dcoral.read_log(folder / "jobs.txt")["status"] == "completed").sum() == JOBS

    wait_for(complete, "every job to reach the database")


def record():
    """Run the workload, and keep each Slurm's log under output/steer/."""
    if reason := obstacle():
        sys.exit(reason)
    jobs = workload()
    with ExitStack() as stack, ThreadPoolExecutor(3 * len(ORDERS)) as pool:
        slurms = {
            (order, arm): stack.enter_context(Slurm(CPUS, **settings))
            for order, settings in ORDERS.items()
            for arm in ("unsteered", "steered")
        }
        began = time.monotonic()
        work = []
        for (_, arm), slurm in slurms.items():
            submitter = pool.submit(submit, slurm, jobs, began)
            work.append(submitter)
            if arm == "steered":
                work.append(pool.submit(cron, slurm, began, submitter))
        for part in work:
            part.result()
        for (order, arm), slurm in slurms.items():
            export(slurm, folder_of(order, arm))


def figures(schedule):
    wait = schedule["start"] - schedule["submit"]
    runtime = schedule["runtime"]
    slowdown = ((wait + runtime) / runtime.clip(lower=10)).clip(lower=1)
    return {"slowdown": slowdown.mean(), "mean wait": wait.mean(), "longest wait": wait.max()}


def compare():
    """Set the kept logs beside the replay, which reads only what a site has before it steers."""
    for order in ORDERS:
        folder = folder_of(order, "unsteered")
        jobs = dcoral.read_log(folder / "jobs.txt")
        site = {"procs": CPUS, "reservations": "all", "priority": folder / "config.txt"}
        schedules = {
            "Slurm, unsteered": jobs,
            "Slurm, steered": dcoral.read_log(folder_of(order, "steered") / "jobs.txt"),
            "replay, unsteered": dcoral.replay(jobs, **site),
            "replay, steered": dcoral.replay(
                jobs, head_start=DEFAULT_PREDICTOR, head_start_hours=HOURS, **site
            ),
        }
        table = pd.DataFrame({name: figures(schedule) for name, schedule in schedules.items()}).T
        slowdown = table["slowdown"]
        measured = slowdown["Slurm, steered"] / slowdown["Slurm, unsteered"]
        forecast = slowdown["replay, steered"] / slowdown["replay, unsteered"]
        print(table.rename_axis(columns=order).round(2))
        line = f"{order}: measured {measured:.2f}, forecast {forecast:.2f}"
        within(line, abs(measured - forecast), 0.15, "apart")
        if order == "age":
            within("age: slowdown, steered / unsteered", measured, 0.7, "x")


if __name__ == "__main__":
    main(record, compare)
