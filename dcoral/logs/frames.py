"""Parquet files and DataFrames, and what they share with CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dcoral.logs import columns, slurm
from dcoral.logs.fields import Fields
from dcoral.logs.reading import LogError, Reading

ADVICE = "Name the columns, as in --columns user=login,requested=limit:minutes"


def recognises(head: str) -> bool:
    return head.startswith("PAR1")


def read(paths: Sequence[Path], reading: Reading) -> pd.DataFrame:
    parts = []
    for path in paths:
        try:
            frame = pd.read_parquet(path)
        except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            raise LogError(f"{path}: the Parquet file is truncated or damaged ({error})") from None
        parts.append(_records(frame, str(path), reading))
    return join(parts, reading)


def from_frame(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    return join([_records(frame, "the DataFrame", reading)], reading)


def _records(frame: pd.DataFrame, name: str, reading: Reading) -> pd.DataFrame:
    """Typed columns are spelt out as text, so that every table goes through the same checks."""
    frame = frame.reset_index(drop=not any(frame.index.names) or bool(set(frame.index.names) & set(frame)))
    found = columns.check(list(frame), name, reading, ADVICE)
    table, units = pd.DataFrame({"line": np.arange(len(frame)) + 1, "path": name}), {}
    for ours, (at, units[ours]) in found.items():
        column = frame.iloc[:, at].infer_objects()
        if column.dtype.kind == "m":
            column, units[ours] = column.dt.total_seconds(), "seconds"
        if column.dtype.kind == "f" and (column.dropna() % 1 == 0).all() and not (column.abs() > 2**62).any():
            column = column.astype("Int64")  # an id 7 in a column with gaps is not "7.0"
        table[ours] = column.astype("str").str.strip().replace("", np.nan)
    return convert(table, list(frame), units, reading)


def convert(
    table: pd.DataFrame,
    header: Sequence[object],
    units: dict[str, str | None],
    reading: Reading,
    comma_decimals: bool = False,
) -> pd.DataFrame:
    names = {columns.plain(name) for name in header}
    from_sacct = {"jobid", "submit"} <= names and bool(names & {"timelimit", "timelimitraw"})
    if from_sacct:
        table = slurm.without_steps(table, reading)
    return columns.convert(Fields(table, reading), units, comma_decimals).assign(from_sacct=from_sacct)


def join(parts: list[pd.DataFrame], reading: Reading) -> pd.DataFrame:
    jobs = pd.concat(parts, ignore_index=True)
    if jobs.pop("from_sacct").all():
        return slurm.one_record_each(jobs, reading)
    # Array tasks may look alike within one file, so only what another file repeats exactly is the same job.
    hashes = [pd.util.hash_pandas_object(part, index=False) for part in parts]
    repeated = pd.concat([pd.DataFrame({"row": h, "copy": h.groupby(h).cumcount()}) for h in hashes]).duplicated()
    repeated = repeated.to_numpy()
    reading.drop("earlier record of the same job", repeated.sum())
    return jobs[~repeated].drop(columns="raw_id").replace({"status": {"requeued": "failed"}})
