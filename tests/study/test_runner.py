import os
import signal
import socket
import subprocess
import sys
import time

import pandas as pd
import pytest

import dcoral
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.grid import grid
from dcoral.study.engine.records import load_results
from dcoral.study.studies import paper


def stamps(experiment):
    return {path.name: path.stat().st_mtime_ns for path in experiment.out.glob("runs/[!.]*")}


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def test_one_fit_per_source_unless_the_model_adapts(tmp_path):
    experiment = Experiment("smoke", tmp_path)
    runs = paper.table1(experiment, ["CNN", "DCORAL"])
    keys = runs.groupby("method")["key"]
    assert keys.size()[["CNN", "DCORAL"]].tolist() == [6, 6]
    assert keys.nunique()[["CNN", "DCORAL"]].tolist() == [3, 6]


def test_records_are_reused_unless_stale_or_damaged(tmp_path):
    experiment = Experiment("smoke", tmp_path, "synthetic-A", "synthetic-B")
    domains = experiment.domains()

    def run(model, domains=domains):
        return experiment.run(grid(experiment, "test", {"model": model}, domains, rules=False))

    first, written = run(dcoral.FF(steps=3)), stamps(experiment)
    pd.testing.assert_frame_equal(run(dcoral.FF(steps=3)), first)
    assert stamps(experiment) == written
    next(tmp_path.glob("runs/*")).write_bytes(b"damaged")
    assert run(dcoral.FF(steps=3))["confusion"].equals(first["confusion"])

    own = dcoral.FF(steps=3, alignment=lambda hs, ht: hs.sum() * 0)
    other_features = experiment.domains(lambda jobs: dcoral.paper_features(jobs) + 1)
    others = run(dcoral.FF(steps=4)), run(dcoral.FF(steps=3), other_features), run(own)
    assert len({runs["key"][0] for runs in (first, *others)}) == 4


def test_target_labels_do_not_reach_a_model(tmp_path):
    experiment = Experiment("smoke", tmp_path, "synthetic-A", "synthetic-B")
    claimed = []
    for shift in 0, 1:
        domains = experiment.domains()
        domains["synthetic-B"].facts["y"] = (domains["synthetic-B"].y + shift) % 6
        runs = experiment.run(
            grid(experiment, "test", {"DCORAL": dcoral.DCORAL(steps=30)}, domains, rules=False)
        )
        claimed.append(
            [[sum(block[guess::6]) for guess in range(6)] for block in runs["confusion"][0]]
        )
    assert claimed[0] == claimed[1] and len(stamps(experiment)) == 2


def test_a_killed_run_resumes_and_two_at_once_agree(tmp_path):
    command = [sys.executable, "-m", "dcoral", "study", "table1", "--profile", "smoke", "--out"]
    experiment = Experiment("smoke", tmp_path / "shared")
    with subprocess.Popen([*command, experiment.out]) as victim:
        wait_for(lambda: len(stamps(experiment)) >= 4)
        victim.kill()
    survivors = stamps(experiment)
    both = [subprocess.Popen([*command, experiment.out]) for _ in range(2)]
    assert [run.wait() for run in both] == [0, 0]
    assert survivors.items() < stamps(experiment).items()
    alone = paper.table1(Experiment("smoke", tmp_path / "alone"))
    assert load_results("table1", experiment.out / "results")["confusion"].equals(
        alone["confusion"]
    )


def test_dask_feeds_a_late_worker_survives_a_killed_one_and_gives_the_same_records(tmp_path):
    from distributed import Client

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [
        subprocess.Popen([*dask, "distributed.cli.dask_scheduler", *local, "--port", str(port)])
    ]
    worker = [
        *dask,
        "distributed.cli.dask_worker",
        address,
        *local,
        "--nthreads",
        "1",
        "--no-nanny",
    ]
    processes.append(victim := subprocess.Popen(worker))
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
            experiment, (first,) = Experiment("smoke", tmp_path / "dask"), client.nthreads()
            # It keeps its one fit, and all others must go to a worker yet to come.
            victim.send_signal(signal.SIGSTOP)
            study = ["dcoral", "study", "table1", "--profile", "smoke", "--out", experiment.out]
            study += ["--scheduler", address]
            processes.append(run := subprocess.Popen([*dask, *study]))
            wait_for(lambda: client.processing()[first])
            processes.append(
                subprocess.Popen(worker, env=os.environ | {"ATEN_CPU_CAPABILITY": "default"})
            )
            wait_for(lambda: len(stamps(experiment)) >= 10)
            victim.kill()
            assert run.wait(300) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    ours = load_results("table1", experiment.out / "results")
    alone = paper.table1(Experiment("smoke", tmp_path / "alone"))
    assert ours["key"].equals(alone["key"])
    assert ours["hardware"].str.contains("DEFAULT").all()  # the worker's, not ours
    without_torch = ours["classification_loss"].isna()
    assert ours["confusion"][without_torch].equals(alone["confusion"][without_torch])
    pd.testing.assert_series_equal(
        ours["classification_loss"], alone["classification_loss"], rtol=0.02
    )
