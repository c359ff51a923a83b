"""How a site's users request time: summaries of finished jobs, with no job or name in them."""

import pandas as pd

from dcoral import labels
from dcoral.labels import CLASSES, hit_limit, label
from dcoral.logs.clock import local_dates
from dcoral.logs.table import capped_runtime


def percent(share: float) -> str:
    """Rounding must not turn some into none, or most into all."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def share_used(jobs: pd.DataFrame) -> float:
    """Of the processor-hours requested."""
    return float((capped_runtime(jobs) @ jobs["procs"]) / (jobs["requested"] @ jobs["procs"]))


def overview(jobs: pd.DataFrame) -> dict[str, str]:
    dates, used = local_dates(jobs), capped_runtime(jobs)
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
    return pd.Series(labels.class_counts(label(jobs)), CLASSES)


def overruns(jobs: pd.DataFrame) -> dict[str, str]:
    """How the "under" class differs from hitting the limit."""
    over = jobs["runtime"] - jobs["requested"]
    return {
        "in the under class": f"{(over > 0).sum():,}",
        "of those, over by 60 s or less": f"{(over[over > 0] <= 60).mean():.0%}"
        if (over > 0).any()
        else "none",
        "ended in the last minute before the limit": f"{over.between(-60, 0).sum():,}",
        "hit the limit": f"{hit_limit(jobs).sum():,}",
    }


def weeks(jobs: pd.DataFrame) -> pd.Series:
    """The Sunday that begins each job's week; none for a week with a handful of jobs, whose shares are noise."""
    sundays = pd.Series(local_dates(jobs).to_period("W-SAT").start_time)
    sizes = sundays.value_counts()
    return sundays.where(sundays.map(sizes) >= min(20, sizes.median()))


def weekly_classes(jobs: pd.DataFrame) -> pd.DataFrame:
    """Jobs of each class in each week."""
    return (
        pd.crosstab(weeks(jobs), label(jobs))
        .reindex(columns=range(len(CLASSES)), fill_value=0)
        .set_axis(CLASSES, axis=1)
    )


def weekly_drift(jobs: pd.DataFrame) -> float | None:
    """The median share of jobs that would have to change class for one week to look like the last."""
    counts = weekly_classes(jobs)
    shares = counts.div(counts.sum(axis=1), axis=0)
    return float(shares.diff().abs().sum(axis=1).iloc[1:].median() / 2) if len(shares) > 1 else None


def top_requesters(jobs: pd.DataFrame, show_names: bool, most: int = 10) -> pd.DataFrame:
    """The users whose unused requests hold the most processor-hours."""
    used = capped_runtime(jobs)
    measures = {
        "unused": (jobs["requested"] - used) * jobs["procs"],
        "used": used / jobs["requested"],
    }
    users = pd.DataFrame(measures).assign(hit=hit_limit(jobs)).groupby(jobs["user"])
    top = users.agg(
        jobs=("hit", "size"), unused=("unused", "sum"), used=("used", "median"), hit=("hit", "mean")
    )
    top = top.nlargest(most, "unused")
    columns = {
        "jobs": top["jobs"].map("{:,}".format),
        "share of all unused hours": (top["unused"] / max(measures["unused"].sum(), 1)).map(
            percent
        ),
        "median share of request used": top["used"].map(percent),
        "hit the limit": top["hit"].map(percent),
    }
    names = top.index if show_names else [f"user {letter}" for letter in "ABCDEFGHIJ"[: len(top)]]
    return pd.DataFrame(columns).set_axis(names)
