"""What makes two runs the same: their settings, their data, and the code that they reach."""

import ast
import hashlib
import inspect
import sys
import textwrap
import uuid
from collections.abc import Hashable
from functools import cache
from types import FunctionType
from typing import Any, cast

import numpy as np


def describe(value: Any, code: dict[str, str]) -> Any:
    """Settings as JSON, adding the code behind them to `code`.

    A reader's own function or class cannot be described, so its runs are never reused.
    """
    if value is None or isinstance(value, str | int | float | np.number):
        return value.item() if isinstance(value, np.number) else value
    if isinstance(value, dict):
        return {name: describe(item, code) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, code) for item in value]
    maker = value if inspect.isfunction(value) or inspect.isclass(value) else type(value)
    _follow(maker, code)
    if _package(maker) == "dcoral" and maker is value:
        return value.__name__
    if _package(maker) == "dcoral" and hasattr(value, "fingerprint"):
        return value.fingerprint
    if (
        _package(maker) in ("dcoral", "sklearn")
        and maker is not value
        and hasattr(value, "get_params")
    ):
        return {"class": maker.__name__, **describe(value.get_params(deep=False), code)}
    return f"{maker.__name__} {uuid.uuid4().hex}"


def _package(value: Any) -> str:
    return (getattr(value, "__module__", None) or "").partition(".")[0]


def _follow(value: Any, code: dict[str, str]) -> None:
    """Note a function or class of ours, and all that it names in turn, wherever that is kept."""
    value = inspect.unwrap(value)
    if _package(value) != "dcoral" or not isinstance(value, FunctionType | type):
        return
    digest, names = _read(cast(Hashable, value))
    if digest in code:
        return
    code[digest], scope = value.__name__, vars(sys.modules[value.__module__])
    for name, attribute in names:
        found = scope.get(name)
        if inspect.ismodule(found):
            found = getattr(found, attribute, None) if found.__name__.startswith("dcoral") else None
        if callable(found):
            _follow(found, code)
        elif (attribute if name.islower() else name).isupper() and " at 0x" not in repr(found):
            code[repr(found)] = (
                name  # a constant; a table of functions counts through the settings that name one
            )


@cache
def _read(value: Any) -> tuple[str, set[tuple[str, str]]]:
    """A hash of the code without its comments and docstrings, and the names and dotted names in it."""
    tree, names = ast.parse(textwrap.dedent(inspect.getsource(value))), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            del node.body[0]
        elif isinstance(node, ast.Name):
            names.add((node.id, ""))
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.add((node.value.id, node.attr))
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), names
