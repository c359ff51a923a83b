"""How a site's users request time: summaries of finished jobs, with no job or name in them."""

import pandas as pd

from dcoral import labels
from dcoral.labels import CLASSES, hit_limit, label
from dcoral.logs.clock import local_dates
from dcoral.logs.table import capped_runtime


def percent(share: float) -> str:
    """A share as a whole percentage, which never rounds some to none, or most to all."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def share_used(jobs: pd.DataFrame) -> float:
    """The processor-hours that the jobs used, as a share of those that they requested."""
    return float((capped_runtime(jobs) @ jobs["procs"]) / (jobs["requested"] @ jobs["procs"]))


def overview(jobs: pd.DataFrame) -> dict[str, str]:
    """Summarise a log, and how much of their requests its jobs use.

    Parameters
    ----------
    jobs : DataFrame
        Finished jobs, from `dcoral.read_log`.

    Returns
    -------
    dict of str
        Text for a table: the log's format, period, jobs and users; the share of the requested
        time that is used; and the shares of jobs that ran past their request or hit the limit.
    """
    dates = local_dates(jobs)
    used = capped_runtime(jobs)
    return {
        "format": jobs.attrs["format"],
        "period": f"{dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}",
        "usable jobs": f"{len(jobs):,}",
        "users": f"{jobs['user'].nunique():,}",
        "median share of request used": percent((used / jobs["requested"]).median()),
        "requested processor-hours used": percent(share_used(jobs)),
        "ran past the request": f"{(jobs['runtime'] > jobs['requested']).mean():.1%}",
        "hit the limit": f"{hit_limit(jobs).mean():.1%}",
    }


def class_counts(jobs: pd.DataFrame) -> pd.Series:
    """Count the jobs in each class of request minus runtime.

    Parameters
    ----------
    jobs : DataFrame
        Finished jobs, from `dcoral.read_log`.

    Returns
    -------
    Series
        The number of jobs, indexed by `dcoral.CLASSES`.
    """
    return pd.Series(labels.class_counts(label(jobs)), CLASSES)


def overruns(jobs: pd.DataFrame) -> dict[str, str]:
    """Compare the class "under", whose jobs outran their request, with hitting the limit.

    Parameters
    ----------
    jobs : DataFrame
        Finished jobs, from `dcoral.read_log`.

    Returns
    -------
    dict of str
        Text for a table: the jobs in that class, and the share of them that overran by 60 s or
        less; the jobs that ended in the minute before their limit; and those that hit it.
    """
    over = jobs["runtime"] - jobs["requested"]
    overrun = over[over > 0]
    return {
        "in the under class": f"{len(overrun):,}",
        "of those, over by 60 s or less": f"{(overrun <= 60).mean():.0%}"
        if len(overrun)
        else "none",
        "ended in the last minute before the limit": f"{over.between(-60, 0).sum():,}",
        "hit the limit": f"{hit_limit(jobs).sum():,}",
    }


def weeks(jobs: pd.DataFrame) -> pd.Series:
    """The Sunday that begins each job's week; NaT in a week with too few jobs to give shares."""
    sundays = pd.Series(local_dates(jobs).to_period("W-SAT").start_time)
    sizes = sundays.value_counts()
    return sundays.where(sundays.map(sizes) >= min(20, sizes.median()))


def weekly_shares(jobs: pd.DataFrame) -> pd.DataFrame:
    """For each week (rows), the share of its jobs in each class (columns, by number)."""
    shares = pd.crosstab(weeks(jobs), label(jobs), normalize="index")
    return shares.reindex(columns=range(len(CLASSES)), fill_value=0)


def weekly_drift(jobs: pd.DataFrame) -> float | None:
    """The median share of jobs that must change class for a week to look like the one before."""
    changes = weekly_shares(jobs).diff().dropna().abs().sum(axis=1) / 2
    return changes.median() if len(changes) else None


def top_requesters(jobs: pd.DataFrame, show_names: bool) -> pd.DataFrame:
    """Text for a table of the ten users whose unused requests hold the most processor-hours."""
    used = capped_runtime(jobs)
    unused = (jobs["requested"] - used) * jobs["procs"]
    measures = {"unused": unused, "used": used / jobs["requested"], "hit": hit_limit(jobs)}
    users = pd.DataFrame(measures).groupby(jobs["user"])
    shares = {
        "share of all unused hours": users["unused"].sum() / max(unused.sum(), 1),
        "median share of request used": users["used"].median(),
        "hit the limit": users["hit"].mean(),
    }
    top = pd.DataFrame(shares).nlargest(10, "share of all unused hours").map(percent)
    top.insert(0, "jobs", users.size().map("{:,}".format))
    if not show_names:
        top.index = [f"user {letter}" for letter in "ABCDEFGHIJ"[: len(top)]]
    return top
