"""One record for each job, where exports overlap or a job ran in several attempts or parts."""

import numpy as np
import pandas as pd

from dcoral.common.units import DAY, MINUTE
from dcoral.logs.context import REPEATED, ReadContext
from dcoral.logs.table import UNFINISHED

FEW = 0.1  # of the repeated ids: if no more have runs that differ, the others are copies and not tasks


def one_per_job(exports: list[pd.DataFrame], context: ReadContext) -> pd.DataFrame:
    jobs = pd.concat(exports, ignore_index=True)
    if (
        not jobs["job_id"].is_unique
        or len(exports) > 1
        or jobs["job_id"].str.contains("[", regex=False).any()
    ):
        jobs = _without_repeats(jobs, exports, context)
    context.drop("requeued attempt", (withdrawn := jobs["status"] == "withdrawn").sum())
    jobs["status"] = jobs["status"].replace({"interrupted": "failed", "resizing": "running"})
    return jobs[~withdrawn].drop(columns="raw_id", errors="ignore")


def _without_repeats(
    jobs: pd.DataFrame, exports: list[pd.DataFrame], context: ReadContext
) -> pd.DataFrame:
    keys = jobs.reindex(
        columns="cluster job_id raw_id user submit start requested runtime procs".split()
    )
    keys = keys.assign(
        export=np.repeat(range(len(exports)), [len(export) for export in exports]),
        cluster=0 if keys["cluster"].isna().any() else keys["cluster"],
        progress=jobs["status"].map({"queued": 0, "running": 1}).fillna(2),
        # Fixed-width output cuts long ids, which then look alike.
        id=jobs["job_id"].mask(jobs["job_id"].str.endswith("+"), keys["raw_id"]),
        **{name: keys[name].astype(float) // 1 for name in ("submit", "start", "runtime")},
    )
    # A spreadsheet drops the seconds, and its copy of a job must still match another export's.
    in_minutes = (keys["submit"].fillna(0) % MINUTE == 0).groupby(keys["export"]).all()
    tick = MINUTE if in_minutes.nunique() > 1 else 1
    in_ticks = keys.assign(submit=keys["submit"] // tick)
    # A scheduler's own log marks arrays and gives each task an id. In other tables, tasks may share one.
    named = keys["id"].notna()
    if not all("array" in export for export in exports):
        named &= ~_are_tasks(in_ticks, jobs["status"] == "interrupted", tick)
    stale = pd.Series(False, jobs.index)
    stale.update(_superseded(in_ticks[named]))
    if len(exports) > 1:
        stale.update(_copied(keys[~named]))
    context.drop(REPEATED, stale.sum())
    jobs = _last_attempts(jobs[~stale], keys[named & ~stale], context)
    _note_shared_ids(keys.loc[jobs.index], context)
    return jobs


def _note_shared_ids(keys: pd.DataFrame, context: ReadContext) -> None:
    kept = keys.dropna(subset="id").sort_values("submit", kind="stable")
    if count := (kept.groupby(["cluster", "id", "user"])["submit"].diff() < DAY).sum():
        context.note(
            f"{count:,} rows have the id and user of another from the same day, and are kept as separate jobs, as an "
            "array's tasks would be; if they are copies, export the log in one piece, or give --timezone"
        )


def _are_tasks(keys: pd.DataFrame, interrupted: pd.Series, tick: float) -> pd.Series:
    """Which rows are different runs under one id and submit time: a few of them, or else any row may be."""
    job = ["cluster", "id", "submit"]
    done = keys[(keys["progress"] == 2) & ~interrupted].dropna(subset=job)
    runs = done[done.duplicated(job, keep=False)]
    spread = runs.groupby(job)[["start", "runtime"]]
    differs = (spread.max() - spread.min() > tick).any(axis=1)
    doubled = runs[runs.duplicated(["export", *job])]["id"]
    if differs.mean() > FEW or doubled.nunique() == 1:  # one pair may be chance
        return pd.Series(True, keys.index)
    return keys["id"].isin(differs[differs].index.get_level_values("id"))


def _superseded(keys: pd.DataFrame) -> pd.Series:
    """All but the most final record of each job."""
    keys = keys.sort_values(["progress", "start"], kind="stable", na_position="first")
    stale = keys.duplicated(["cluster", "id", "submit"], keep="last")
    stale |= keys.duplicated(["cluster", "raw_id", "submit"], keep="last") & keys["raw_id"].notna()
    # A pending range such as 7_[3-9] is out of date once 7_3 has a record.
    first_task = keys["id"][keys["progress"] == 0].str.extract(r"^(\d+_)\[(\d+)").dropna()
    return stale | stale.index.isin(
        first_task.index[(first_task[0] + first_task[1]).isin(keys["id"])]
    )


def _copied(keys: pd.DataFrame) -> pd.Series:
    """With no id to go by, like rows of one export are different jobs, and only another export can repeat them."""
    asked = [
        "cluster",
        "user",
        "submit",
        "requested",
        "procs",
        *["id"] * bool(keys["id"].notna().all()),
    ]
    whole = [*asked, "start", "runtime"]
    copies = keys.assign(copy=keys.groupby(["export", *whole], dropna=False).cumcount())
    # Jobs not yet finished are taken from the export in which their like have got furthest, or else from the last.
    ahead = (
        keys.groupby(["export", *asked], dropna=False)["progress"].transform("mean")
        + keys["export"] * 1e-9
    )
    behind = ahead < keys.assign(ahead=ahead).groupby(asked, dropna=False)["ahead"].transform("max")
    return copies.duplicated([*whole, "copy"]).where(keys["progress"] == 2, behind)


def _last_attempts(jobs: pd.DataFrame, keys: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    """Slurm gives a job a new record and submit time when it is resized or requeued. Join the one; drop the other."""
    same_job = ["cluster", "id", "user"]
    several = (
        keys[keys.duplicated(same_job, keep=False)]
        .dropna(subset=same_job)
        .sort_values([*same_job, "submit"])
    )
    if several.empty:
        return jobs
    records = jobs.reindex(index=several.index, columns=["submit", "runtime", "end", "status"])
    job = several.groupby(same_job).ngroup()
    resumed = records["status"].groupby(job).shift() == "resizing"
    parts = records.groupby((~resumed).cumsum())
    whole = parts.agg({"submit": "first", "runtime": "sum", "end": "last", "status": "last"})
    whole.index = records.index[~resumed]
    jobs.update(whole[records["status"][~resumed] == "resizing"])
    # Ids come round again, but not within months for the same user.
    again = whole["submit"].groupby(job).shift(-1)
    cut_short = whole["status"].isin(["interrupted", *UNFINISHED]) | (again - whole["end"]).between(
        0, MINUTE
    )
    requeued = (again - whole["submit"]).between(1, 180 * DAY) & cut_short
    context.drop("later part of a resized job", resumed.sum())
    context.drop("requeued attempt", requeued.sum())
    return jobs.drop([*records.index[resumed], *whole.index[requeued]])
