"""Slurm's `sacct` as text."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd

from dcoral.logs import columns, slurm
from dcoral.logs.fields import Fields
from dcoral.logs.reading import LogError, Reading
from dcoral.logs.sacct_rows import JOB_ID, recognises, rows

__all__ = ["read", "recognises"]


def read(paths: Sequence[Path], reading: Reading) -> pd.DataFrame:
    parts = []
    for path in paths:
        for header, section in groupby(rows(path, reading), key=lambda row: row[0]):  # exports may have been joined
            found = columns.check(header, str(path), reading, slurm.ADVICE)
            if not found.keys() & {"end", "status"}:
                raise LogError(f"{path}: with neither End nor State, running jobs would look finished. {slurm.ADVICE}")
            positions = {name: at for name, (at, _) in found.items()}
            table = columns.text_table((row[1:] for row in section if row[2]), positions, str(path))
            fields = Fields(slurm.without_steps(table, reading), reading)
            fields.reject(~fields.text("job_id").str.fullmatch(JOB_ID).to_numpy(), "job_id")
            if fields.text("user").str.endswith("+").any():
                reading.note("fixed-width output cut some user names short, so users may be merged; export with -P")
            units = {name: unit for name, (_, unit) in found.items()}
            for name in "requested", "runtime":
                if not units.get(name) and fields.text(name).str.contains(":", regex=False).any():
                    units[name] = "minutes"  # in sacct, 10:30 is minutes and seconds
            parts.append(columns.convert(fields, units, comma_decimals=True))
    return slurm.one_record_each(pd.concat(parts, ignore_index=True), reading)
