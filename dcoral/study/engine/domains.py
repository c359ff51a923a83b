"""A domain: the finished jobs of one site or one stretch of time, to learn from or be scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.resampling import sample_rows, time_blocks
from dcoral.common.units import MINUTE
from dcoral.features.causality import check_no_copy
from dcoral.features.rules import rule_classes
from dcoral.labels import EDGES, checked_edges, label
from dcoral.logs.clock import local_time
from dcoral.logs.table import aligned
from dcoral.scoring.measures import finished_among

LIKENESS = ["requested", "until_end"]  # what makes jobs of one kind
MOST_ALIKE = 5  # of a kind that is rare


@dataclass(frozen=True, eq=False, repr=False)
class Domain:
    """Finished jobs with their features and classes, as a source or a target for `grid`.

    `Experiment.domains` and `Domain.of` make them.

    Parameters
    ----------
    name : str
        What the records call it.
    X : pandas.DataFrame
        The features, indexed as the job table is.
    facts : pandas.DataFrame
        For the same jobs: the class ``y``, the times, and each rule's class.
    jobs : pandas.DataFrame
        The whole log.
    edges : tuple of float
        The classes' upper ends, in seconds.
    unlabelled : pandas.DataFrame, optional
        The features that a model adapts to when this is its target, if they are not `X`.

    Examples
    --------
    >>> jobs = dcoral.load_log("synthetic-A")
    >>> log = study.Domain.of("A", jobs, dcoral.paper_features(jobs))
    >>> april = log.between("2019-04-01", "2019-05-01", finished_by="2019-05-01")
    >>> april.X.shape[1]
    26
    """

    name: str
    X: pd.DataFrame
    facts: pd.DataFrame
    jobs: pd.DataFrame
    edges: tuple[float, ...]
    unlabelled: pd.DataFrame | None = None

    @classmethod
    def of(
        cls,
        name: str,
        jobs: pd.DataFrame,
        X: pd.DataFrame | None = None,
        rows: Any = None,
        edges: ArrayLike = EDGES,
        check: bool = True,
    ) -> Self:
        """Return a log's finished jobs, or those in the mask `rows`. `X` is for the whole log.

        With `check`, a column that is each job's own runtime or end is refused. Other leaks show
        only in the function that makes `X`: give that to `dcoral.check_causal`.
        """
        for what, values in ("the features", X), ("rows", rows):
            if values is not None and len(values) != len(jobs):  # or they are another log's
                raise ValueError(f"{what} must have one row for each of the {len(jobs):,} jobs")
        chosen = finished_among(jobs, rows)
        if not chosen.any():
            raise ValueError(f"{name} has no finished job")
        X = pd.DataFrame(None if X is None else aligned(X, jobs, "the features"), jobs.index)
        if check:
            check_no_copy(X, jobs)
        times = jobs[["submit", "end", "requested", "runtime"]]
        identity = pd.util.hash_pandas_object(times.astype(float), index=False)
        facts = rule_classes(jobs, edges).assign(y=label(jobs, edges), **times, identity=identity)
        facts = facts.assign(clock=local_time(jobs), position=np.arange(len(jobs)))[chosen]
        facts["block"] = time_blocks(facts["clock"].to_numpy())
        edges = tuple(checked_edges(edges).tolist())
        return cls(name, X[chosen].astype(np.float32), facts, jobs, edges)

    def __repr__(self) -> str:
        return f"{self.name}: {len(self.X):,} jobs, {self.X.shape[1]} features"

    @property
    def y(self) -> np.ndarray:
        """Each job's class."""
        return self.facts["y"].to_numpy()

    def between(self, start: Any, end: Any, finished_by: Any = None, name: str = "") -> Self:
        """Return the jobs submitted from `start` until just before `end`, under a new `name`.

        A time is a date on the site's clock, such as ``"1997-03-01"``, or seconds as in the job
        table's ``submit``. With `finished_by`, jobs that had not ended by then are left out: a
        model of that date could not have learnt from them.
        """
        chosen = (self._since(start) >= 0) & (self._since(end) < 0)
        if finished_by is not None:
            chosen &= self._since(finished_by) + self.facts["end"] - self.facts["submit"] <= 0
        part = self.take(np.flatnonzero(chosen))
        facts = part.facts
        if chosen.any():
            facts = facts.assign(block=time_blocks(facts["clock"].to_numpy()))
        return replace(part, name=name or self.name, facts=facts)

    def take(self, rows: np.ndarray) -> Self:
        """Return the jobs at these positions."""
        return replace(self, X=self.X.iloc[rows], facts=self.facts.iloc[rows])

    def sample(self, most: int | None) -> Self:
        """Return at most so many jobs, picked at random but the same at every call."""
        return (
            self
            if most is None or len(self.X) <= most
            else self.take(sample_rows(len(self.X), most))
        )

    def _since(self, time: Any) -> pd.Series:
        """The seconds from a time to each submission."""
        if isinstance(time, Real):
            return self.facts["submit"] - time
        date = pd.Timestamp(time)
        return self.facts["submit" if date.tz else "clock"] - date.timestamp()

    @cached_property
    def fingerprint(self) -> str:
        frames = [
            frame
            for frame in (self.X, self.facts, self.jobs, self.unlabelled)
            if frame is not None and not frame.empty
        ]
        rows = [pd.util.hash_pandas_object(frame).to_numpy() for frame in frames]
        return f"{self.name}:{joblib.hash([rows, str(list(map(list, frames))), self.edges])[:16]}"

    @cached_property
    def rare_jobs(self) -> pd.DataFrame:
        # In minutes, to know the log by in another export. Jobs that go together count once.
        minutes = self.facts[["submit", "end", "requested"]].astype(float) // MINUTE
        minutes["until_end"] = minutes["end"] - minutes["submit"]
        is_rare = minutes.groupby(LIKENESS).transform("size") <= MOST_ALIKE
        return minutes[is_rare].drop_duplicates("submit").drop_duplicates("end")

    @cached_property
    def without_log(self) -> Self:
        # All that a model of features needs: far less to hash, and to send to a worker.
        return replace(self, jobs=pd.DataFrame())


def class_shares(domains: Sequence[Domain]) -> np.ndarray:
    """Return each class's share of the jobs, with every domain counting alike."""
    shares = [np.bincount(one.y, minlength=len(one.edges) + 2) / len(one.y) for one in domains]
    return np.mean(shares, 0)
