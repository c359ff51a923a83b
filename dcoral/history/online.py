"""When a model learns from a log's finished jobs, and from which."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dcoral.history.inputs import RelativeHistory


class Round(NamedTuple):
    known: np.ndarray  # rows finished so far, oldest first
    n_new: int  # how many of them finished since the round before
    rows: np.ndarray  # rows submitted after this round's lesson and before the next one's


def rounds(history: RelativeHistory) -> Iterator[Round]:
    """A lesson whenever the finished jobs have grown by 5%, within 200 to 2,000 jobs.

    The schedule depends on the past alone. The last round has no rows: it only catches up.
    """
    ends, n_finished = history.ends, int(np.isfinite(history.runtime).sum())
    known = before = start = 0
    while before < n_finished or start < len(history):
        upcoming = known + int(np.clip(known // 20, 200, 2000))
        stop = ends.first_seen[upcoming - 1] if upcoming <= n_finished else len(history)
        yield Round(ends.order[:known], known - before, np.arange(start, stop))
        known, before, start = min(upcoming, n_finished), known, stop


def draw(lesson: Round, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Rows to learn from: a third from the newly finished jobs, and the rest from all, against forgetting."""
    reach = np.where(rng.random(n_rows) < 1 / 3, lesson.n_new, len(lesson.known))
    return lesson.known[-1 - rng.integers(reach)]
