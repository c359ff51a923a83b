"""The cost of one run of `dcoral steer` at a large site. Slurm's commands are stand-ins."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import main, process, report, within

sys.path.insert(0, str(Path(__file__).parents[1]))
import canned_slurm

FINISHED, QUEUED, USERS = 200_000, 20_000, 500
RUN = """import sys; from dcoral.cli import main
assert not main(sys.argv[1:]); print('torch' in sys.modules)"""


def one_run(what, folder, **jobs):
    os.environ["PATH"] = canned_slurm.install(folder / "bin", **jobs)
    before = os.times()
    _, memory, printed = process(
        "-c", RUN, "steer", "--apply", "--head-start=rule", f"--state={folder}"
    )
    after = os.times()
    *_, summary, torch = printed.splitlines()
    assert f"500 updates sent; {QUEUED - 500:,} left" in summary, summary
    assert f"from {FINISHED:,} finished" in summary, summary
    seconds = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    within(f"steer, {what}", seconds, 15, "CPU s")
    within(f"steer, {what}", memory, 1, "GB")
    report(f"steer, {what}: torch loaded: {torch}", torch == "False")


def steer():
    random, now, count = np.random.default_rng(0), time.time(), FINISHED + QUEUED
    ids, users = np.arange(1, count + 1), [f"user{n}" for n in random.integers(USERS, size=count)]
    minutes = random.choice([10, 30, 60, 240, 720], count)
    ends, runtimes = (
        np.linspace(now - 50 * 86_400, now, FINISHED),
        np.ceil(60 * minutes * random.random(count)),
    )
    finished = list(zip(ids, users, ends, runtimes, minutes))
    queued = list(
        zip(
            ids[FINISHED:],
            users[FINISHED:],
            now - random.uniform(0, 86_400, QUEUED),
            minutes[FINISHED:],
        )
    )
    # The stand-ins forget, so each run finds every job in need of an update.
    with tempfile.TemporaryDirectory() as folder:
        one_run("first run", Path(folder), finished=finished, queued=queued)
        one_run("later run", Path(folder), finished=finished[-100:], queued=queued)


if __name__ == "__main__":
    main(steer)
