"""Write a synthetic site as SWF, so that it is read as a real log is."""

from pathlib import Path

import pandas as pd

from dcoral.common.files import write_text
from dcoral.logs.formats.swf import FIELDS


def write_swf(jobs: pd.DataFrame, path: str | Path) -> None:
    origin = int(jobs["submit"].min())
    fields = jobs.assign(
        submit=jobs["submit"] - origin,
        wait=jobs["start"] - jobs["submit"],
        used_procs=jobs.get("allocated", jobs["procs"]),
        status=jobs["status"].map({"completed": 1, "cancelled": 5}).fillna(0),
    ).reindex(columns=FIELDS, fill_value=-1)
    header = (
        f"; Version: 2.2\n; Computer: synthetic\n; UnixStartTime: {origin}\n"
        f"; TimeZoneString: {jobs.attrs['timezone']}\n"
        f"; MaxProcs: {jobs.attrs['machine_procs']}\n"
    )
    write_text(path, header + fields.astype(int).to_csv(sep=" ", header=False, index=False))
