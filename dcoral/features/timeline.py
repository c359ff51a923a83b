"""What had happened by the time each job was submitted. Every history feature looks through this."""

import numpy as np
import pandas as pd

from dcoral.logs.table import check_jobs


def group_codes(jobs: pd.DataFrame, *columns: str) -> np.ndarray:
    """A number for each distinct combination of `columns`; with none, the whole site is one group."""
    codes = np.zeros(len(jobs), np.int64)
    for column in columns:
        if column in jobs:
            more, values = pd.factorize(jobs[column], use_na_sentinel=False)
            codes = pd.factorize(codes * len(values) + more)[0]
    return codes


class Events:
    """The jobs' starts or ends in time order, and the first submission that could see each."""

    def __init__(self, jobs: pd.DataFrame, column: str) -> None:
        check_jobs(jobs, "user", "submit", "requested", "runtime", column)
        submit, when = jobs["submit"].to_numpy(float), jobs[column].to_numpy(float)
        if not (submit[1:] >= submit[:-1]).all():
            raise ValueError("the jobs must be in submit order, as read_log returns them")
        self.order = np.argsort(when, kind="stable")
        # Ties in both times are settled by the jobs themselves, so that two exports of one log agree.
        same = (np.diff(when[self.order]) == 0) & (np.diff(submit[self.order]) == 0)
        places = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
        tied = self.order[places]
        names = ["procs", "requested", *["runtime"] * (column == "end"), "submit", column]
        self.order[places] = tied[np.lexsort([jobs[name].to_numpy()[tied] for name in names])]
        self.first_seen = np.searchsorted(submit, when[self.order])  # NaN: after the last job

    def by(self, groups: np.ndarray) -> "Timeline":
        return Timeline(self, groups)


class Timeline:
    """Events sorted by group, then time. Job i has seen `order[first[i]:stop[i]]` of its own group's."""

    def __init__(self, events: Events, groups: np.ndarray) -> None:
        n = len(groups)
        small = groups.astype(
            np.min_scalar_type(groups.max(initial=0))
        )  # 16 bits or fewer sort in linear time
        by_group = np.argsort(small[events.order], kind="stable")
        self.order = events.order[by_group]
        self.groups = groups[self.order]
        keys = self.groups * (n + 1) + events.first_seen[by_group]
        asking = np.argsort(small, kind="stable")  # sorted queries stay in the cache
        self.stop = np.empty(n, np.int64)
        self.stop[asking] = np.searchsorted(keys, groups[asking] * (n + 1) + asking, side="right")
        sizes = np.bincount(groups)
        self.first = (np.cumsum(sizes) - sizes)[groups]
        self.count = self.stop - self.first

    def latest(self, values: np.ndarray, back: int = 1) -> np.ndarray:
        """The value of the job `back` events ago in each job's group, or NaN."""
        return np.where(
            self.count >= back, values[self.order[np.maximum(self.stop - back, 0)]], np.nan
        )

    def total(self, values: np.ndarray, last: int | None = None) -> np.ndarray:
        """The sum of `values` over the events seen, or over the `last` so many of them."""
        # Sums restart in each group, so that not even rounding depends on another group's future.
        sums = pd.Series(np.nan_to_num(values[self.order])).groupby(self.groups).cumsum().to_numpy()
        total = np.where(self.count > 0, sums[self.stop - 1], 0)
        if last is not None:
            total -= np.where(self.count > last, sums[np.maximum(self.stop - 1 - last, 0)], 0)
        return total


def running_jobs(jobs: pd.DataFrame, ends: Timeline, starts: Timeline) -> dict[str, np.ndarray]:
    """The count, processors, and summed and longest elapsed time of the group's other running jobs."""
    submit, start, end, procs = (
        jobs[name].to_numpy(float) for name in ("submit", "start", "end", "procs")
    )
    itself = start <= submit  # a job that starts at once must not learn so from its own row
    count = starts.count - ends.count - itself
    start, now = start - submit[:1], submit - submit[:1]
    elapsed = count * now - (starts.total(start) - ends.total(start) - np.where(itself, start, 0))

    # The longest-running job is the first, in start order, whose end is still to come.
    n = len(jobs)
    end_seen = np.searchsorted(submit, end)
    latest_end = np.maximum.accumulate(starts.groups * (n + 1) + end_seen[starts.order])
    groups = np.empty(n, np.int64)
    groups[starts.order] = starts.groups
    oldest = np.searchsorted(latest_end, groups * (n + 1) + np.arange(n), side="right")
    longest = now - start[starts.order[np.minimum(oldest, n - 1)]]
    return {
        "count": count,
        "procs": starts.total(procs) - ends.total(procs) - itself * procs,
        "elapsed": np.where(count > 0, elapsed, 0),
        "longest": np.where(count > 0, longest, 0),
    }
