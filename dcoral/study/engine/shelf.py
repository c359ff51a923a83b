"""The logs of one experiment: what each is called, whether it can be had, and each read once."""

import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from dcoral.logs import LogWarning, load_log
from dcoral.logs.sources.download import can_fetch
from dcoral.logs.sources.known import KNOWN_LOGS, check_log
from dcoral.study.engine.profiles import Profile


class Shelf:
    def __init__(self, profile: Profile, **options: Any) -> None:
        """`options` are `read_log`'s, for the logs that are given by path."""
        self.profile, self.options = profile, options
        self.paths: dict[str, Path] = {}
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

    def name(self, log: str | Path) -> str:
        """A known log's name, or one for a path that is safe in any table or figure."""
        check_log(log)
        if log in KNOWN_LOGS:
            return str(log)
        path = Path(log).expanduser().resolve()
        name = re.sub(r"[^\w-]+", "_", path.name.split(".")[0]).strip("-_") or "log"
        while name in KNOWN_LOGS or self.paths.setdefault(name, path) != path:
            name += "-2"
        return name

    def log(self, name: str) -> pd.DataFrame:
        """A job table, with its unfinished jobs: history features count those that are running."""
        if name not in self.logs:
            with warnings.catch_warnings():
                if name in self.paths:
                    self.logs[name] = load_log(self.paths[name], unfinished=True, **self.options)
                else:
                    warnings.simplefilter("ignore", LogWarning)  # notebook 01 lists the known logs' notes
                    self.logs[name] = load_log(name, unfinished=True, synthetic_jobs=self.profile.synthetic_jobs)
        return self.logs[name]
