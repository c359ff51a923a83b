"""Parquet files and DataFrames."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import headers
from dcoral.logs.parsing.job_columns import parse_jobs
from dcoral.logs.parsing.raw_records import RawRecords
from dcoral.logs.parsing.repeats import one_per_job


def recognises(head: str) -> bool:
    return head.startswith("PAR1")


def read(paths: Sequence[Path], context: ReadContext) -> pd.DataFrame:
    parts = []
    for path in paths:
        try:
            frame = pd.read_parquet(path)
        except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            raise LogError(f"{path}: the Parquet file is truncated or damaged ({error})") from None
        parts.append(_records(frame, str(path), context))
    return one_per_job(parts, context)


def from_frame(frame: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    return one_per_job([_records(frame, "the DataFrame", context)], context)


def _records(frame: pd.DataFrame, name: str, context: ReadContext) -> pd.DataFrame:
    """Typed columns are spelt out as text, so that every table goes through the same checks."""
    frame = frame.reset_index(
        drop=not any(frame.index.names) or bool(set(frame.index.names) & set(frame))
    )
    found = headers.require(list(frame), name, context)
    table, units = pd.DataFrame({"line": np.arange(len(frame)) + 1, "path": name}), {}
    for ours, (at, units[ours]) in found.items():
        column = frame.iloc[:, at].infer_objects()
        if column.dtype.kind == "m":
            column, units[ours] = column.dt.total_seconds(), "seconds"
        if (
            column.dtype.kind == "f"
            and (column.dropna() % 1 == 0).all()
            and not (column.abs() > 2**62).any()
        ):
            column = column.astype("Int64")  # an id 7 in a column with gaps is not "7.0"
        table[ours] = column.astype("str").str.strip().replace("", np.nan)
    return parse_jobs(RawRecords(table, context), units, sacct=headers.is_sacct(list(frame)))
