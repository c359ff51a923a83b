"""Model files: safetensors, with versioned JSON in the header. `HistoryNetwork.save` has more."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from dcoral.common.files import atomic

FORMAT = 3  # the newest: 1 has three heads, 2 has the mixture, and 3 adds the setting mask_digits


class ModelError(ValueError):
    """A model file is missing, damaged, or from a newer release."""


def write_model(
    path: str | Path, arrays: dict[str, np.ndarray], about: dict[str, Any], version: int
) -> None:
    """Write one file, so that a save is all or nothing."""
    header = {"format": version, "about": about, "sha256": _checksum(arrays, about)}
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, {"dcoral": json.dumps(header)}))


def read_model(path: str | Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays, and what was saved about them, with the file's `format`."""
    if not Path(path).is_file():
        raise ModelError(f"{path}: no such model file")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["dcoral"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer = header["format"] > FORMAT
        intact = newer or header["sha256"] == _checksum(arrays, header["about"])
    except (SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path}: damaged, or not a dcoral model ({error})") from None
    if newer:
        raise ModelError(
            f"{path}: model format {header['format']} is newer than this dcoral's {FORMAT}; "
            "upgrade it"
        )
    if not intact:
        raise ModelError(f"{path}: damaged; its contents do not match their checksum")
    return arrays, header["about"] | {"format": header["format"]}


def _checksum(arrays: dict[str, np.ndarray], about: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()
