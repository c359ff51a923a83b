"""What had happened by the time each job was submitted. Every history feature looks through this.

Jobs are numbered in submit order. A job *sees* the events up to and including its own second.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.logs.table import check_jobs


def group_codes(jobs: pd.DataFrame, *columns: str) -> np.ndarray:
    """A number for each job's combination of `columns`; with none, the whole site is one group."""
    codes = np.zeros(len(jobs), np.int64)
    for column in columns:
        if column in jobs:
            column_codes, values = pd.factorize(jobs[column], use_na_sentinel=False)
            codes, _ = pd.factorize(codes * len(values) + column_codes)
    return codes


class Events:
    """The jobs' starts or ends, as `column` says.

    `order` lists the jobs by the time of that event, and `first_seen` the first job that sees each.
    An event that is yet to happen comes last, and no job sees it.
    """

    def __init__(self, jobs: pd.DataFrame, column: str) -> None:
        check_jobs(jobs, "user", "submit", "requested", "runtime", column)
        submit = jobs["submit"].to_numpy(float)
        when = jobs[column].to_numpy(float)
        if (np.diff(submit) < 0).any():
            raise ValueError("the jobs must be in submit order, as read_log returns them")
        self.jobs = jobs
        self.order = np.argsort(when, kind="stable")
        self.first_seen = np.searchsorted(submit, when[self.order])

        # Ties in both times are settled by the jobs themselves, so that two exports agree.
        same = (np.diff(when[self.order]) == 0) & (np.diff(submit[self.order]) == 0)
        places = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
        tied = self.order[places]
        known = ["procs", "requested", "runtime"] if column == "end" else ["procs", "requested"]
        keys = [jobs[name].to_numpy()[tied] for name in [*known, "submit", column]]
        self.order[places] = tied[np.lexsort(keys)]  # by the last key first

    def by(self, *columns: str) -> "Timeline":
        """These events, apart for each group of jobs that agree in `columns`."""
        return Timeline(self, group_codes(self.jobs, *columns))


class Timeline:
    """Events sorted by group, then by time.

    Of its own group's events, job i has seen `count[i]`: those of `order[first[i]:stop[i]]`.
    """

    def __init__(self, events: Events, groups: np.ndarray) -> None:
        # Numbers of 16 bits or fewer are sorted in linear time.
        narrow = groups.astype(np.min_scalar_type(groups.max(initial=0)))
        by_group = np.argsort(narrow[events.order], kind="stable")
        self.order = events.order[by_group]
        self.groups = groups[self.order]
        self.first_seen = events.first_seen[by_group]
        self._jobs_by_group = np.argsort(narrow, kind="stable")
        sizes = np.bincount(groups)
        self.first = (np.cumsum(sizes) - sizes)[groups]
        self.stop = self.first_unseen(self.first_seen)
        self.count = self.stop - self.first

    def first_unseen(self, seen_from: np.ndarray) -> np.ndarray:
        """For each job, the first place in its group's part of `order` that it does not see.

        `seen_from` holds the first job that sees each place.
        """
        # With the groups laid end to end, one search of sorted numbers answers them all.
        offsets = self.groups * (len(self.order) + 1)
        seen_from = np.maximum.accumulate(offsets + seen_from)
        jobs = self._jobs_by_group
        places = np.empty_like(jobs)
        places[jobs] = np.searchsorted(seen_from, offsets + jobs, side="right")
        return places

    def latest(self, values: np.ndarray, back: int = 1, default: ArrayLike = np.nan) -> np.ndarray:
        """For each job, the value of the job `back` events ago in its group, or else `default`."""
        earlier = self.order.take(self.stop - back, mode="clip")
        return np.where(self.count >= back, values[earlier], default)

    def total(self, values: np.ndarray, last: int | None = None) -> np.ndarray:
        """For each job, the sum of `values` over the events seen, or over the `last` so many."""
        ordered = pd.Series(values[self.order], dtype=float).fillna(0)
        # Sums restart in each group, so that not even rounding depends on another group's future.
        sums = ordered.groupby(self.groups).cumsum().to_numpy()
        total = np.where(self.count > 0, sums[self.stop - 1], 0)
        if last is not None:
            total -= np.where(self.count > last, sums.take(self.stop - 1 - last, mode="clip"), 0)
        return total


def running_jobs(jobs: pd.DataFrame, ends: Timeline, starts: Timeline) -> dict[str, np.ndarray]:
    """The other jobs of its group that were running at each job's submission.

    The keys are their `count`, `procs`, and their summed (`elapsed`) and `longest` seconds so far.
    """
    submit, start, procs = (jobs[name].to_numpy(float) for name in ("submit", "start", "procs"))
    itself = start <= submit  # a job that starts at once must not learn so from its own row

    def over_running(values: np.ndarray) -> np.ndarray:
        return starts.total(values) - ends.total(values) - np.where(itself, values, 0)

    count = starts.count - ends.count - itself
    # Counting from the first submission keeps the sums small.
    start = start - submit[:1]
    now = submit - submit[:1]

    # The longest-running job is the first, in start order, whose end is still to come.
    end_seen = np.empty_like(ends.order)
    end_seen[ends.order] = ends.first_seen
    oldest = starts.order.take(starts.first_unseen(end_seen[starts.order]), mode="clip")
    return {
        "count": count,
        "procs": over_running(procs),
        "elapsed": np.where(count > 0, count * now - over_running(start), 0),
        "longest": np.where(count > 0, now - start[oldest], 0),
    }
