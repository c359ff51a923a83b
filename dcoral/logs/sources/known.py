"""Logs by name: the public ones, the synthetic sites, or else a path."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.logs.context import LogError
from dcoral.logs.parsing.headers import column_names
from dcoral.logs.read import read_log
from dcoral.logs.sources import synthetic, writers
from dcoral.logs.sources.download import PUBLIC_LOGS, fetch

KNOWN_LOGS = (*PUBLIC_LOGS, *synthetic.SITES)
TEST_ONLY_LOGS = ("Theta", "Mason")  # these never train a network or choose a setting
TRAINING_LOGS = tuple(name for name in PUBLIC_LOGS if name not in TEST_ONLY_LOGS)
TUNING_LOGS = (
    "Curie",
    "CM5",
    "Ross",
    "LPC",
    "Intrepid",
    "Graham",
)  # the only ones on which a setting may be chosen
_GRAHAM = "job_id=job_unique_id,user=account_id,memory=req_mem_total,queue=partition_id_x,requested=time_limit_sec"


def check_log(name: str | Path) -> None:
    if not isinstance(name, str | Path) or not (
        name in KNOWN_LOGS or Path(name).expanduser().exists()
    ):
        raise LogError(
            f"{str(name)!r} is neither a file, a folder, nor one of {', '.join(KNOWN_LOGS)}"
        )


def load_log(name: str | Path, *, synthetic_jobs: int = 20_000, **options: Any) -> pd.DataFrame:
    """`read_log` for a public log such as "KTH", a synthetic site such as "synthetic-A", or a path."""
    check_log(name)
    if name in synthetic.SITES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"{name}.swf"
            writers.write_swf(synthetic.generate(str(name), synthetic_jobs), path)
            return read_log(path, **options)
    if name == "Graham":
        options["columns"] = column_names(_GRAHAM) | column_names(options.get("columns") or {})
        options["timezone"] = options.get("timezone") or "America/Toronto"
    return read_log(fetch(str(name)) if name in PUBLIC_LOGS else name, **options)


def site_of(name: str) -> str:
    return PUBLIC_LOGS[name].site if name in PUBLIC_LOGS else name
