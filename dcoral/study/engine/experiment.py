"""One run of the studies: its profile, logs, seeds and output folder."""

import copy
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from dcoral.common.checks import check_choice, check_count
from dcoral.common.files import output_folder
from dcoral.features.paper import paper_features
from dcoral.labels import EDGES
from dcoral.logs.sources.synthetic import SITES
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.profiles import PROFILES
from dcoral.study.engine.records import save_results
from dcoral.study.engine.runner import Task, run_tasks
from dcoral.study.engine.shelf import Shelf, places
from dcoral.study.engine.weeks import busiest_month, check_month, week_domains, week_rows

PAPER_LOGS = ("CTC", "KTH", "SDSC")
WEEKS_LOGS = ("Leuven", "Curie", "Mason")  # for Table 2; the shorter profiles take the first alone
FEWEST_IN_A_WEEK = 20
Logs = str | Path | Sequence[str | Path] | None


class Experiment:
    """The notebooks' parameters, checked. The logs that they name are kept on a `Shelf`.

    `sources`, `targets` and `weeks_log` are names of known logs or paths. Left out, they are the
    paper's logs and KU Leuven's, or synthetic sites under `smoke` and where those cannot be had.
    """

    def __init__(
        self,
        profile: str = "quick",
        out: str | Path | None = None,
        sources: Logs = None,
        targets: Logs = None,
        seeds: int | Sequence[int] | None = None,
        weeks_log: str | Path | None = None,
        month: str | None = None,
        columns: Mapping[str, str] | str | None = None,
        timezone: str | None = None,
        n_jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        check_choice("profile", profile, PROFILES)
        self.profile = PROFILES[profile]
        self.out = output_folder(out) if out else output_folder() / profile
        self.seeds = list(self.profile.seeds) if seeds is None else _as_list("seeds", seeds)
        for seed in self.seeds:
            check_count("each of seeds", seed, least=0)
        if n_jobs not in (None, -1):
            check_count("n_jobs", n_jobs)
        if month is not None:
            check_month(month)
        self.n_jobs, self.scheduler = n_jobs or self.profile.n_jobs, scheduler
        if not isinstance(columns, Mapping | str | None):
            raise ValueError(
                f'columns is {columns!r}; write it as "user=login,requested=limit:minutes"'
            )
        self.shelf = Shelf(self.profile, columns=columns, timezone=timezone)
        self.have, self.name, self.log = self.shelf.have, self.shelf.name, self.shelf.log
        self._month, self._weeks_log = (
            month,
            None if weeks_log is None else self.name(weeks_log, "weeks_log"),
        )
        self._sources, self._targets = (
            None if logs is None else [self.name(log, what) for log in _as_list(what, logs)]
            for what, logs in (("sources", sources), ("targets", targets))
        )
        if self._sources and self._targets and not self.pairs:
            raise ValueError(
                "sources and targets make no pair: a target must differ from its source"
            )

    @property
    def sources(self) -> list[str]:
        return self._sources or self._usual_logs()

    @property
    def targets(self) -> list[str]:
        return self._targets or self._usual_logs()

    @property
    def given(self) -> list[str]:
        """The targets and sources that were named, and not left to their defaults."""
        return list(dict.fromkeys((self._targets or []) + (self._sources or [])))

    @property
    def sites(self) -> list[str]:
        return list(dict.fromkeys(self.sources + self.targets))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(s, t) for s, t in both_ways(self.sites) if s in self.sources and t in self.targets]

    def first_pair(self) -> Self:
        """The same experiment, cut down to its first source and target."""
        cut = copy.copy(self)
        cut._sources, cut._targets = ([name] for name in self.pairs[0])
        return cut

    def between_weeks(self) -> Self | None:
        """The experiment for Table 2: on `weeks_log`, else on the first log given that has the weeks, or else None.

        The default log stands in only if no log was named at all.
        """
        if self._weeks_log or not self.given:
            for name, month in self.months():
                if not smallest_week(self.log(name), month):
                    raise ValueError(
                        f"weeks_log and month: {name} has no finished job in one of the three weeks after the first "
                        f"Saturday of {month}; its fullest month is {busiest_month(self.log(name))}"
                    )
            return self
        for name in self.given:
            if (
                smallest_week(self.log(name), self._month or busiest_month(self.log(name)))
                >= FEWEST_IN_A_WEEK
            ):
                weekly = copy.copy(self)
                weekly._weeks_log = name
                return weekly
        return None

    def _usual_logs(self) -> list[str]:
        """Looked for only when needed, so that a run on the reader's own logs downloads nothing."""
        return list(PAPER_LOGS if self.have(*PAPER_LOGS) else SITES)

    def __repr__(self) -> str:
        return f"profile {self.profile.name}; logs {', '.join(self.sites)}; seeds {self.seeds}"

    def domains(
        self,
        features: Callable[[pd.DataFrame], pd.DataFrame] = paper_features,
        edges: ArrayLike = EDGES,
    ) -> dict[str, Domain]:
        return {
            name: Domain.of(name, self.log(name), features(self.log(name)), edges=edges)
            for name in self.sites
        }

    def months(self) -> list[tuple[str, str]]:
        """The (log, month) pairs for Table 2."""
        if self._weeks_log:
            logs = [self._weeks_log]
        else:
            wanted = (
                WEEKS_LOGS if self.profile.name == "paper" and not self._month else WEEKS_LOGS[:1]
            )
            logs = [name for name in wanted if self.have(name)] or ["synthetic-A"]
        return [(name, self._month or busiest_month(self.log(name))) for name in logs]

    def weeks(self, name: str, month: str) -> dict[str, Domain]:
        return week_domains(name, self.log(name), month)

    def run(self, tasks: Iterable[Task]) -> pd.DataFrame:
        return run_tasks(tasks, self.out / "runs", self.n_jobs, self.scheduler)

    def keep(self, runs: pd.DataFrame) -> pd.DataFrame:
        """Save a whole study under results/, in the form of the committed records."""
        save_results(runs, self.out / "results")
        return runs


def both_ways(names: Iterable[str]) -> list[tuple[str, str]]:
    """Every ordered pair, in the order of the paper's tables."""
    return [pair for a, b in combinations(names, 2) for pair in ((a, b), (b, a))]


def smallest_week(jobs: pd.DataFrame, month: str) -> int:
    return min(int(rows.sum()) for rows in week_rows(jobs, month).values())


def _as_list(what: str, value: Any) -> list[Any]:
    if (
        isinstance(value, str) and "," in value and not places(value)
    ):  # papermill's -p makes no lists
        value = [int(item) if item.isdecimal() else item for item in re.split(r"\s*,\s*", value)]
    items = list(dict.fromkeys(value)) if isinstance(value, list | tuple | range) else [value]
    if not items:
        raise ValueError(f"{what} is empty; give one or more, or leave it out")
    return items
