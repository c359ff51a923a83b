"""One record for each job, where exports overlap or a job ran in several attempts or parts.

Records with the same cluster, id and submit time are one job, unless there are no ids or different
finished runs share that id; then only another export can repeat a row. A run that was cut short
gives way to the next with its id and user, and a completed run is never an attempt.
"""

import pandas as pd

from dcoral.common.units import DAY
from dcoral.logs.context import REPEATED, ReadContext
from dcoral.logs.table import UNFINISHED

_QUEUED, _RUNNING, _OVER = range(3)  # how far a job had got
_KEYS = (
    "part export cluster job_id raw_id user submit start requested runtime procs status from_sacct"
).split()
_SUBMISSION = ["cluster", "id", "submit"]
_USERS_ID = ["cluster", "id", "user"]


def one_per_job(parts: list[pd.DataFrame], context: ReadContext) -> pd.DataFrame:
    """The records of these files, or parts of files, as one table with a row for each job."""
    jobs = pd.concat([part.assign(part=n) for n, part in enumerate(parts)], ignore_index=True)
    ids = jobs["job_id"]
    if len(parts) > 1 or not ids.is_unique or ids.str.contains("_[", regex=False).any():
        keys = _keys(jobs)
        stale = _stale(keys)
        context.drop(REPEATED, stale.sum())
        jobs = _last_attempts(jobs[~stale], keys[~stale], context)
        _note_shared_ids(keys.loc[jobs.index], context)
    jobs = context.passing(jobs, {"requeued attempt": jobs["status"] != "withdrawn"})
    return jobs.replace({"status": {"interrupted": "failed", "resizing": "running"}})


def _keys(jobs: pd.DataFrame) -> pd.DataFrame:
    """What tells records apart, with each one's `id`, `export` and `progress`."""
    keys = jobs.reindex(columns=_KEYS)
    keys[["submit", "start", "runtime"]] //= 1
    if keys["cluster"].hasnans:
        keys["cluster"] = ""
    # Slurm's raw id stays with a task from its pending range on, and is never cut short with a +.
    keys["id"] = keys["raw_id"]
    if keys["id"].hasnans:
        keys["id"] = keys["job_id"].mask(keys["job_id"].str.endswith("+"), keys["raw_id"])
    keys["export"] = keys.groupby(["part", "export"], dropna=False).ngroup()
    keys["progress"] = keys["status"].map({"queued": _QUEUED, "running": _RUNNING}).fillna(_OVER)
    keys["names_one_job"] = keys["id"].notna() & ~keys["id"].isin(_shared_ids(keys))
    return keys


def _stale(keys: pd.DataFrame) -> pd.Series:
    """Which records repeat another, or were written before it."""
    named = keys["names_one_job"]
    by_progress = keys[named].sort_values(["progress", "start"], na_position="first")
    stale = pd.concat([by_progress.duplicated(_SUBMISSION, keep="last"), _copied(keys[~named])])
    # A pending range such as 7_[3-9] is out of date once 7_3 has a record.
    pending = keys["job_id"][keys["progress"] == _QUEUED].dropna()
    first_task = pending.str.replace(r"^(\d+_)\[(\d+).*", r"\1\2", regex=True)
    stale[pending.index[(first_task != pending) & first_task.isin(keys["job_id"])]] = True
    return stale.sort_index()


def _shared_ids(keys: pd.DataFrame) -> pd.Series:
    """The ids under which different finished runs were submitted at once, as array tasks are."""
    attempts = [*UNFINISHED, "interrupted", "resizing", "withdrawn"]
    runs = keys[~keys["status"].isin(attempts)].groupby(_SUBMISSION)[["start", "runtime"]]
    return (runs.max() - runs.min()).query("start > 1 or runtime > 1").reset_index()["id"]


def _copied(keys: pd.DataFrame) -> pd.Series:
    """Which rows another export repeats. Like rows of one export are different jobs."""
    request = ["cluster", "user", "submit", "requested", "procs"]
    if not keys["id"].hasnans:
        request.append("id")
    run = [*request, "start", "runtime"]
    keys = keys.assign(nth=keys.groupby(["export", *run], dropna=False).cumcount())
    # Unfinished jobs come from the export in which their like have got furthest, or else the last.
    progress = keys.groupby(["export", *request], dropna=False)["progress"].transform("mean")
    keys["lateness"] = progress + 1e-9 * keys["export"]
    behind = keys["lateness"] < keys.groupby(request, dropna=False)["lateness"].transform("max")
    return keys.duplicated([*run, "nth"]).where(keys["progress"] == _OVER, behind)


def _last_attempts(jobs: pd.DataFrame, keys: pd.DataFrame, context: ReadContext) -> pd.DataFrame:
    """The jobs with the parts of each resized one joined, and without their earlier attempts.

    Slurm writes a new record, with a new submit time, when it resizes or requeues a job.
    """
    several = keys[keys.duplicated(_USERS_ID, keep=False) & keys["names_one_job"]].dropna(
        subset=_USERS_ID
    )
    several = several.sort_values([*_USERS_ID, "submit"])
    if several.empty:
        return jobs
    job = several.groupby(_USERS_ID).ngroup()
    records = jobs.reindex(index=several.index, columns=["submit", "runtime", "end", "status"])
    resumed = records["status"].groupby(job).shift() == "resizing"
    parts = records.groupby((~resumed).cumsum())
    attempts = parts.agg({"submit": "first", "runtime": "sum", "end": "last", "status": "last"})
    attempts.index = records.index[~resumed]
    jobs.update(attempts[records["status"][~resumed] == "resizing"])
    # Ids come round again, but not within months for the same user.
    until_next = attempts["submit"].groupby(job).shift(-1) - attempts["submit"]
    cut_short = attempts["status"] == "interrupted"
    # Slurm's ids are unique, so there any of these with a later record was requeued too.
    from_sacct = keys["from_sacct"].notna()[attempts.index]
    cut_short |= from_sacct & attempts["status"].isin(["failed", "timeout", *UNFINISHED])
    requeued = cut_short & until_next.between(1, 180 * DAY)
    context.drop("later part of a resized job", resumed.sum())
    context.drop("requeued attempt", requeued.sum())
    return jobs.drop([*records.index[resumed], *attempts.index[requeued]])


def _note_shared_ids(keys: pd.DataFrame, context: ReadContext) -> None:
    since_last = keys.sort_values("submit").groupby(_USERS_ID)["submit"].diff()
    if count := (since_last < DAY).sum():
        context.note(
            f"{count:,} rows have the id and user of another from the same day, and are kept as "
            "separate jobs, as an array's tasks would be; if they are copies, export the log in "
            "one piece, or give --timezone"
        )
