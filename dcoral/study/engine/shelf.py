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


class Shelf:
    def __init__(self, profile: Profile, **options: Any) -> None:
        """`options` are `read_log`'s, for the logs that are given by path."""
        self.profile, self.options = profile, options
        self.paths: dict[str, Path] = {}
        self.parameters: dict[
            str, str
        ] = {}  # for each log that was named, the parameter that named it
        self.logs: dict[str, pd.DataFrame] = {}
        self.available: dict[str, bool] = {}

    def have(self, *names: str) -> bool:
        """Whether these public logs are to be used. Says why not, once, if one cannot be had."""
        for name in names:
            if name not in self.available:
                self.available[name] = self.profile.name != "smoke" and can_fetch(name)
            if not self.available[name]:
                return False
        return True

    def name(self, log: str | Path, parameter: str = "log") -> str:
        """A known log's name, or one for a path that is safe in any table or figure. Errors name `parameter`."""
        if log in KNOWN_LOGS:
            name = str(log)
        else:
            path = _found(log, parameter)
            name = re.sub(r"[^\w-]+", "_", path.name.split(".")[0]).strip("-_") or "log"
            while name in KNOWN_LOGS or self.paths.setdefault(name, path) != path:
                name += "-2"
        self.parameters.setdefault(name, parameter)
        return name

    def log(self, name: str) -> pd.DataFrame:
        """A job table, with its unfinished jobs: history features count those that are running."""
        if name not in self.logs:
            options = (
                self.options
                if name in self.paths
                else {"synthetic_jobs": self.profile.synthetic_jobs}
            )
            try:
                with warnings.catch_warnings(action="ignore", category=LogWarning):
                    self.logs[name] = load_log(
                        self.paths.get(name, name), unfinished=True, **options
                    )
            except LogError as error:
                raise type(error)(f"{self.parameters.get(name, 'log')} ({name}): {error}") from None
            for note in (
                self.logs[name].attrs["notes"] if name in self.paths else ()
            ):  # notebook 01 lists the others'
                warnings.warn(f"{name}: {note}", LogWarning, stacklevel=2)
        return self.logs[name]

    def read_named(self) -> None:
        """Read every log that was named, so that a bad one fails before any work is done."""
        for name in self.parameters:
            self.log(name)


def places(log: object) -> list[Path]:
    """Where a path exists, nearest first. JupyterLab's *Copy Path* starts from its own folder, at or above ours."""
    if not isinstance(log, str | Path) or log == "":
        return []
    paths = (folder / Path(log).expanduser() for folder in (Path.cwd(), *Path.cwd().parents))
    return list(dict.fromkeys(path.resolve() for path in paths if os.path.exists(path)))


def _found(log: str | Path, parameter: str) -> Path:
    if not (found := places(log)):
        raise LogError(
            f"{parameter}: {str(log)!r} is neither a file, a folder, nor one of {', '.join(KNOWN_LOGS)}"
        )
    if found != [Path(log).expanduser().resolve()] and Path(log).name not in ("", ".."):
        print(
            f"{parameter}: reading {found[0]}" + "".join(f", not {other}" for other in found[1:]),
            file=sys.stderr,
        )
    return found[0]
