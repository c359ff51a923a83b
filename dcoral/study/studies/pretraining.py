"""Rebuild the shipped network, and the networks that each leave one site out."""

from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from dcoral.history.network import SHIPPED, HistoryNetwork, held_out_path
from dcoral.logs.sources.download import fetch
from dcoral.logs.sources.known import TRAINING_LOGS, site_of
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.runner import one_thread


def pools() -> dict[Path, list[str]]:
    """Each stored network's training logs."""
    held_out = {
        held_out_path(left_out): [log for log in TRAINING_LOGS if site_of(log) != site_of(left_out)]
        for left_out in TRAINING_LOGS
    }
    return {SHIPPED: list(TRAINING_LOGS)} | held_out


def pretrain(folder: Path | None = None, n_jobs: int = -1) -> list[Path]:
    """Train each network on exact job names, and return the files written.

    They go to `folder`, or else over the package's own.
    """
    for name in TRAINING_LOGS:
        fetch(name)
    fits = (
        delayed(_fit)(names, folder / path.name if folder else path)
        for path, names in pools().items()
    )
    return list(tqdm(Parallel(n_jobs, return_as="generator")(fits), "pretraining", len(pools())))


def _fit(names: list[str], path: Path) -> Path:
    experiment = Experiment("paper")
    with one_thread():
        HistoryNetwork().fit({name: experiment.log(name) for name in names}).save(path)
    return path
