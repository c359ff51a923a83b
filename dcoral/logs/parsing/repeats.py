"""One record for each job, where a log holds its steps, its attempts, or overlapping exports."""

import pandas as pd

from dcoral.logs.context import ReadContext
from dcoral.logs.table import UNFINISHED


def without_steps(table: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    step = table["job_id"].str.contains(".", regex=False)
    context.drop("job step", step.sum())
    return table[~step].reset_index(drop=True)


def one_per_slurm_job(jobs: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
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
    context.drop("earlier record of the same job", stale.sum())
    resubmitted = keys["submit"] < keys.groupby(["cluster", "job_id"])["submit"].transform("max")
    requeued = ~stale & resubmitted.reindex(jobs.index) & jobs["status"].isin(["requeued", *UNFINISHED])
    context.drop("requeued attempt", requeued.sum())
    jobs = jobs[~(stale | requeued)].drop(columns=["raw_id"])
    if jobs["cluster"].nunique() > 1:
        context.note(f"the log mixes {jobs['cluster'].nunique()} clusters, which are treated as one machine")
    return jobs.assign(
        status=jobs["status"].replace("requeued", "failed"),
        array=jobs["job_id"].str.contains("_", regex=False).astype(float),
    )


def one_across_tables(parts: list[pd.DataFrame], context: ReadContext) -> pd.DataFrame:
    jobs = pd.concat(parts, ignore_index=True)
    if jobs.pop("from_sacct").all():
        return one_per_slurm_job(jobs, context)
    # Array tasks may look alike within one file, so only what another file repeats exactly is the same job.
    hashes = [pd.util.hash_pandas_object(part, index=False) for part in parts]
    repeated = pd.concat([pd.DataFrame({"row": h, "copy": h.groupby(h).cumcount()}) for h in hashes]).duplicated()
    repeated = repeated.to_numpy()
    context.drop("earlier record of the same job", repeated.sum())
    return jobs[~repeated].drop(columns="raw_id").replace({"status": {"requeued": "failed"}})


def one_across_formats(parts: list[pd.DataFrame], context: ReadContext) -> pd.DataFrame:
    """Join the formats' records. A job that two of them hold is taken from one where it has finished."""
    if len(parts) == 1:
        return parts[0].reset_index(drop=True)
    records = pd.concat([part.assign(part=index) for index, part in enumerate(parts)], ignore_index=True)
    finished_first = records.iloc[records["status"].isin(UNFINISHED).argsort(kind="stable")]
    chosen = finished_first.groupby(["job_id", "submit"], dropna=False)["part"].transform("first").sort_index()
    repeated = records.pop("part") != chosen
    context.drop("earlier record of the same job", repeated.sum())
    return records[~repeated]
