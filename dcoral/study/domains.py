"""A domain: one site's or one week's finished jobs, ready to be learnt from or scored on."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from dcoral.features.rules import rule_classes
from dcoral.labels import label
from dcoral.logs.clock import local_time
from dcoral.logs.table import finished
from dcoral.resampling import sample_rows, time_blocks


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
    facts: pd.DataFrame  # per row: class, block, submit, end, and what each rule predicts

    @classmethod
    def of(cls, name: str, jobs: pd.DataFrame, X: pd.DataFrame, rows: np.ndarray | bool = True) -> Self:
        """The finished jobs among `rows`. `X` is computed on the whole log, so history reaches back."""
        rows = finished(jobs) & rows
        facts = rule_classes(jobs).assign(y=label(jobs), submit=jobs["submit"], end=jobs["end"])[rows]
        return cls(name, X[rows].astype(np.float32), facts.assign(block=time_blocks(local_time(jobs)[rows])))

    @property
    def y(self) -> np.ndarray:
        return self.facts["y"].to_numpy()

    @cached_property
    def fingerprint(self) -> str:
        return f"{self.name}:{fingerprint(self.X, self.facts)}"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, X=self.X.iloc[rows], facts=self.facts.iloc[rows])

    def sample(self, most: int | None) -> Self:
        return self.take(sample_rows(len(self.X), most))
