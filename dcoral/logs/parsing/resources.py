"""What a job asked for and what it held, from a table's own columns or from Slurm's TRES."""

import math
import re
from functools import partial

import numpy as np

from dcoral.logs.context import STAND_IN, LogError
from dcoral.logs.parsing import scalars
from dcoral.logs.parsing.numbers import NUMERIC, bare_numbers, number_parser, numbers
from dcoral.logs.parsing.raw_records import RawRecords, first_known

_TRES_IDS = {
    "cpu": "1",
    "mem": "2",
    "node": "4",
}  # as slurmdbd stores them; a GPU's id differs by site
_PREFIXES = {None: "m", "slurmdbd": "m", "bytes": "", "kb": "k", "mb": "m", "gb": "g", "tb": "t"}
_PER_CPU = 1 << 63  # slurmdbd's flag on a memory request


def resources(
    raw: RawRecords, memory_unit: str | None, comma_decimals: bool
) -> dict[str, np.ndarray]:
    def column(name: str) -> np.ndarray:
        return numbers(raw, name, comma_decimals, needed=name == "procs")

    def in_tres(
        resource: str, name: str = "tres" if "tres" in raw else "allocated_tres"
    ) -> np.ndarray:
        return raw.parse(name, partial(_tres, resource=resource), needed=False)

    procs = first_known(column("procs"), in_tres("cpu", "tres"))
    nodes = first_known(column("nodes"), in_tres("node", "tres"))
    allocated = first_known(column("allocated"), in_tres("cpu", "allocated_tres"))
    held_nodes = first_known(column("allocated_nodes"), in_tres("node", "allocated_tres"))
    if "procs" not in raw and np.isnan(first_known(procs, allocated)).all() and len(procs):
        raw.context.note("the log has no processor counts, so each node counts as one")
        procs, allocated = nodes, held_nodes
    if (np.isnan(procs) & (allocated > 0)).any():
        raw.context.note(STAND_IN)
    if "tres" not in raw and raw.text("allocated_tres").notna().any():
        raw.context.note(
            "the log has no ReqTRES, so the GPUs and memory that a job held stand in for missing requests"
        )
    procs, nodes = first_known(procs, allocated), first_known(nodes, held_nodes)
    raw.reject(procs % 1 > 0, "procs", "the width is not a whole number")
    memory = _memory(raw, memory_unit, comma_decimals, procs, nodes)
    return {
        "procs": procs,
        "allocated": allocated,
        "nodes": nodes,
        "gpus": first_known(column("gpus"), in_tres("gpu")),
        "memory": np.where(memory > 0, memory, first_known(in_tres("mem"), memory)),
    }


def _tres(text: str, resource: str) -> float:
    """One resource of cpu=8,mem=32G,gres/gpu:a100=2, or of the older gpu:a100:2."""
    text = re.sub(r"\bgpu(?=,|$)", "gpu:1", text.replace("PER_NODE:", ""))
    amounts = dict(re.findall(r"([^,=]+)[=:]([\d.]+[A-Z]?)(?=,|$)", text))
    if resource != "gpu":
        amount = amounts.get(resource) or amounts.get(_TRES_IDS[resource], "")
        return scalars.mebibytes(amount, "m") if resource == "mem" else scalars.count(amount)
    if any(name.isdecimal() for name in amounts):
        return math.nan
    gpus = {
        name: scalars.count(n)
        for name, n in amounts.items()
        if re.fullmatch(r"(gres[/:])?gpu(:.+)?", name)
    }
    return gpus.get(
        "gres/gpu", sum(gpus.values())
    )  # the total, where it is given, includes the models


def _memory(
    raw: RawRecords, unit: str | None, comma_decimals: bool, procs: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """MiB for the whole job. Older Slurm ends the value in c, for each CPU, or n, for each node."""
    if "memory" not in raw:
        return raw.parse("memory")
    if unit not in _PREFIXES:
        raise LogError(
            f"the unit of memory is {unit!r}; choose from {', '.join(filter(None, _PREFIXES))}"
        )

    def spelt_out(text: str) -> str:
        if flagged := re.match(
            r"-?\d{19,20}", text
        ):  # negative, where it was saved as a signed number
            return f"{amount}c" if (amount := int(flagged[0]) % _PER_CPU) < 2**32 else ""
        return text + "n" if unit == "slurmdbd" and text[-1].isdigit() else text

    def size(text: str) -> float:
        amount = spelt_out(text).rstrip("cn?")
        amount = f"{plain(amount):f}" if re.fullmatch(NUMERIC, amount) else amount.replace(",", ".")
        return (
            mib if (mib := scalars.mebibytes(amount, _PREFIXES[unit])) < 2**40 else math.nan
        )  # a rounded flag

    plain = (
        number_parser(raw, "memory", comma_decimals) if bare_numbers(raw, "memory").any() else float
    )
    each = raw.parse("memory", lambda text: "cn".find(spelt_out(text)[-1]), needed=False)
    return raw.parse("memory", size, needed=False) * np.select(
        [each == 0, each == 1], [procs, np.fmax(nodes, 1)], 1
    )
