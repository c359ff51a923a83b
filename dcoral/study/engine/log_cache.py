"""The logs of one experiment: what each is called, whether it can be had, and each read once."""

import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.common.checks import in_one_line
from dcoral.logs import LogError, LogWarning, load_log, read_log
from dcoral.logs.sources.download import can_fetch, fetch
from dcoral.logs.sources.known import KNOWN_LOGS
from dcoral.logs.sources.synthetic import SITES
from dcoral.logs.table import COLUMNS
from dcoral.study.engine.profiles import Profile
from dcoral.study.engine.stand_ins import TAKE_PART


class LogCache:
    def __init__(self, profile: Profile, **options: Any) -> None:
        """`options` are `read_log`'s, for the logs that are given by path."""
        self.profile = profile
        self.options = options
        # All by the log's name.
        self.paths: dict[str, Any] = {}  # or the table that was given in a path's place
        self.named_by: dict[str, str] = {}  # which parameter, for error messages
        self.tables: dict[str, pd.DataFrame] = {}
        self.available: dict[str, bool] = {}
        self.may_stand_in = True
        self.names_flags = False  # in its messages, as the command line needs

    @property
    def stood_in(self) -> bool:
        """Whether a log that was wanted could not be had, or an invented one was asked for."""
        is_asked_for = TAKE_PART in os.environ or not self.named_by.keys().isdisjoint(SITES)
        return is_asked_for or not all(self.available.values())

    def have(self, *names: str) -> bool:
        """Return whether these public logs can be used. If one cannot, say why, once."""
        for name in names:
            if name not in self.available:
                get = can_fetch if self.may_stand_in else fetch
                self.available[name] = self.profile.name != "smoke" and bool(get(name))
            if not self.available[name]:
                return False
        return True

    def name(self, log: Any, parameter: str = "log") -> str:
        """Return a known log's name, or a name for another that is safe in a table or figure."""
        name = str(log)
        if isinstance(log, pd.DataFrame):
            name = self._add("table", log)
        elif isinstance(log, Path) or name not in KNOWN_LOGS:
            with in_one_line():
                path = _nearest(name, parameter)
            stem = re.sub(r"[^\w-]+", "_", path.name.split(".")[0]).strip("-_") or "log"
            name = self._add(stem, sys.intern(str(path)))  # so that one path is one object
        self.named_by.setdefault(name, parameter)
        return name

    def _add(self, name: str, log: Any) -> str:
        while name in KNOWN_LOGS or self.paths.setdefault(name, log) is not log:
            name += "-2"
        return name

    def log(self, name: str) -> pd.DataFrame:
        """Return a job table with its unfinished jobs, which the history features count."""
        if name not in self.tables:
            with in_one_line(), warnings.catch_warnings(action="ignore", category=LogWarning):
                self.tables[name] = self._read(name)
            if name in self.paths:  # notebook 01 lists the notes on the known logs
                for note in self.tables[name].attrs["notes"]:
                    warnings.warn(f"{name}: {self._worded(note)}", LogWarning, stacklevel=2)
        return self.tables[name]

    def _read(self, name: str) -> pd.DataFrame:
        try:
            if name in self.paths:
                log = self.paths[name]
                is_job_table = set(COLUMNS) <= set(getattr(log, "columns", ()))
                return read_log(log, unfinished=True, **{} if is_job_table else self.options)
            return load_log(name, unfinished=True, synthetic_jobs=self.profile.synthetic_jobs)
        except LogError as error:
            parameter = self.named_by.get(name, "log")
            raise type(error)(f"{parameter} ({name}): {self._worded(str(error))}") from None

    def _worded(self, message: str) -> str:
        """Return a message about a log; in Python, with parameters in place of flags."""
        if self.names_flags:
            return message
        message = re.sub(r"--columns (?:'([^']+)'|(\S+=\S*\w))", r'columns = "\1\2"', message)
        return re.sub("--(columns|timezone)", r"the parameter \1", message)


def matching_paths(log: object) -> list[Path]:
    """Return the files that a path may mean: from this folder, and then from each one above it.

    JupyterLab's *Copy Path* starts from the server's folder, which is at or above the notebook's.
    """
    if not isinstance(log, str | Path) or log == "":
        return []
    paths = (folder / Path(log).expanduser() for folder in (Path.cwd(), *Path.cwd().parents))
    return list(dict.fromkeys(path.resolve() for path in paths if os.path.exists(path)))


def _nearest(log: str | Path, parameter: str) -> Path:
    found = matching_paths(log)
    if not found:
        raise LogError(
            f"{parameter}: {str(log)!r} is neither a file, a folder, nor one of "
            + ", ".join(KNOWN_LOGS)
        )
    if found != [Path(log).expanduser().resolve()] and Path(log).name not in ("", ".."):
        print(f"{parameter}: reading", ", not ".join(map(str, found)), file=sys.stderr)
    return found[0]
