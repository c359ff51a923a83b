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

KEPT = 60 * DAY
MOST_JOBS = 250_000
OVERLAP = 10 * MINUTE  # records do not reach the database quite in order, or whole at once
_FIELDS = (
    "JobID,JobIDRaw,User,Partition,Submit,Eligible,Start,End,ElapsedRaw,Timelimit,ReqCPUS,State"
)
_ENDED = "BF,CA,CD,DL,F,NF,OOM,PR,TO"
_SACCT = f"sacct --local -a -X -P --noconvert --state={_ENDED} -o {_FIELDS}"
_COLUMNS = dict.fromkeys(["job_id", "user", "queue", "status"], "str")
_COLUMNS |= dict.fromkeys(
    ["submit", "eligible", "start", "end", "requested", "runtime", "procs"], "float64"
)


def history(folder: Path, now: float) -> pd.DataFrame:
    """A job table of the last `KEPT` seconds, which is also stored for the next run.

    sacct is asked only for what is newer than the stored jobs. If it fails, those are returned
    alone, with a warning; if it times out, the next run asks for half the period.
    """
    path = folder / "history.parquet"
    jobs = _tidy(pd.DataFrame())
    complete_to = 0.0
    future = now + MINUTE  # the controller's clock may be a little ahead of ours
    with expendable(path):
        stored = pd.read_parquet(path)
        check_format(path, stored.attrs["format"])
        jobs = _tidy(stored[list(_COLUMNS)])
        if stored.attrs["complete_to"] < future:  # else all is fetched again
            complete_to = stored.attrs["complete_to"]
    since = max(complete_to - OVERLAP, now - KEPT)
    try:
        new = _ended_since(since, folder / ".sacct")
    except (slurm.SlurmError, LogError) as error:
        warnings.warn(
            f"{error}; going on with the {len(jobs):,} finished jobs already stored", stacklevel=2
        )
        if isinstance(error, slurm.NoAnswer):
            complete_to = max(complete_to, min((since + now) / 2, now - DAY))
    else:
        # The database can lag by hours after an outage, so its newest record marks the place, and
        # not the clock. A record from the future marks nothing.
        newest = new["end"][new["end"] < future].nlargest(1)
        complete_to = max(complete_to, now - DAY, *newest)
        jobs = pd.concat([jobs, new]).drop_duplicates(["job_id", "submit"], keep="last")
    jobs = jobs[jobs["end"].between(now - KEPT, future)]
    jobs = jobs.sort_values("end", kind="stable").tail(MOST_JOBS).reset_index(drop=True)
    jobs.attrs = {"format": FORMAT, "complete_to": complete_to}
    with atomic(path) as scratch:
        jobs.to_parquet(scratch)
    return jobs


def _ended_since(since: float, scratch: Path) -> pd.DataFrame:
    start = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since))
    try:
        with open(scratch, "w") as file:
            slurm.ask(*_SACCT.split(), "-S", start, "-E", "now", out=file)
        # The reader's warnings speak of a study's accuracy. Only broken lines matter here.
        with warnings.catch_warnings(action="ignore", category=LogWarning):
            jobs = read_log(scratch)
        if broken := jobs.attrs["broken"]:
            warnings.warn(f"sacct gave broken records, such as {broken[0]}", stacklevel=2)
        return _tidy(jobs)
    except LogError as error:
        if "no usable job" not in str(error):
            raise
        return _tidy(pd.DataFrame())
    finally:
        scratch.unlink(missing_ok=True)


def _tidy(jobs: pd.DataFrame) -> pd.DataFrame:
    return jobs.reindex(columns=list(_COLUMNS)).astype(_COLUMNS)
