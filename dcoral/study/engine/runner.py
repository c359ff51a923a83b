"""Run tasks in parallel, saving each as it ends, and never the same one twice."""

import platform
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from dcoral import __version__
from dcoral.common.files import IN_CHECKOUT, PROJECT
from dcoral.study.engine.keys import SOURCE_AT_IMPORT, describe, key_of, source_hash
from dcoral.study.engine.records import LABELS, read_records, write_records

MOST_SENT = 200  # the fits that a Dask scheduler holds at once, each with its data
Result = tuple[str, list[dict[str, Any]]]  # a task's key, and its records


class Task(NamedTuple):
    """One fit. `function(**arguments)` returns a record for each target that it scores."""

    labels: dict[str, Any]  # study, dataset, source, method, variant, seed
    function: Callable[..., list[dict[str, Any]]]
    arguments: dict[str, Any]


def run_tasks(
    tasks: Iterable[Task], folder: Path, n_jobs: int = 1, scheduler: str | None = None
) -> pd.DataFrame:
    """Return a row per run. Records found in `folder` are reused, so a killed call resumes."""
    tasks = list(tasks)
    if not tasks:
        return pd.DataFrame(columns=LABELS)
    code = [SOURCE_AT_IMPORT, source_hash(), _versions()]
    keys = [key_of([task.function, task.arguments, code]) for task in tasks]
    records = {}
    for key in keys:
        with suppress(ValueError):  # missing or damaged: run it
            records[key] = read_records(folder / f"{key}.json.gz")
    waiting = {key: task for key, task in zip(keys, tasks) if key not in records}
    if waiting:
        study = tasks[0].labels["study"]
        commit = current_commit()
        if records:
            print(f"{study}: reusing {len(records)} fits; {len(waiting)} to go", file=sys.stderr)
        if scheduler:
            results = _on_dask(waiting, scheduler)
        else:
            parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
            results = parallel(map(delayed(_work), waiting, waiting.values()))
        for key, done in tqdm(results, study, len(waiting), leave=False, mininterval=1):
            records[key] = [run | {"commit": commit} for run in done]
            write_records(folder / f"{key}.json.gz", records[key])
    runs = pd.DataFrame(
        task.labels | run | {"settings": describe(task.arguments), "key": key}
        for task, key in zip(tasks, keys)
        for run in records[key]
    )
    return runs[[*LABELS, *runs.columns.drop(LABELS)]]


def _on_dask(tasks: dict[str, Task], scheduler: str) -> Iterator[Result]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ValueError('a Dask scheduler needs the "dask" extra: pip install ".[dask]"') from None
    with Client(scheduler, timeout=10) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # each fit carries its own data
        fits = (client.submit(partial(_work, *task), pure=False) for task in tasks.items())
        sent = as_completed(islice(fits, MOST_SENT))
        for fit in sent:
            yield fit.result()
            sent.update(islice(fits, 1))


def _work(key: str, task: Task) -> Result:
    began = time.process_time()
    with one_thread():
        runs = task.function(**task.arguments)
    seconds = round((time.process_time() - began) / len(runs), 2)
    origin = {"seconds": seconds, "versions": _versions(), "hardware": _hardware()}
    return key, [run | origin for run in runs]


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums depend on the number of threads, and a record must not depend on that."""
    import torch
    import xgboost

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), xgboost.config_context(nthread=1):
            yield
    finally:
        torch.set_num_threads(before)


@cache
def _versions() -> dict[str, str]:
    import xgboost

    found = {name: metadata.version(name) for name in ("numpy", "pandas", "scikit-learn", "torch")}
    return found | {
        "xgboost": xgboost.__version__,
        "python": platform.python_version(),
        "dcoral": __version__,
    }


@cache
def _hardware() -> str:
    """Return the processor's name. Another one's rounding moves a network as a new seed does."""
    import torch
    from llvmlite.binding import get_host_cpu_name

    gpus = [torch.cuda.get_device_name()] if torch.cuda.is_available() else []
    instructions = torch.backends.cpu.get_cpu_capability()
    return " ".join([platform.machine(), get_host_cpu_name(), instructions, *gpus])


def current_commit() -> str:
    """Return the checkout's commit, with "-dirty" if anything but its records has changed."""
    git = partial(subprocess.check_output, cwd=PROJECT, text=True, stderr=subprocess.DEVNULL)
    if IN_CHECKOUT:
        with suppress(OSError, subprocess.CalledProcessError):
            changes = git(["git", "status", "--porcelain", ":!data/results"])
            return git(["git", "describe", "--always"]).strip() + ("-dirty" if changes else "")
    return "unknown"
