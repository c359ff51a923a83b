"""Speed and memory, each beside its peer in the same run. Name groups to run only those."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import main, process, race, say, within

import dcoral
from dcoral.logs.sources import synthetic, writers
from dcoral.logs.sources.download import fetch

sys.path.insert(0, str(Path(__file__).parents[1]))
import plain

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
SDSC = fetch("SDSC")


def read_csv():
    return pd.read_csv(SDSC, sep=r"\s+", comment=";", header=None)


def reading():
    from pbsparse import get_pbs_records

    say("read SDSC / read_csv", race(lambda: dcoral.read_log(SDSC), read_csv), at_most=1.5)
    ends, days = FOLDER / "ends", sorted(fetch("Leuven").iterdir())
    lines = [
        line for day in days for line in day.read_text().splitlines(True) if line[19:22] == ";E;"
    ]
    ends.write_text("".join(lines))
    times = race(
        lambda: dcoral.read_log(ends), lambda: list(get_pbs_records(str(ends), process=True))
    )
    say("read Leuven's end records / pbsparse", times, at_least=1.5)


def features():
    jobs = dcoral.load_log("CTC")
    dcoral.paper_features(jobs)
    say(
        "features of CTC / plain loop",
        race(lambda: dcoral.paper_features(jobs), lambda: plain.paper_features(jobs), 1),
        at_least=20,
    )


def loss():
    import torch
    from skada.deep.losses import deepcoral_loss

    for width in 16, 64, 128, 255, 256, 512, 1024, 4096:
        batches = [torch.randn(128, width, requires_grad=True) for _ in range(2)]
        steps = [
            lambda f=f, h=batches: torch.autograd.grad(f(*h), h)
            for f in (dcoral.coral_loss, deepcoral_loss)
        ]
        target = {"at_least": 4} if width == 1024 else {"at_most": 1.1}
        say(
            f"coral_loss, {width} columns / skada",
            race(*steps, rounds=7, calls=max(1, 4096 // width)),
            **target,
        )


def training():
    import torch
    from skada.deep import DeepCoral

    steps, rng = 100, np.random.default_rng(0)
    X, y = (
        rng.normal(size=(2 * 128 * steps, 26)).astype(np.float32),
        rng.integers(0, 6, 2 * 128 * steps),
    )
    domain, half = np.repeat([1, -1], len(X) // 2), len(X) // 2

    def ours():
        return dcoral.DCORAL(steps=steps, device="cpu").fit(X[:half], y[:half], X_target=X[half:])

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.backbone, self.head = ours().network_

        def forward(self, x, sample_weight=None):
            return self.head(self.backbone(x))

    settings = {
        "batch_size": 128,
        "max_epochs": 1,
        "train_split": None,
        "optimizer": torch.optim.Adam,
        "verbose": 0,
    }
    peer = DeepCoral(Network(), "backbone", reg=1, **settings)
    times = race(ours, lambda: peer.fit(X, np.where(domain > 0, y, -1), sample_domain=domain), 3)
    assert len(peer.history[-1, "batches"]) == steps
    say("DCORAL step / skada's DeepCORAL", np.divide(times, steps), at_most=1)


def commands():
    predict = "-m", "dcoral", "predict", SDSC, "-o", FOLDER / "out.csv"
    say(
        "dcoral predict on SDSC / read_csv",
        race(lambda: process(*predict), read_csv, 3),
        at_most=30,
    )
    writers.write_swf(synthetic.generate("synthetic-A", 250_000), FOLDER / "log")
    seconds, memory, _ = process(
        "-m", "dcoral", "report", FOLDER / "log", "-o", FOLDER / "out.html"
    )
    within("dcoral report on 250,000 jobs", seconds, 180, "s")
    within("dcoral report on 250,000 jobs", memory, 1.5, "GB")


def replay():
    jobs = dcoral.load_log("SDSC")
    dcoral.replay(jobs)
    requests = jobs["requested"].tolist()
    say(
        "replay of SDSC / plain Python",
        race(lambda: dcoral.replay(jobs), lambda: plain.easy(jobs, 1152, requests), 1),
        at_least=10,
    )


STAGES = """
import sys, time, dcoral
warm = dcoral.load_log("synthetic-A", synthetic_jobs=500)
dcoral.predict(warm), dcoral.replay(warm)
def timed(work, *arguments):
    began = time.perf_counter()
    result = work(*arguments)
    print(time.perf_counter() - began)
    return result
jobs = timed(dcoral.read_log, sys.argv[1])
for work in dcoral.paper_features, dcoral.predict, dcoral.replay:
    timed(work, jobs)
"""


def scale():
    """The large log is the small one ten times over, so that the machine is as busy in both."""
    small = synthetic.generate("synthetic-A", 250_000)
    period = small["end"].max() - small["submit"].min()
    times = ["submit", "start", "end"]
    small[times] = (
        small[times] - small["submit"].min()
    ) // 10  # ten such decades would end too late to be read
    small[["requested", "runtime"]] = np.ceil(small[["requested", "runtime"]] / 10)
    large = pd.concat([small.assign(**small[times] + copy * (period // 10)) for copy in range(10)])
    large = large.assign(job_id=np.arange(len(large)) + 1)
    for users in "many users", "one user":
        for name, jobs in ("large", large), ("small", small):
            writers.write_swf(jobs.assign(user=1) if users == "one user" else jobs, FOLDER / name)
        runs = [process("-c", STAGES, FOLDER / name) for name in ["large", "small"] * 2]
        best = np.array([output.split() for _, _, output in runs], float).reshape(2, 2, -1).min(0)
        for stage, seconds in zip(["read", "features", "predict", "replay"], best.T):
            say(f"2.5 million / 250,000, {users}: {stage}", seconds, at_most=14)
        within(f"2.5 million jobs, {users}", max(memory for _, memory, _ in runs), 3, "GB")


if __name__ == "__main__":
    main(reading, features, loss, training, commands, replay, scale)
