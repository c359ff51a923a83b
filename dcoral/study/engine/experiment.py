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
from dcoral.features.causality import check_causal
from dcoral.features.paper import paper_features, pbs_features
from dcoral.labels import EDGES
from dcoral.logs.sources.synthetic import SITES
from dcoral.study.engine import stand_ins
from dcoral.study.engine.domains import Domain
from dcoral.study.engine.log_cache import LogCache, matching_paths
from dcoral.study.engine.profiles import PROFILES
from dcoral.study.engine.records import save_results
from dcoral.study.engine.runner import Task, run_tasks
from dcoral.study.engine.weeks import busiest_month, smallest_week, week_starts

PAPER_LOGS = ("CTC", "KTH", "SDSC")
WEEKS_LOGS = ("Leuven", "Curie", "Mason")  # for Table 2; the shorter profiles take the first alone
FEWEST_IN_A_WEEK = 20
Features = Callable[[pd.DataFrame], pd.DataFrame]


class Experiment:
    """The settings of a run: its profile, logs, seeds and output folder.

    These are also the notebooks' parameters. Under ``smoke``, and where the real logs cannot be
    had, synthetic sites stand in for the default logs. They write to ``synthetic/`` inside a folder
    that holds real results.

    Parameters
    ----------
    profile : {"smoke", "quick", "paper"}
        How much data and training.
    out : str or pathlib.Path, optional
        Where to write; by default ``output/PROFILE``, in the current folder.
    sources, targets : str, pathlib.Path, pandas.DataFrame or list, optional
        The logs to train on and to predict: known names, paths or job tables, in a list or with
        commas. Each defaults to CTC, KTH and SDSC. A relative path is looked for in the current
        folder, and then in each one above it.
    seeds : int or list of int, optional
        By default the profile's.
    weeks_log : str or pathlib.Path, optional
        The log for Table 2. By default it is each log given that has 20 finished jobs in each of
        the three weeks, or KU Leuven's if none is given.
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

    Examples
    --------
    >>> study.Experiment("smoke", sources="synthetic-A", targets="synthetic-B,synthetic-C").pairs
    [('synthetic-A', 'synthetic-B'), ('synthetic-A', 'synthetic-C')]
    """

    def __init__(
        self,
        profile: str = "quick",
        out: str | Path | None = None,
        sources: Any = None,
        targets: Any = None,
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
        self._out = output_folder(str(out or output_folder() / profile))
        seeds = _as_list("seeds", self.profile.seeds if seeds is None else seeds)
        self.seeds = list(dict.fromkeys(seeds))
        for seed in self.seeds:
            check_count("each of seeds", seed, least=0)
        if n_jobs not in (None, -1):
            check_count("n_jobs", n_jobs)
        if month is not None and not re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", str(month)):
            raise ValueError(f"month is {month!r}; write it as 2019-04")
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

    def _names(self, parameter: str, logs: Any) -> list[str]:
        if logs is None:
            return []
        return list(dict.fromkeys(self.name(log, parameter) for log in _as_list(parameter, logs)))

    def _usual_logs(self) -> list[str]:
        """Looked for only when needed, so that a run on the reader's own logs downloads nothing."""
        return list(PAPER_LOGS if self.have(*PAPER_LOGS) else SITES)

    def __repr__(self) -> str:
        return f"profile {self.profile.name}; logs {', '.join(self.sites)}; seeds {self.seeds}"

    @property
    def out(self) -> Path:
        """The folder to write to."""
        return stand_ins.their_folder(self._out) if self.logs.stood_in else self._out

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

    @staticmethod
    def find(path: Any) -> Any:
        """Return the file that a path means, found as a log is; or if there is none, the value."""
        return next(iter(matching_paths(path)), path)

    def first_pair(self) -> Self:
        """Return the same experiment, cut down to its first source and target."""
        cut = copy.copy(self)
        cut._sources, cut._targets = ([name] for name in self.pairs[0])
        return cut

    def with_profile(self, **changes: Any) -> Self:
        """Return the same experiment with other ``source_jobs``, ``target_jobs`` or ``effort``."""
        changed = copy.copy(self)
        changed.profile = self.profile._replace(**changes)
        return changed

    def between_weeks(self) -> Self | None:
        """Return the experiment for Table 2, or None if no log that was given has the weeks."""
        return self if self.months() else None

    def domain(
        self,
        name: str,
        features: Features = paper_features,
        edges: ArrayLike = EDGES,
        check: bool = True,
    ) -> Domain:
        """Return one log as in `domains`. Any known log will do."""
        if not callable(features):
            raise ValueError("features must be the function that makes them; see also Domain.of")
        jobs = self.log(name)
        if check and features not in (paper_features, pbs_features):
            check_causal(features, jobs)
        X = features(jobs.copy())  # so that nothing it changes reaches the labels, or a later run
        return Domain.of(name, jobs, X, edges=edges, check=False)

    def domains(
        self,
        features: Features = paper_features,
        edges: ArrayLike = EDGES,
        check: bool = True,
    ) -> dict[str, Domain]:
        """Return each site's finished jobs, with their features and classes, for `grid`.

        Parameters
        ----------
        features : callable
            Takes a job table, and returns a table of numbers with the same index.
        edges : array-like
            Where the classes of unused time meet, in seconds.
        check : bool
            Whether to refuse features in which `dcoral.check_causal` finds a leak.

        Returns
        -------
        dict
            By site. A domain has the features as ``X`` and the classes as ``y``.
        """
        return {name: self.domain(name, features, edges, check) for name in self.sites}

    def weekly_logs(self) -> list[str]:
        """Return the logs that are tried for Table 2."""
        if self._weeks_log or self.given:
            return [self._weeks_log] if self._weeks_log else self.given
        every = self.profile.name == "paper" and not self._month
        return list(filter(self.have, WEEKS_LOGS if every else WEEKS_LOGS[:1])) or ["synthetic-A"]

    def months(self) -> list[tuple[str, str]]:
        """Return each (log, month) of Table 2. A log without the weeks is left out."""
        logs = self.weekly_logs()
        months = [(name, self._month or busiest_month(self.log(name))) for name in logs]
        fewest = 1 if self._weeks_log else FEWEST_IN_A_WEEK
        full = [
            (name, month)
            for name, month in months
            if smallest_week(self.log(name), month) >= fewest
        ]
        if not full and (self._month or self._weeks_log):
            raise self._no_weeks(*months[0])
        return full

    def weeks(self, name: str, month: str) -> dict[str, Domain]:
        """Return the domains M2, M3 and M4 of a log's month, with `dcoral.pbs_features`."""
        if not smallest_week(self.log(name), month):
            raise self._no_weeks(name, month)
        log = self.domain(name, pbs_features)
        return {
            week: log.between(start, start + pd.Timedelta(weeks=1), name=week)
            for week, start in week_starts(month).items()
        }

    def _no_weeks(self, name: str, month: str) -> ValueError:
        return ValueError(
            f"weeks_log and month: {name} has too few finished jobs in the three weeks after the "
            f"first Saturday of {month}. Its fullest month is {busiest_month(self.log(name))}"
        )

    def run(self, tasks: Iterable[Task]) -> pd.DataFrame:
        """Run the tasks of `grid`, and return their records, with the columns of `load_results`.

        Each fit is saved under ``runs/`` as it ends. It is reused while its settings, its data, the
        libraries' versions, dcoral's code, and your own code and the files that it names stay the
        same. One whose code holds an ``import``, or cannot be pickled, is always run again.
        """
        runs = run_tasks(tasks, self.out / "runs", self.n_jobs, self.scheduler)
        return runs.assign(profile=self.profile.name)

    def keep(self, runs: pd.DataFrame, name: str = "") -> pd.DataFrame:
        """Save a whole study under ``results/``, as the committed ones are, and return it.

        A table that holds no runs is saved as CSV, under `name`.
        """
        saved = runs
        if self.logs.stood_in:  # marked, since a reader's real log may be all that they name
            saved = runs.assign(stand_ins=" ".join(SITES))
        else:
            stand_ins.move_results_aside(self._out)
        save_results(saved, self.out / "results", name)
        return runs


def both_ways(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return every ordered pair, in the order of the paper's tables."""
    return [pair for a, b in combinations(names, 2) for pair in ((a, b), (b, a))]


def _as_list(parameter: str, value: Any) -> list[Any]:
    # papermill's -p makes no lists.
    if isinstance(value, str) and not matching_paths(value):
        items = [item.strip(" '\"") for item in value.strip("[]").split(",")]
        value = [int(item) if parameter == "seeds" and item.isdecimal() else item for item in items]
    if not isinstance(value, list | tuple | range):
        return [value]
    if not value:
        raise ValueError(f"{parameter} is empty; give one or more, or leave it out")
    return list(value)
