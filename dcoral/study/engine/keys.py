"""What makes two fits the same: their settings, their data, and the code that they can reach."""

import hashlib
import inspect
import uuid
from typing import Any

import numpy as np

from dcoral.common.files import PACKAGE

# No fit reaches these parts of the package, so a change to them reruns nothing.
OUT_OF_REACH = {"site", "workload", "plots.py", "commands", "cli.py"}


def source_hash() -> str:
    """Return a hash of the code that a fit can reach, and of the shipped network."""
    digest = hashlib.sha256()
    for path in sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.safetensors")]):
        if path.relative_to(PACKAGE).parts[0] not in OUT_OF_REACH:
            digest.update(path.read_bytes())
    return digest.hexdigest()


# A notebook may go on running this code after the files have been edited.
SOURCE_AT_IMPORT = source_hash()


def describe(value: Any) -> Any:
    """Return settings as JSON.

    What cannot be described, such as a reader's own function, gets a random name, so that its
    fits are never reused.
    """
    if isinstance(value, np.number):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, dict):
        return {name: describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(describe, value))
    maker = value if inspect.isfunction(value) or inspect.isclass(value) else type(value)
    package = str(maker.__module__).partition(".")[0]
    if maker is value:
        if package == "dcoral" and "<" not in maker.__qualname__:  # not a lambda or a closure
            return f"{maker.__module__}.{maker.__name__}"
    elif package == "dcoral" and hasattr(value, "fingerprint"):
        return value.fingerprint
    elif package in ("dcoral", "sklearn") and hasattr(value, "get_params"):
        return {"class": maker.__name__, **describe(value.get_params(deep=False))}
    return f"{maker.__name__} {uuid.uuid4().hex}"
