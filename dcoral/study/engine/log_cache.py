"""The logs of one experiment: what each is called, whether it can be had, and each read once."""

import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.logs import LogError, LogWarning, load_log
from dcoral.logs.sources.download import can_fetch
from dcoral.logs.sources.known import KNOWN_LOGS
from dcoral.study.engine.profiles import Profile


class LogCache:
    def __init__(self, profile: Profile, **options: Any) -> None:
        """`options` are `read_log`'s, for the logs that are given by path."""
        self.profile = profile
        self.options = options
        # All by the log's name.
        self.paths: dict[str, Path] = {}
        self.named_by: dict[str, str] = {}  # which parameter, for error messages
        self.tables: dict[str, pd.DataFrame] = {}
        self.available: dict[str, bool] = {}

    def have(self, *names: str) -> bool:
        """Return whether these public logs can be used. If one cannot, say why, once."""
        for name in names:
            if name not in self.available:
                self.available[name] = self.profile.name != "smoke" and can_fetch(name)
            if not self.available[name]:
                return False
        return True

    def name(self, log: str | Path, parameter: str = "log") -> str:
        """Return a known log's name, or a name for a path that is safe in a table or figure."""
        name = str(log)
        if log not in KNOWN_LOGS:
            path = _nearest(log, parameter)
            name = re.sub(r"[^\w-]+", "_", path.name.split(".")[0]).strip("-_") or "log"
            while name in KNOWN_LOGS or self.paths.setdefault(name, path) != path:
                name += "-2"
        self.named_by.setdefault(name, parameter)
        return name

    def log(self, name: str) -> pd.DataFrame:
        """Return a job table with its unfinished jobs, which the history features count."""
        if name not in self.tables:
            try:
                with warnings.catch_warnings(action="ignore", category=LogWarning):
                    self.tables[name] = self._read(name)
            except LogError as error:
                raise type(error)(f"{self.named_by.get(name, 'log')} ({name}): {error}") from None
            if name in self.paths:  # notebook 01 lists the notes on the known logs
                for note in self.tables[name].attrs["notes"]:
                    warnings.warn(f"{name}: {note}", LogWarning, stacklevel=2)
        return self.tables[name]

    def _read(self, name: str) -> pd.DataFrame:
        if name in self.paths:
            return load_log(self.paths[name], unfinished=True, **self.options)
        return load_log(name, unfinished=True, synthetic_jobs=self.profile.synthetic_jobs)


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
