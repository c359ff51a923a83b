"""Run tasks in parallel, saving each as it ends, and never the same one twice."""

import hashlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from dcoral import __version__
from dcoral.common.files import IN_CHECKOUT, PACKAGE
from dcoral.study.engine.keys import describe
from dcoral.study.engine.records import LABELS, read_records, write_records


class Task(NamedTuple):
    """One fit. `function(**arguments)` returns a record for each target that it scores."""

    labels: dict[str, Any]  # study, dataset, source, method, variant, seed
    function: Callable[..., list[dict[str, Any]]]
    arguments: dict[str, Any]


def run_tasks(tasks: Iterable[Task], folder: Path, n_jobs: int = 1, scheduler: str | None = None) -> pd.DataFrame:
    """One row per run. Records found in `folder` are reused, so a killed call resumes."""
    tasks = list(tasks)
    if not tasks:
        return pd.DataFrame(columns=LABELS)
    keys, settings = zip(*map(_identify, tasks))
    records = {}
    for key in keys:
        with suppress(ValueError):  # missing or damaged: run it
            records[key] = read_records(folder / f"{key}.json.gz")
    waiting = {key: task for key, task in zip(keys, tasks) if key not in records}
    if waiting:
        provenance = {"versions": _versions(), "commit": _commit()}
        with _backend(scheduler):
            parallel = Parallel(-1 if scheduler else n_jobs, return_as="generator_unordered", batch_size=1)
            results = parallel(delayed(_work)(key, task.function, task.arguments) for key, task in waiting.items())
            for key, runs in tqdm(results, tasks[0].labels["study"], len(waiting), leave=False, mininterval=1):
                records[key] = [run | provenance for run in runs]
                write_records(folder / f"{key}.json.gz", records[key])
    runs = pd.DataFrame(
        task.labels | run | {"settings": setting, "key": key}
        for task, setting, key in zip(tasks, settings, keys)
        for run in records[key]
    )
    return runs.reindex(columns=LABELS + [name for name in runs if name not in LABELS])


def _work(key: str, function: Callable[..., Any], arguments: dict[str, Any]) -> tuple[str, list[dict[str, Any]]]:
    began = time.process_time()
    with one_thread():
        runs = function(**arguments)
    return key, [run | {"seconds": round((time.process_time() - began) / len(runs), 2)} for run in runs]


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums depend on the number of threads, and a record must not depend on where it ran."""
    import torch
    import xgboost

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), xgboost.config_context(nthread=1):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('a Dask scheduler needs the "dask" extra: pip install ".[dask]"') from None
    with Client(scheduler, timeout=10), parallel_config(backend="dask", wait_for_workers_timeout=3600):
        yield


def _identify(task: Task) -> tuple[str, dict[str, Any]]:
    """A task's key, and its settings."""
    code: dict[str, str] = {}
    function, settings = describe([task.function, task.arguments], code)
    text = json.dumps([function, settings, sorted(code), _versions()], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20], settings


@cache
def _versions() -> dict[str, str]:
    import xgboost

    found = {name: metadata.version(name) for name in ("numpy", "pandas", "scikit-learn", "torch")}
    return found | {"xgboost": xgboost.__version__, "python": sys.version.split()[0], "dcoral": __version__}


def _commit() -> str:
    with suppress(OSError):
        command = ["git", "describe", "--always", "--dirty"]
        if IN_CHECKOUT and (name := subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True).stdout):
            return name.strip()
    return "unknown"
