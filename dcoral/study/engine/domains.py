"""A domain: one site's or one week's finished jobs, ready to be learnt from or scored on."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.resampling import sample_rows, time_blocks
from dcoral.features.rules import rule_classes
from dcoral.labels import EDGES, checked_edges, label
from dcoral.logs.clock import local_time
from dcoral.logs.table import aligned, finished


@dataclass(frozen=True)
class Domain:
    name: str
    X: pd.DataFrame
    # Per row of X: its class (y), block of time, times, position in the log, and each rule's class.
    facts: pd.DataFrame
    jobs: pd.DataFrame  # the whole log, for a model that reads jobs and not features
    edges: tuple[float, ...] = tuple(EDGES.tolist())  # of the classes

    @classmethod
    def of(
        cls,
        name: str,
        jobs: pd.DataFrame,
        X: pd.DataFrame | None = None,
        rows: ArrayLike | None = None,
        edges: ArrayLike = EDGES,
    ) -> Self:
        """Return the finished jobs in the mask `rows`. `X` has the whole log's features."""
        chosen = finished(jobs)
        if rows is not None:
            mask = np.asarray(_per_job(rows, jobs, "rows"))
            if mask.dtype != bool:
                raise ValueError("rows must be True or False for each job")
            chosen = chosen & mask
        X = pd.DataFrame(None if X is None else _per_job(X, jobs, "the features"), jobs.index)
        times = jobs[["submit", "end", "requested", "runtime"]]
        facts = rule_classes(jobs, edges).assign(y=label(jobs, edges), **times)[chosen]
        facts["block"] = time_blocks(local_time(jobs)[chosen])
        facts["position"] = np.flatnonzero(chosen)
        edges = tuple(checked_edges(edges).tolist())
        return cls(name, X[chosen].astype(np.float32), facts, jobs, edges)

    @property
    def y(self) -> np.ndarray:
        return self.facts["y"].to_numpy()

    @property
    def positions(self) -> np.ndarray:
        return self.facts["position"].to_numpy()

    @cached_property
    def fingerprint(self) -> str:
        """The name, and a hash of all the data."""
        digest = hashlib.sha256()
        for frame in self.X, self.facts, self.jobs, pd.DataFrame({"edges": self.edges}):
            if not frame.empty:
                digest.update(str(list(frame)).encode())
                digest.update(pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes())
        return f"{self.name}:{digest.hexdigest()[:16]}"

    @cached_property
    def without_log(self) -> Self:
        """All that a model of features needs: far less to hash, and to send to a worker."""
        return replace(self, jobs=pd.DataFrame())

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, X=self.X.iloc[rows], facts=self.facts.iloc[rows])

    def sample(self, most: int | None) -> Self:
        return self.take(sample_rows(len(self.X), most))


def _per_job(values: Any, jobs: pd.DataFrame, what: str) -> Any:
    """Return `values` in the jobs' order. More rows than jobs means that they are another log's."""
    if len(values) != len(jobs):
        raise ValueError(f"{what} must have one row for each of the {len(jobs):,} jobs")
    return aligned(values, jobs, what)
