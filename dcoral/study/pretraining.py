"""Rebuild the shipped network, and the networks that each leave one site out."""

from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from dcoral.history.network import SHIPPED, HistoryNetwork, held_out_path
from dcoral.logs.sources.download import PUBLIC_LOGS, fetch
from dcoral.logs.sources.known import site_of
from dcoral.study.engine.experiment import Experiment
from dcoral.study.engine.runner import one_thread


def pretrain(folder: Path | None = None, n_jobs: int = -1) -> list[Path]:
    """Write them to `folder`, or over the package's own."""
    for name in PUBLIC_LOGS:
        fetch(name)
    pools = {
        held_out_path(left): [name for name in PUBLIC_LOGS if site_of(name) != site_of(left)] for left in PUBLIC_LOGS
    }
    pools[SHIPPED] = list(PUBLIC_LOGS)
    fits = (delayed(_fit)(names, folder / path.name if folder else path) for path, names in pools.items())
    return list(tqdm(Parallel(n_jobs, return_as="generator")(fits), "pretraining", len(pools)))


def _fit(names: list[str], path: Path) -> Path:
    logs = Experiment("paper")
    with one_thread():
        HistoryNetwork().fit({name: logs.log(name) for name in names}).save(path)
    return path
