"""Which site factors should change, and to what. Nothing here talks to Slurm."""

import time
from collections.abc import Collection

import numpy as np
import pandas as pd

from dcoral.scheduler.head_starts import estimates, head_start_seconds
from dcoral.scheduler.priority import MARK, Priority
from dcoral.site.steer.state import UNSURE, Given, Ledger

MODEL_HISTORY = 20_000  # finished jobs: the network forecasts every row that it is given
Chosen = Collection[str] | None  # the partitions to steer; None for all


def within(queues: pd.Series, chosen: Chosen) -> pd.Series:
    """Whether all of each job's partitions are chosen: a site factor counts in every one."""
    inside = [
        names for names in queues.unique() if not chosen or set(names.split(",")) <= set(chosen)
    ]
    return queues.isin(inside)


def survey(
    queue: pd.DataFrame,
    shown: pd.DataFrame,
    unreadable: list[int],
    ledger: Ledger | None,
    priority: Priority,
) -> pd.DataFrame:
    """The unfinished jobs, with the points that each `has`, and whether those are `foreign`.

    `shown` and `unreadable` come from sprio. Where that hides a job, the ledger's word is taken. A
    job that is in the ledger and not in the queue gets a row too, with no status.
    """
    notes = pd.DataFrame.from_dict(ledger or {}, "index", columns=["noted", "given_in"])
    notes = notes.astype({"noted": float, "given_in": "str"}).set_axis(notes.index.astype(np.int64))
    jobs = queue.join(notes, on="parent", how="outer").reset_index(drop=True)
    jobs = jobs.fillna(
        {"job_id": jobs["parent"], "queue": jobs["given_in"], "given_in": jobs["queue"]}
    )
    jobs = jobs[jobs["status"] != "finished"].join(shown, on="job_id")
    jobs["fixed"] = jobs["fixed"].eq(True)
    jobs["unreadable"] = jobs["job_id"].isin(unreadable)

    site = jobs["site"].mask(jobs["fixed"])
    nonzero = site.fillna(0) != 0
    marked = (site % 10 == MARK) & site.between(0, priority.age)
    ours = (site == jobs["noted"]) | (marked & jobs["noted"].notna())
    unseen = 0
    # One in ten of another script's values bears the mark by chance, so by itself the mark counts
    # only where most values bear it.
    if marked.any() and 2 * marked.sum() >= nonzero.sum():
        ours |= marked
        if ledger is None:  # it is lost, so any hidden job might have points
            unseen = UNSURE
    has = site.fillna(jobs["noted"]).fillna(unseen).astype(np.int64)
    return jobs.assign(has=has, foreign=nonzero & ~ours)


def ledger_of(jobs: pd.DataFrame) -> Ledger:
    """Every surveyed job that has, or may have, points from here."""
    ours = jobs[(jobs["has"] != 0) & ~jobs["foreign"]]
    # For an array, a task that sprio shows speaks for those that it hides.
    ours = ours.sort_values("site").drop_duplicates("parent")
    return {job.parent: Given(job.has, job.given_in) for job in ours.itertuples()}


def other_owner(jobs: pd.DataFrame, chosen: Chosen) -> str | None:
    """Why no new head start may be given, if anyone else has set a site factor."""
    foreign = jobs[jobs["foreign"] & within(jobs["queue"], chosen)]
    if foreign.empty:
        return None
    job, points = foreign[["job_id", "has"]].iloc[0].astype(int)
    return (
        f"something else owns the site factor: job {job} has {points}, which dcoral did not set "
        f"({len(foreign):,} such jobs). Stop whatever sets it, and clear each with `scontrol "
        "update JobId=N SiteFactor=0` or let them start; or steer other partitions with --queue. "
        "Until then, --apply only cuts the head starts that it gave"
    )


def estimate_runtimes(
    jobs: pd.DataFrame, past: pd.DataFrame, predictor: str, now: float
) -> pd.Series:
    """The runtime, in seconds, that sets the head start of each job with a time limit."""
    columns = ["user", "queue", "submit", "start", "requested", "procs", "status"]
    limited = jobs.loc[jobs["requested"] > 0, columns]
    if predictor == "request" or not (limited["status"] == "queued").any():
        return limited["requested"]
    if predictor == "model":
        past = past.tail(MODEL_HISTORY)
    table = pd.concat({"past": past, "queue": limited}).sort_values("submit", kind="stable")
    table["utc_offset"] = float(time.localtime(now).tm_gmtoff)
    runtimes = estimates(table.reset_index(drop=True), predictor, now=now)
    return pd.Series(runtimes, table.index)["queue"]


def head_starts(
    jobs: pd.DataFrame, priority: Priority, hours: float, chosen: Chosen, now: float
) -> pd.DataFrame:
    """The queued jobs, with the points that each `wants`, given its `estimate`.

    `reason` says why a job gets no head start, or is "". A job is `idle` if it could not start now.
    """
    # Slurm hides a throttled array, though its next task competes as soon as another ends. Any
    # other job that sprio should show and does not may hold someone else's value.
    alone = jobs["tasks"].groupby(jobs["parent"]).transform("sum") == 1
    jobs = jobs.assign(alone=alone)[jobs["status"] == "queued"]
    held = jobs["priority"] == 0
    not_yet = jobs["dependent"].astype(bool) | (jobs["eligible"] > np.ceil(now))
    idle = held | not_yet
    unseen = jobs["unreadable"] | (jobs["alone"] & jobs["site"].isna() & ~idle)
    reasons = {
        "held": held,
        "dependent or deferred": not_yet,
        "in other partitions": ~within(jobs["queue"], chosen),
        "not readable in sprio": unseen,
        "with a fixed priority": jobs["fixed"],
        "with no limit": jobs["estimate"].isna(),
        # As beyond MaxJobsAccrue. A throttled array does not age either, but is not eligible.
        "not accruing age": jobs["accrues"].isna() & jobs["eligible"].notna(),
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    seconds = head_start_seconds(jobs["estimate"].fillna(np.inf), hours)
    age = (now - jobs["accrues"]).fillna(0).to_numpy()
    points = pd.Series(priority.points(seconds, age), jobs.index).where(reason == "", 0)
    # An array or a heterogeneous job is updated whole, with the least that an active part earns.
    least = points.mask(idle).groupby(jobs["parent"]).transform("min").fillna(0)
    wants = least.where(_ours_to_change(jobs, unseen, chosen), jobs["has"])
    return jobs.assign(wants=wants.astype(np.int64), reason=reason, idle=idle)


def take_back(jobs: pd.DataFrame, chosen: Chosen) -> pd.DataFrame:
    """The jobs to clear. Running ones are among them: if requeued, they would keep their points."""
    return jobs[_ours_to_change(jobs, jobs["unreadable"], chosen)].assign(wants=0)


def _ours_to_change(jobs: pd.DataFrame, unseen: pd.Series, chosen: Chosen) -> pd.Series:
    # Another partition may have a cron line of its own. Only a job that has moved there from one
    # of ours is ours to clear.
    inside = within(jobs["queue"], chosen) | within(jobs["given_in"], chosen)
    doubtful = jobs["foreign"] | unseen
    return jobs["parent"].isin(set(jobs["parent"][inside]) - set(jobs["parent"][doubtful]))


def changes(jobs: pd.DataFrame) -> pd.DataFrame:
    """A row for each update, by the job's id, in the order to send them.

    Cuts go before raises, so that a run that stops early leaves no job too far ahead. An update
    that may have failed before is a `retry`. Those go last and in random order, so that jobs which
    Slurm keeps refusing cannot use up every run.
    """
    differing = jobs[jobs["has"] != jobs["wants"]].drop_duplicates("parent")
    differing = differing.assign(
        retry=differing["noted"] == UNSURE,
        is_raise=differing["wants"] > differing["has"].clip(lower=0),
    )
    fresh = differing[~differing["retry"]].sort_values(["is_raise", "parent"])
    retries = differing[differing["retry"]].sample(frac=1)
    return pd.concat([fresh, retries]).set_index("parent")


def changing_places(jobs: pd.DataFrame) -> int:
    """How many jobs would stand elsewhere in a partition's order, once all had what they want."""
    jobs = jobs[~jobs["idle"]].sort_values("job_id")
    jobs = jobs.assign(
        queue=jobs["queue"].str.split(","),
        steered=jobs["priority"] - jobs["has"] + jobs["wants"],
    ).explode("queue", ignore_index=True)
    # Of equal priorities, the earlier job goes first.
    places = jobs.groupby("queue")[["priority", "steered"]].rank(method="first", ascending=False)
    moved = jobs[places["priority"] != places["steered"]].drop_duplicates("job_id")
    return int(moved["tasks"].sum())
