"""The cluster's finished jobs: those stored, and those that sacct has recorded since."""

import time
import warnings
from pathlib import Path

import pandas as pd

from dcoral.common.files import atomic
from dcoral.common.units import DAY, MINUTE
from dcoral.logs import LogError, LogWarning, read_log
from dcoral.site.steer import slurm
from dcoral.site.steer.state import FORMAT, check_format, expendable

KEPT, MOST_JOBS = 60 * DAY, 250_000
OVERLAP = 10 * MINUTE  # records do not reach the database quite in order, or whole at once
_FIELDS = (
    "JobID,JobIDRaw,User,Partition,Submit,Eligible,Start,End,ElapsedRaw,Timelimit,ReqCPUS,State"
)
_SACCT = f"sacct --local -a -X -P --noconvert --state=BF,CA,CD,DL,F,NF,OOM,PR,TO -o {_FIELDS}"  # the jobs that ended
_COLUMNS = dict.fromkeys(["job_id", "user", "queue", "status"], "str")
_COLUMNS |= dict.fromkeys(
    ["submit", "eligible", "start", "end", "requested", "runtime", "procs"], "float64"
)


def history(folder: Path, now: float) -> pd.DataFrame:
    """A job table of the last `KEPT` seconds. If the database fails, the stored jobs alone, with a warning."""
    path = folder / "history.parquet"
    jobs, complete_to = _tidy(pd.DataFrame()), 0.0
    with expendable(path):
        stored = pd.read_parquet(path)
        check_format(path, stored.attrs["format"])
        jobs, complete_to = _tidy(stored[list(_COLUMNS)]), float(stored.attrs["complete_to"])
    since = max(min(complete_to, now) - OVERLAP, now - KEPT)
    try:
        new = _ended_since(since, folder / ".sacct")
        # The database can lag by hours after an outage, so its newest record marks the place, and not the clock.
        complete_to = max(complete_to, now - DAY, *new["end"].nlargest(1))
        jobs = pd.concat([jobs, new]).drop_duplicates(["job_id", "submit"], keep="last")
    except (slurm.SlurmError, LogError) as error:
        warnings.warn(
            f"{error}; going on with the {len(jobs):,} finished jobs already stored", stacklevel=2
        )
        if isinstance(
            error, slurm.NoAnswer
        ):  # the period may be too long for this database: ask for half next time
            complete_to = max(complete_to, min((since + now) / 2, now - DAY))
    jobs = (
        jobs[jobs["end"] >= now - KEPT]
        .sort_values("end", kind="stable")
        .tail(MOST_JOBS)
        .reset_index(drop=True)
    )
    jobs.attrs = {"format": FORMAT, "complete_to": complete_to}
    with atomic(path) as scratch:
        jobs.to_parquet(scratch)
    return jobs


def _ended_since(since: float, scratch: Path) -> pd.DataFrame:
    period = "-S", time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since)), "-E", "now"
    try:
        with open(scratch, "w") as file:
            slurm.ask(*_SACCT.split(), *period, out=file)
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore", LogWarning
            )  # they speak of a study's accuracy; broken lines follow
            jobs = read_log(scratch)
        if jobs.attrs["broken"]:
            warnings.warn(
                f"sacct gave broken records, such as {jobs.attrs['broken'][0]}", stacklevel=2
            )
        return _tidy(jobs)
    except LogError as error:
        if "no usable job" not in str(error):
            raise
        return _tidy(pd.DataFrame())
    finally:
        scratch.unlink(missing_ok=True)


def _tidy(jobs: pd.DataFrame) -> pd.DataFrame:
    return jobs.reindex(columns=list(_COLUMNS)).astype(_COLUMNS)
