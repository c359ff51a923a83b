"""Online learning: when a model learns from a log's finished jobs, and from which."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dcoral.features.timeline import Events
from dcoral.history.inputs import RelativeHistory
from dcoral.logs.table import finished


class Update(NamedTuple):
    """One occasion on which the model learns."""

    known: np.ndarray  # the rows finished so far, oldest first
    n_new: int  # how many of them finished since the update before
    rows: np.ndarray  # the rows submitted between this update and the next, to be predicted


def updates(history: RelativeHistory) -> Iterator[Update]:
    """A network's updates: whenever the finished jobs have grown by 5%, within 200 to 2,000."""
    return schedule(history.ends, lambda n_known: min(max(n_known // 20, 200), 2000))


def schedule(ends: Events, step: Callable[[int], int]) -> Iterator[Update]:
    """An update whenever the jobs that have finished, n so far, have grown by `step(n)`.

    That depends on the past alone. The first update knows no job, and the last has no rows: it
    only catches up.
    """
    n_jobs = len(ends.jobs)
    n_finished = int(finished(ends.jobs).sum())
    n_known = n_before = start = 0
    while n_before < n_finished or start < n_jobs:
        n_next = n_known + step(n_known)
        stop = ends.first_seen[n_next - 1] if n_next <= n_finished else n_jobs
        yield Update(ends.order[:n_known], n_known - n_before, np.arange(start, stop))
        n_before = n_known
        n_known = min(n_next, n_finished)
        start = stop


def draw(update: Update, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Rows to learn from: a third from the new jobs, and the rest from all, against forgetting."""
    reach = np.where(rng.random(n_rows) < 1 / 3, update.n_new, len(update.known))
    return update.known[-1 - rng.integers(reach)]
