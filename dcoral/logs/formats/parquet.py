"""Parquet files and DataFrames."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dcoral.logs.context import KEPT, LogError, ReadContext
from dcoral.logs.parsing import headers
from dcoral.logs.parsing.job_columns import parse_jobs
from dcoral.logs.parsing.raw_records import RawRecords

_TIMES_OF_DAY = "has durations as times of day, as fastparquet stores them; save them as seconds"


def recognises(head: str) -> bool:
    return head.startswith("PAR1")


def read(paths: Sequence[Path], context: ReadContext) -> Iterator[pd.DataFrame]:
    for path in paths:
        try:
            frame = pd.read_parquet(path)
        except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            cause = _TIMES_OF_DAY if "hour must" in str(error) else "is truncated or damaged"
            raise LogError(f"{path}: the Parquet file {cause} ({error})") from None
        yield from_frame(frame, str(path), context)


def from_frame(frame: pd.DataFrame, name: str, context: ReadContext) -> pd.DataFrame:
    """The frame's records. Its columns are spelt out as text, to be checked as any table's are."""
    index_adds_columns = any(frame.index.names) and set(frame).isdisjoint(frame.index.names)
    frame = frame.reset_index(drop=not index_adds_columns)
    header = list(map(str, frame))
    positions, units = headers.require(header, name, context)
    table = pd.DataFrame({"line": frame.index + 1, "path": name})
    for ours, at in positions.items():
        column = frame.iloc[:, at].infer_objects()
        if ours.startswith(KEPT):
            table[ours] = column
            continue
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
            units[ours] = "seconds"
        if column.dtype.kind == "f":
            with np.errstate(invalid="ignore"):  # an infinity is not whole
                column = column.convert_dtypes()  # an id 7 in a column with gaps is not "7.0"
        table[ours] = column.astype("str").str.strip().replace("", np.nan)
    return parse_jobs(RawRecords(table, context, units), headers.is_sacct(header))
