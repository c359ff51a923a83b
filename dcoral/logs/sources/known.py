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
# The only logs on which a setting may be chosen.
TUNING_LOGS = ("Curie", "CM5", "Ross", "LPC", "Intrepid", "Graham")
_GRAHAM_COLUMNS = (
    "job_id=job_unique_id,user=account_id,memory=req_mem_total:mb,queue=partition_id_x,"
    "requested=time_limit_sec"
)


def load_log(name: str | Path, *, synthetic_jobs: int = 20_000, **options: Any) -> pd.DataFrame:
    """Read a log by its name, downloading it once if it is public.

    Parameters
    ----------
    name : str or Path
        A public log: "CTC", "KTH", "SDSC", "SDSC-SP2", "Curie", "CM5", "Ross", "LPC", "Leuven",
        "Intrepid", "Graham", "Theta" or "Mason". Or an invented site: "synthetic-A",
        "synthetic-B" or "synthetic-C". Or else a file or folder.
    synthetic_jobs : int
        How many jobs an invented site has.
    **options
        As for `read_log`.

    Returns
    -------
    DataFrame
        The job table, as from `read_log`.
    """
    if name not in KNOWN_LOGS and not Path(str(name)).expanduser().exists():
        raise LogError(
            f"{str(name)!r} is neither a file, a folder, nor one of {', '.join(KNOWN_LOGS)}"
        )
    if name in synthetic.SITES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"{name}.swf"
            writers.write_swf(synthetic.generate(str(name), synthetic_jobs), path)
            return read_log(path, **options)
    if name == "Graham":
        options["columns"] = column_names(_GRAHAM_COLUMNS) | column_names(
            options.get("columns") or {}
        )
        options["timezone"] = options.get("timezone") or "America/Toronto"
    return read_log(fetch(str(name)) if name in PUBLIC_LOGS else name, **options)


def site_of(name: str) -> str:
    return PUBLIC_LOGS[name].site if name in PUBLIC_LOGS else name
