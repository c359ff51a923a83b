"""What is particular to Slurm's records, in whichever way they were exported."""

import pandas as pd

from dcoral.logs.reading import Reading
from dcoral.logs.table import UNFINISHED

EXPORT = (
    "SLURM_TIME_FORMAT=%s sacct -a -X -P --noconvert -S 2025-01-01 -E now -o JobID,JobIDRaw,User,Account,"
    "Partition,QOS,Submit,Start,End,ElapsedRaw,Timelimit,ReqNodes,ReqCPUS,ReqMem,State,ExitCode,JobName > jobs.txt"
)
ADVICE = f"Export the log with:\n  {EXPORT}"


def without_steps(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    step = table["job_id"].str.contains(".", regex=False)
    reading.drop("job step", step.sum())
    return table[~step].reset_index(drop=True)


def one_record_each(jobs: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Of a job in overlapping exports keep the most final record, and of a requeued job the last attempt."""
    jobs = jobs.reset_index(drop=True)
    keys = jobs.reindex(columns=["cluster", "job_id", "raw_id", "submit"]).assign(
        progress=jobs["status"].map({"queued": 0, "running": 1}).fillna(2)
    )
    if keys["cluster"].isna().any():
        keys["cluster"] = 0
    clipped = jobs["job_id"].str.endswith("+")  # fixed-width output cuts long ids, which then look alike
    keys = keys.assign(job_id=jobs["job_id"].mask(clipped)).sort_values("progress", kind="stable")
    stale = pd.Series(False, jobs.index)
    for name in "job_id", "raw_id":
        stale |= keys.duplicated(["cluster", name, "submit"], keep="last") & keys[name].notna()
    reading.drop("earlier record of the same job", stale.sum())
    resubmitted = keys["submit"] < keys.groupby(["cluster", "job_id"])["submit"].transform("max")
    requeued = ~stale & resubmitted.reindex(jobs.index) & jobs["status"].isin(["requeued", *UNFINISHED])
    reading.drop("requeued attempt", requeued.sum())
    jobs = jobs[~(stale | requeued)].drop(columns=["raw_id"])
    if jobs["cluster"].nunique() > 1:
        reading.note(f"the log mixes {jobs['cluster'].nunique()} clusters, which are treated as one machine")
    return jobs.assign(
        status=jobs["status"].replace("requeued", "failed"),
        array=jobs["job_id"].str.contains("_", regex=False).astype(float),
    )
