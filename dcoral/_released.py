"""Import paths that a release had, for readers' notebooks. Nothing in the package uses them."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A released module, and those that now hold its names.
MOVED = {
    **{name: f"common.{name}" for name in ("checks", "files", "resampling", "style")},
    **{f"logs.{name}": f"logs.sources.{name}" for name in ("download", "synthetic", "writers")},
    **{f"site.{name}": f"scheduler.{name}" for name in ("choices", "comparison", "waits")},
    **{
        f"study.{name}": f"study.engine.{name}"
        for name in (
            "domains",
            "experiment",
            "profiles",
            "records",
            "runner",
            "tables",
            "verdicts",
            "weeks",
        )
    },
    "logs.catalogue": "logs.sources.known",
    "logs.columns": "logs.parsing.headers",
    "logs.reading": "logs.context",
    "features.relative": "history.inputs",
    "models.attention": "history.layers",
    "models.history": "history.network",
    "models.online": "history.online",
    "models.storage": "history.storage",
    "site.calibration": "history.calibration",
    "site.habits": "workload.habits",
    "site.workload_plots": "workload.plots site.plots",
    "site.policies": "scheduler.replay",
    "site.predictions": "history.predict",
    "site.schedule_plots": "scheduler.plots",
    "study.grid": "study.engine.fits study.engine.grid",
    "study.metrics": "scoring.metrics",
}
RENAMED = {"ReadContext": "Reading"}


class ReleasedModule(ModuleType):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Importing the path `dcoral.study.grid` hides the function of that name, so stand in."""
        own_name = self.__name__.rpartition(".")[2]
        return getattr(self, own_name)(*args, **kwargs)


class ReleasedPaths(MetaPathFinder, Loader):
    """Answers an import of a released path with the names of the modules that replaced it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        return ModuleSpec(name, self) if package == "dcoral" and inner in MOVED else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return ReleasedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        for home in MOVED[module.__name__.removeprefix("dcoral.")].split():
            for name, value in vars(import_module(f"dcoral.{home}")).items():
                if not name.startswith("__"):
                    setattr(module, name, value)
                if name in RENAMED:
                    setattr(module, RENAMED[name], value)


sys.meta_path.append(ReleasedPaths())
