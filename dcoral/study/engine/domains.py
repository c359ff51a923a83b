"""A domain: one site's or one week's finished jobs, ready to be learnt from or scored on."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.resampling import sample_rows, time_blocks
from dcoral.features.rules import rule_classes
from dcoral.labels import EDGES, checked_edges, label
from dcoral.logs.clock import local_time
from dcoral.logs.table import aligned, finished


def fingerprint(*frames: pd.DataFrame) -> str:
    digest = hashlib.sha256()
    for frame in frames:
        digest.update(str(list(frame)).encode())
        digest.update(pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Domain:
    name: str
    X: pd.DataFrame
    facts: (
        pd.DataFrame
    )  # per row: class (y), block, times, position in the log, and what each rule predicts
    jobs: pd.DataFrame  # the whole log, for a model that reads jobs and not features
    edges: tuple[float, ...] = tuple(EDGES.tolist())  # of the classes

    @classmethod
    def of(
        cls,
        name: str,
        jobs: pd.DataFrame,
        X: pd.DataFrame | None = None,
        rows: np.ndarray | bool = True,
        edges: ArrayLike = EDGES,
    ) -> Self:
        """The finished jobs among `rows`. `X` is computed on the whole log, so history reaches back."""
        rows = finished(jobs) & (
            rows if isinstance(rows, bool) else np.asarray(aligned(rows, jobs, "rows"))
        )
        X = pd.DataFrame(jobs[[]] if X is None else aligned(X, jobs, "the features"), jobs.index)
        facts = rule_classes(jobs, edges).assign(
            y=label(jobs, edges), **jobs[["submit", "end", "requested", "runtime"]]
        )[rows]
        facts = facts.assign(
            block=time_blocks(local_time(jobs)[rows]), position=np.flatnonzero(rows)
        )
        return cls(
            name, X[rows].astype(np.float32), facts, jobs, tuple(checked_edges(edges).tolist())
        )

    @property
    def y(self) -> np.ndarray:
        return self.facts["y"].to_numpy()

    @property
    def positions(self) -> np.ndarray:
        return self.facts["position"].to_numpy()

    @cached_property
    def fingerprint(self) -> str:
        frames = self.X, self.facts, self.jobs, pd.DataFrame({"edges": self.edges})
        return f"{self.name}:{fingerprint(*(frame for frame in frames if not frame.empty))}"

    @cached_property
    def without_log(self) -> Self:
        """All that a model of features needs, which is far less to hash and to send to a worker."""
        return replace(self, jobs=pd.DataFrame())

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, X=self.X.iloc[rows], facts=self.facts.iloc[rows])

    def sample(self, most: int | None) -> Self:
        return self.take(sample_rows(len(self.X), most))
