"""Slurm's `sacct` as text."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd

from dcoral.logs.context import LogError, ReadContext
from dcoral.logs.parsing import headers
from dcoral.logs.parsing.job_columns import parse_jobs
from dcoral.logs.parsing.raw_records import RawRecords, text_table
from dcoral.logs.parsing.repeats import one_per_job
from dcoral.logs.parsing.sacct_lines import ADVICE, JOB_ID, recognises, rows

__all__ = ["read", "recognises"]


def read(paths: Sequence[Path], context: ReadContext) -> pd.DataFrame:
    parts = []
    for path in paths:
        for header, section in groupby(
            rows(path, context), key=lambda row: row[0]
        ):  # exports may have been joined
            found = headers.require(header, str(path), context, ADVICE)
            if not found.keys() & {"end", "status"}:
                raise LogError(
                    f"{path}: with neither End nor State, running jobs would look finished. {ADVICE}"
                )
            positions = {name: at for name, (at, _) in found.items()}
            table = text_table((row[1:] for row in section if row[2]), positions, str(path))
            raw = RawRecords(table, context)
            raw.reject(~raw.text("job_id").str.fullmatch(JOB_ID).to_numpy(), "job_id")
            if raw.text("user").str.endswith("+").any():
                context.note(
                    "fixed-width output cut some user names short, so users may be merged; export with -P"
                )
            units = {name: unit for name, (_, unit) in found.items()}
            for name in "requested", "runtime":
                if not units.get(name) and raw.text(name).str.contains(":", regex=False).any():
                    units[name] = "minutes"  # in sacct, 10:30 is minutes and seconds
            parts.append(parse_jobs(raw, units, comma_decimals=True, sacct=True))
    return one_per_job(parts, context)
