"""Logs by name: the public ones, the synthetic sites, or else a path."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.logs.context import LogError
from dcoral.logs.read import read_log
from dcoral.logs.sources import synthetic, writers
from dcoral.logs.sources.download import PUBLIC_LOGS, fetch

KNOWN_LOGS = (*PUBLIC_LOGS, *synthetic.SITES)
TUNING_LOGS = ("Curie", "CM5", "Ross", "LPC")  # the only ones on which a setting may be chosen


def check_log(name: str | Path) -> None:
    if not isinstance(name, str | Path) or not (name in KNOWN_LOGS or Path(name).expanduser().exists()):
        raise LogError(f"{str(name)!r} is neither a file, a folder, nor one of {', '.join(KNOWN_LOGS)}")


def load_log(name: str | Path, *, synthetic_jobs: int = 20_000, **options: Any) -> pd.DataFrame:
    """`read_log` for a public log such as "KTH", a synthetic site such as "synthetic-A", or a path."""
    check_log(name)
    if name in synthetic.SITES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"{name}.swf"
            writers.write_swf(synthetic.generate(str(name), synthetic_jobs), path)
            return read_log(path, **options)
    return read_log(fetch(str(name)) if name in PUBLIC_LOGS else name, **options)


def site_of(name: str) -> str:
    return PUBLIC_LOGS[name].site if name in PUBLIC_LOGS else name
