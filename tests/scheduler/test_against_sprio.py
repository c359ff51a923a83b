"""The simulator's priorities, beside those that a real Slurm gives the same jobs."""

import io
import time

import pandas as pd
import priorities
import pytest
from conftest import missing
from real_slurm import USERS, Slurm, obstacle, wait_for

import dcoral
from dcoral.logs.parsing.sacct_lines import EXPORT

SETTINGS = {
    "PriorityWeightFairShare": 110_000,
    "PriorityWeightJobSize": 8000,
    "PriorityWeightAge": 6000,
    "PriorityMaxAge": "10:00",  # so that a second earns ten points
    "AccountingStorageEnforce": "limits",  # or a job that ends within one period is not charged
}


def sprio(slurm):
    text = slurm.run("sprio", "--noheader", "--format=%i %A %F %J")
    return pd.read_csv(io.StringIO(text), sep=r"\s+", names=["id", "age", "share", "size"])


def test_age_fair_share_and_size(tmp_path):
    if reason := obstacle():
        missing(reason)
    with Slurm(cpus=8, **SETTINGS) as slurm:
        for user, seconds in ("bin", 9), ("sys", 2), ("man", 5):
            slurm.submit("-n2", "-t5", user=user, sleep=seconds)
        wait_for(lambda: not slurm.run("squeue", "-h"), "the jobs to end")
        slurm.run("scontrol", "update", "PartitionName=main", "State=DOWN")
        for width, user in enumerate(["sys", "bin", "lp", "man"], 1):
            slurm.submit(f"-n{width}", "-t5", user=user)
            time.sleep(2)
        wait_for(lambda: (sprio(slurm)["age"] > 0).sum() == 4, "priorities to be calculated")
        shown = sprio(slurm).sort_values("id")
        slurm.run("sh", "-c", f"cd {tmp_path} && {EXPORT} && scontrol show config > config")

    jobs = dcoral.read_log(tmp_path / "jobs.txt", unfinished=True)
    waiting = jobs[jobs["status"] == "queued"]
    now = waiting["eligible"].iloc[0] + round(shown["age"].iloc[0] / 10)
    # Slurm ranks every user that it knows, and root, whether or not they have run anything.
    idle = pd.DataFrame({"user": [*USERS, "root"], "submit": now + 1, "procs": 1})
    idle["account"] = idle["user"].where(idle["user"] == "root", "lab")
    ours = priorities.at(pd.concat([jobs, idle], ignore_index=True), tmp_path / "config", now, 8)

    assert ours["age"].tolist() == pytest.approx(shown["age"].tolist(), abs=11)
    assert ours["fair_share"].tolist() == pytest.approx(shown["share"].tolist(), abs=1)
    assert shown["share"].nunique() == 4
    # Slurm averages the shares of processors and of nodes, and here each job has the one node.
    assert ((ours["job_size"] + 8000) / 2).tolist() == pytest.approx(shown["size"].tolist(), abs=1)
