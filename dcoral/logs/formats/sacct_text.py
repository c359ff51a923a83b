"""Slurm's `sacct` as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing.job_columns import parse_jobs
from dcoral.logs.parsing.raw_records import RawRecords
from dcoral.logs.parsing.sacct_lines import ADVICE, recognises, rows
from dcoral.logs.parsing.sections import sections

__all__ = ["read", "recognises"]

# Ten days or more do not fit sacct's usual width, which cuts off the seconds: 14-00:00:+
_CUT_DURATION = r"^((?:\d+-)?\d\d:\d\d)(?::\d?)?\+$"
_MINUTES_AND_SECONDS = r"^(\d+:\d\d)$"


def read(paths: Sequence[Path], context: ReadContext) -> Iterator[pd.DataFrame]:
    for path in paths:
        for _, raw in sections(rows(path, context), ADVICE):
            if "end" not in raw and "status" not in raw:
                raise LogError(
                    f"{path}: with no End or State, running jobs would look finished. {ADVICE}"
                )
            yield _jobs(raw)


def _jobs(raw: RawRecords) -> pd.DataFrame:
    raw.reject(~raw.text("job_id").str.fullmatch(r"\d+(?:[_+.].*)?").to_numpy(), "job_id")
    if raw.text("user").str.endswith("+").any():
        raw.context.note(
            "fixed-width output cut some user names short, so users may be merged; export with -P"
        )
    lost_seconds = raw.text("runtime").str.endswith("+")
    for name in raw.table.filter(["requested", "runtime"]):
        whole = raw.text(name).str.replace(_CUT_DURATION, r"\1:00", regex=True)
        raw.table[name] = whole.str.replace(_MINUTES_AND_SECONDS, r"0:\1", regex=True)
    jobs = parse_jobs(raw, sacct=True)
    # A limit is whole minutes, but a runtime's seconds have to come from its start and end.
    seconds = (jobs["end"] - jobs["start"] - jobs["runtime"]).clip(0, 59)
    jobs["runtime"] += np.nan_to_num(seconds.where(lost_seconds))
    return jobs
