"""What makes two fits the same: their settings, their data, and the code that they can reach."""

import dis
import hashlib
import inspect
import os
import pickle
import sys
import sysconfig
import uuid
from functools import cache
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

from dcoral.common.files import PACKAGE

# A change to these parts reruns nothing, but for a fit that holds one of their functions.
OUT_OF_REACH = {
    *("site", "scheduler", "workload", "studies", "display", "commands"),
    *("cli.py", "plots.py", "style.py", "reproduce.py", "publish.py", "catalogue.py"),
}
INSTALLED = (str(PACKAGE), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


def source_hash() -> str:
    """Return a hash of the package's code that a fit can reach, and of the shipped network."""
    digest = hashlib.sha256()
    for path in sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.safetensors")]):
        if OUT_OF_REACH.isdisjoint(path.relative_to(PACKAGE).parts):
            digest.update(path.read_bytes())
    return digest.hexdigest()


# A notebook may go on running this code after the files have been edited.
SOURCE_AT_IMPORT = source_hash()


def key_of(value: Any) -> str:
    """Return a hash of a value; or a random one, so that nothing is reused, if it has none."""
    digest = hashlib.sha256()
    try:
        _Hasher(SimpleNamespace(write=digest.update)).dump(value)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError):
        return uuid.uuid4().hex[:20]
    return digest.hexdigest()[:20]


class _Hasher(pickle.Pickler):
    """Walks a value as pickle does, but into a reader's own code too. Nothing is ever loaded."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, str | os.PathLike) and os.path.isfile(value):  # a model may read it
            return sys.intern(f"{value} {os.path.getmtime(value)}")
        if type(value) is str:
            return sys.intern(value)  # or the hash would depend on which strings are one object
        if type(value) in (set, frozenset) and all(type(item) is str for item in value):
            return sorted(value)  # each process has its own order
        if type(value).__module__.startswith("dcoral.") and hasattr(value, "fingerprint"):
            return sys.intern(value.fingerprint)
        return None

    def reducer_override(self, value: Any) -> Any:
        if value is str:
            return NotImplemented
        if isinstance(value, CodeType):
            if any(step.opname == "IMPORT_NAME" for step in dis.get_instructions(value)):
                raise TypeError("what it imports cannot be seen")
            return str, (value.co_code, value.co_consts, value.co_names, value.co_varnames)
        if inspect.isfunction(value) or inspect.isclass(value) or inspect.ismodule(value):
            name = getattr(value, "__qualname__", value.__name__)
            return str, (name,), _library(inspect.getmodule(value)) or _contents(value)
        if isinstance(value, staticmethod | classmethod | property):
            return str, (value.fget if isinstance(value, property) else value.__func__,)
        if type(value).__module__.startswith("torch") and hasattr(value, "untyped_storage"):
            return str, (np.asarray(value.tolist()),)  # its own pickle holds an address
        return NotImplemented


@cache
def _library(module: Any) -> str:
    """Return an installed module's name and version, or "" for a reader's or a study's own."""
    name = getattr(module, "__name__", "__main__")
    is_installed = str(getattr(module, "__file__", PACKAGE)).startswith(INSTALLED)
    if name == "__main__" or name.startswith("dcoral.study.studies") or not is_installed:
        return ""
    top = sys.modules[name.partition(".")[0]]
    return f"{name} {getattr(top, '__version__', '')}"


def _contents(own: Any) -> list[Any]:
    """Return all that a reader's function, class or module is made of."""
    if inspect.isfunction(own):
        read = {name: own.__globals__.get(name) for name in sorted(_globals(own.__code__))}
        enclosed = [cell.cell_contents for cell in own.__closure__ or ()]
        return [own.__code__, own.__defaults__, own.__kwdefaults__, vars(own), enclosed, read]
    members = {
        name: member
        for name, member in vars(own).items()
        if inspect.isfunction(member) or not name.startswith(("__", "_abc_"))
    }
    return [getattr(own, "__bases__", ()), members]


def _globals(code: CodeType) -> set[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return names.union(*(_globals(part) for part in code.co_consts if isinstance(part, CodeType)))


def describe(value: Any) -> Any:
    """Return settings as JSON, for people to read."""
    if isinstance(value, np.number):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, dict):
        return {str(name): describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(describe, value))
    if inspect.isfunction(value) or inspect.isclass(value):
        return f"{value.__module__}.{value.__name__}"
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    settings = value.get_params(deep=False) if hasattr(value, "get_params") else {}
    return {"class": type(value).__name__, **describe(settings)}
