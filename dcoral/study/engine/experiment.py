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
from dcoral.features.paper import paper_features, pbs_features
from dcoral.labels import EDGES
from dcoral.logs.sources.synthetic import SITES
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.log_cache import LogCache, matching_paths
from dcoral.study.engine.profiles import PROFILES
from dcoral.study.engine.records import save_results
from dcoral.study.engine.runner import Task, run_tasks
from dcoral.study.engine.weeks import (
    busiest_month,
    check_month,
    check_weeks,
    smallest_week,
    week_rows,
)

PAPER_LOGS = ("CTC", "KTH", "SDSC")
WEEKS_LOGS = ("Leuven", "Curie", "Mason")  # for Table 2; the shorter profiles take the first alone
FEWEST_IN_A_WEEK = 20
Logs = str | Path | Sequence[str | Path] | None


class Experiment:
    """The settings of a run: its profile, logs, seeds and output folder.

    These are also the notebooks' parameters. Under ``smoke``, and where the real logs cannot be
    had, synthetic sites stand in for the default logs.

    Parameters
    ----------
    profile : {"smoke", "quick", "paper"}
        How much data and training.
    out : str or pathlib.Path, optional
        Where to write; by default ``output/PROFILE``.
    sources, targets : str, pathlib.Path or list, optional
        The logs to train on and to predict: known names or paths, in a list or with commas. Each
        defaults to CTC, KTH and SDSC. A relative path is looked for in the current folder, and
        then in each one above it.
    seeds : int or list of int, optional
        By default the profile's.
    weeks_log : str or pathlib.Path, optional
        The log for Table 2. By default it is the first log given that has 20 finished jobs in
        each of the three weeks, or KU Leuven's if none is given.
    month : str, optional
        The month for Table 2, as ``2019-04``; by default the one whose smallest week is fullest.
    columns, timezone : optional
        As for `dcoral.read_log`, for the logs that are given by path.
    n_jobs : int, optional
        Processes, or -1 for one per core; by default the profile's.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the fits.

    Attributes
    ----------
    log : callable
        ``log(name)`` returns one of the logs as a job table, unfinished jobs included.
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
        self.out = output_folder(out or output_folder() / profile)
        self.seeds = _as_list("seeds", self.profile.seeds if seeds is None else seeds)
        for seed in self.seeds:
            check_count("each of seeds", seed, least=0)
        if n_jobs not in (None, -1):
            check_count("n_jobs", n_jobs)
        if month is not None:
            check_month(month)
        if not isinstance(columns, Mapping | str | None):
            raise ValueError(
                f'columns is {columns!r}; write it as "user=login,requested=limit:minutes"'
            )
        self.n_jobs = n_jobs or self.profile.n_jobs
        self.scheduler = scheduler
        self.logs = LogCache(self.profile, columns=columns, timezone=timezone)
        self.have = self.logs.have
        self.name = self.logs.name
        self.log = self.logs.log
        self._month = month
        self._weeks_log = None if weeks_log is None else self.name(weeks_log, "weeks_log")
        self._sources = self._names("sources", sources)
        self._targets = self._names("targets", targets)
        if self._sources and self._targets and not self.pairs:
            raise ValueError(
                "sources and targets make no pair: a target must differ from its source"
            )

    def _names(self, parameter: str, logs: Logs) -> list[str]:
        if logs is None:
            return []
        return [self.name(log, parameter) for log in _as_list(parameter, logs)]

    def _usual_logs(self) -> list[str]:
        """Looked for only when needed, so that a run on the reader's own logs downloads nothing."""
        return list(PAPER_LOGS if self.have(*PAPER_LOGS) else SITES)

    def __repr__(self) -> str:
        return f"profile {self.profile.name}; logs {', '.join(self.sites)}; seeds {self.seeds}"

    @property
    def sources(self) -> list[str]:
        """The names of the logs to train on."""
        return self._sources or self._usual_logs()

    @property
    def targets(self) -> list[str]:
        """The names of the logs to predict."""
        return self._targets or self._usual_logs()

    @property
    def given(self) -> list[str]:
        """The targets and sources that were named, and not left to their defaults."""
        return list(dict.fromkeys(self._targets + self._sources))

    @property
    def sites(self) -> list[str]:
        """The sources and the targets, each once."""
        return list(dict.fromkeys(self.sources + self.targets))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Every (source, target), in the order of the paper's tables."""
        return [(s, t) for s, t in both_ways(self.sites) if s in self.sources and t in self.targets]

    def first_pair(self) -> Self:
        """Return the same experiment, cut down to its first source and target."""
        cut = copy.copy(self)
        cut._sources, cut._targets = ([name] for name in self.pairs[0])
        return cut

    def between_weeks(self) -> Self | None:
        """Return the experiment for Table 2, or None if no log that was given has the weeks."""
        if self._weeks_log or not self.given:
            for name, month in self.months():
                check_weeks(name, self.log(name), month)
            return self
        for name in self.given:
            if smallest_week(self.log(name), self._month_of(name)) >= FEWEST_IN_A_WEEK:
                weekly = copy.copy(self)
                weekly._weeks_log = name
                return weekly
        return None

    def domains(
        self,
        features: Callable[[pd.DataFrame], pd.DataFrame] = paper_features,
        edges: ArrayLike = EDGES,
    ) -> dict[str, Domain]:
        """Return each site's finished jobs, with their features and classes, for `grid`.

        Parameters
        ----------
        features : callable
            Takes a job table, and returns a table of numbers with the same index.
        edges : array-like
            Where the classes of unused time meet, in seconds.

        Returns
        -------
        dict
            By site. A domain has the features as ``X`` and the classes as ``y``.
        """
        return {
            name: Domain.of(name, self.log(name), features(self.log(name)), edges=edges)
            for name in self.sites
        }

    def months(self) -> list[tuple[str, str]]:
        """Return each (log, month) of Table 2."""
        if self._weeks_log:
            logs = [self._weeks_log]
        else:
            every = self.profile.name == "paper" and not self._month
            logs = list(filter(self.have, WEEKS_LOGS if every else WEEKS_LOGS[:1]))
        return [(name, self._month_of(name)) for name in logs or ["synthetic-A"]]

    def _month_of(self, name: str) -> str:
        return self._month or busiest_month(self.log(name))

    def weeks(self, name: str, month: str) -> dict[str, Domain]:
        """Return the domains M2, M3 and M4 of a log's month, with `dcoral.pbs_features`."""
        jobs = self.log(name)
        check_weeks(name, jobs, month)
        X = pbs_features(jobs)
        weeks = week_rows(jobs, month)
        return {week: Domain.of(week, jobs, X, rows) for week, rows in weeks.items()}

    def run(self, tasks: Iterable[Task]) -> pd.DataFrame:
        """Run the tasks of `grid`, and return their records, with the columns of `load_results`.

        Each fit is saved under ``runs/`` as it ends. It is reused while its settings, its data,
        dcoral's code and the libraries' versions stay the same. A fit that holds a function or
        class from outside dcoral and scikit-learn is always run again.
        """
        return run_tasks(tasks, self.out / "runs", self.n_jobs, self.scheduler)

    def keep(self, runs: pd.DataFrame) -> pd.DataFrame:
        """Save a whole study under ``results/``, as the committed ones are, and return it."""
        save_results(runs, self.out / "results")
        return runs


def both_ways(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return every ordered pair, in the order of the paper's tables."""
    return [pair for a, b in combinations(names, 2) for pair in ((a, b), (b, a))]


def _as_list(parameter: str, value: Any) -> list[Any]:
    # papermill's -p makes no lists.
    if isinstance(value, str) and "," in value and not matching_paths(value):
        value = [int(item) if item.isdecimal() else item for item in re.split(r"\s*,\s*", value)]
    if not isinstance(value, list | tuple | range):
        return [value]
    if not value:
        raise ValueError(f"{parameter} is empty; give one or more, or leave it out")
    return list(dict.fromkeys(value))
