"""Which site factors should change, and to what. Nothing here talks to Slurm."""

import time
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from dcoral.scheduler.head_starts import estimates, head_start_seconds
from dcoral.site.steer.scale import Scale
from dcoral.site.steer.state import UNSURE, Given, Ledger

MODEL_HISTORY = 20_000  # finished jobs: the network forecasts every row that it is given


def within(queues: pd.Series, chosen: Collection[str] | None) -> pd.Series:
    """A site factor counts in all of a job's partitions, so all of them must have been chosen."""
    inside = [
        names for names in queues.unique() if not chosen or set(names.split(",")) <= set(chosen)
    ]
    return queues.isin(inside)


def survey(
    queue: pd.DataFrame, shown: pd.DataFrame, ledger: Ledger | None, scale: Scale
) -> pd.DataFrame:
    """The queue, with the points that each job `has`, whether they are `foreign`, and where they were `given_in`."""
    jobs = queue.join(shown, on="job_id")
    jobs["fixed"] = jobs["fixed"].fillna(False).astype(bool)
    site = jobs["site"].mask(jobs["fixed"])
    given = pd.DataFrame(list((ledger or {}).values()), list(ledger or {}), Given._fields).reindex(
        jobs["family"]
    )
    noted = given["points"].astype(float).set_axis(jobs.index)
    # One in ten of another script's values bears the mark by chance, so it counts only where most bear it.
    marked = scale.marked(site)
    marked &= marked.any() and 2 * marked.sum() >= site.fillna(0).ne(0).sum()
    unseen = (
        UNSURE if ledger is None and marked.any() else 0
    )  # the record is lost, so any job might have some
    return jobs.assign(
        has=site.fillna(noted).fillna(unseen).astype(np.int64),
        foreign=site.fillna(0).ne(0)
        & ~marked
        & (site != noted)
        & ~(scale.marked(site) & noted.notna()),
        given_in=given["queue"].astype("str").set_axis(jobs.index).fillna(jobs["queue"]),
    )


def ledger_of(jobs: pd.DataFrame) -> Ledger:
    """Every job still in the queue that has, or may have, points from here."""
    ours = (
        jobs[(jobs["has"] != 0) & ~jobs["foreign"]].sort_values("site").drop_duplicates("family")
    )  # as shown, first
    return dict(
        zip(ours["family"].tolist(), map(Given, ours["has"].tolist(), ours["given_in"].tolist()))
    )


def other_owner(jobs: pd.DataFrame, chosen: Collection[str] | None) -> str | None:
    """Why no new head start may be given, if anyone else has set a site factor."""
    if (foreign := jobs[jobs["foreign"] & within(jobs["queue"], chosen)]).empty:
        return None
    job, points = foreign[["job_id", "has"]].iloc[0]
    return (
        f"something else owns the site factor: job {job} has {points}, which dcoral did not set ({len(foreign):,} "
        "such jobs). Stop whatever sets it, and clear each with `scontrol update JobId=N SiteFactor=0` or let them "
        "start; or steer other partitions with --queue. Until then, --apply only cuts the head starts that it gave"
    )


def head_starts(
    jobs: pd.DataFrame,
    past: pd.DataFrame,
    scale: Scale,
    predictor: str,
    hours: float,
    chosen: Collection[str] | None,
    now: float,
) -> tuple[pd.DataFrame, Counter[str]]:
    """The pending jobs, with their `estimate` and the points that each `wants`; and why some want none."""
    jobs = jobs.assign(estimate=_estimates(jobs, past, predictor, now))[jobs["status"] == "queued"]
    # A throttled array is not idle, though Slurm hides it: its next task competes from the second that another ends.
    not_yet = jobs["site"].isna() & (jobs["dependent"] | (jobs["eligible"] > now))
    inside = within(jobs["queue"], chosen)
    idle = {"held": jobs["priority"] == 0, "dependent or deferred": not_yet}
    barred = {
        "in other partitions": ~inside,
        "with a fixed priority": jobs["fixed"],
        "with no limit": jobs["estimate"].isna(),
    }
    reasons = np.select([*idle.values(), *barred.values()], [*idle, *barred], "")
    seconds = head_start_seconds(jobs["estimate"].fillna(np.inf), hours)
    points = np.where(
        reasons == "", scale.points(seconds, (now - jobs["accrues"]).fillna(0).to_numpy()), 0
    )
    # An array or a heterogeneous job is updated whole. It gets the least that any part in the running has earned.
    least = (
        pd.Series(points, jobs.index)
        .mask(np.isin(reasons, list(idle)))
        .groupby(jobs["family"])
        .transform("min")
    )
    jobs = jobs.assign(wants=least.fillna(0).astype(np.int64))
    # Another partition may have a cron line of its own. Only a job that has moved there from ours is ours to clear.
    ours = (inside | within(jobs["given_in"], chosen)).groupby(jobs["family"]).transform("any")
    foreign = jobs["foreign"].groupby(jobs["family"]).transform("any")
    return jobs[ours & ~foreign], Counter(
        jobs["tasks"].groupby(reasons).sum().drop("", errors="ignore").to_dict()
    )


def _estimates(jobs: pd.DataFrame, past: pd.DataFrame, predictor: str, now: float) -> pd.Series:
    limited = jobs.loc[
        jobs["requested"] > 0, ["user", "queue", "submit", "start", "requested", "procs", "status"]
    ]
    if predictor == "request" or not (limited["status"] == "queued").any():
        return limited["requested"]
    past = past.tail(MODEL_HISTORY) if predictor == "model" else past
    table = pd.concat({"past": past, "queue": limited}).sort_values("submit", kind="stable")
    table["utc_offset"] = float(time.localtime(now).tm_gmtoff)
    return pd.Series(estimates(table.reset_index(drop=True), predictor, now=now), table.index)[
        "queue"
    ]


def take_back(jobs: pd.DataFrame, chosen: Collection[str] | None) -> pd.DataFrame:
    """Running jobs too, which would keep their points if they were requeued."""
    foreign = jobs["foreign"].groupby(jobs["family"]).transform("any")
    ours = within(jobs["queue"], chosen) | within(jobs["given_in"], chosen)
    return jobs[ours & ~foreign].assign(wants=0, estimate=np.nan)


def changes(jobs: pd.DataFrame) -> pd.DataFrame:
    """A row for each update to send, by id: cuts first, so that a run that is cut short leaves no job too far ahead."""
    differing = jobs[jobs["has"] != jobs["wants"]].drop_duplicates("family")
    gain = differing["wants"] - differing["has"]
    return differing.iloc[np.lexsort((differing["family"], gain > 0))].set_index("family")
