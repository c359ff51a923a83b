"""What a job asked for and what it held, from a table's own columns or from Slurm's TRES."""

import math
import re
from functools import partial

import numpy as np

from dcoral.logs.context import STAND_IN, LogError
from dcoral.logs.parsing import scalars
from dcoral.logs.parsing.numbers import NUMERIC, bare_numbers, number_parser, numbers
from dcoral.logs.parsing.raw_records import RawRecords, first_known

_TRES_IDS = {"cpu": "1", "mem": "2", "node": "4"}  # slurmdbd's; a GPU's id differs by site
_PREFIXES = {"bytes": "", "kb": "k", "mb": "m", "gb": "g", "tb": "t", "slurmdbd": "m"}
_PER_CPU = 1 << 63  # slurmdbd's flag on a memory request


def resources(raw: RawRecords) -> dict[str, np.ndarray]:
    """Each job's `procs`, `allocated`, `nodes`, `gpus` and `memory` (MiB), all as totals."""

    def count(name: str, tres: str, resource: str) -> np.ndarray:
        return first_known(numbers(raw, name, name == "procs"), _in_tres(raw, tres, resource))

    procs = count("procs", "tres", "cpu")
    nodes = count("nodes", "tres", "node")
    allocated = count("allocated", "allocated_tres", "cpu")
    held_nodes = count("allocated_nodes", "allocated_tres", "node")
    if "procs" not in raw and np.isnan(first_known(procs, allocated)).all() and len(procs):
        raw.context.note("the log has no processor counts, so each node counts as one")
        procs = nodes
        allocated = held_nodes
    if (np.isnan(procs) & (allocated > 0)).any():
        raw.context.note(STAND_IN)
    procs = first_known(procs, allocated)
    nodes = first_known(nodes, held_nodes)
    raw.reject(procs % 1 > 0, "procs", "the width is not a whole number")

    memory = _memory(raw, procs, nodes)
    if "tres" not in raw and raw.text("allocated_tres").notna().any():
        raw.context.note(
            "the log has no ReqTRES, so the memory held stands in for missing requests"
        )
        held = _in_tres(raw, "allocated_tres", "mem")
        memory = np.where(memory > 0, memory, first_known(held, memory))
    gpus = _gpus(raw, nodes)
    return {"procs": procs, "allocated": allocated, "nodes": nodes, "gpus": gpus, "memory": memory}


def _amounts(text: str) -> dict[str, str]:
    """The amount of each resource in cpu=8,mem=32G,gres/gpu:a100=2, or in the older gpu:a100:2."""
    if text.endswith("+"):
        raise ValueError("cut short by fixed-width output")
    text = re.sub(r"PER_[A-Z]+:|\(.*?\)", "", text)
    text = re.sub(r"\b(gpu(?::[A-Za-z][\w.-]*)?)(?=,|$)", r"\1:1", text)
    return dict(re.findall(r"([^,=]+)[=:]([\d.]+[A-Z]?)(?=,|$)", text))


def _in_tres(raw: RawRecords, name: str, resource: str) -> np.ndarray:
    parser = partial(scalars.mebibytes, bare="m") if resource == "mem" else scalars.count

    def amount(text: str) -> float:
        amounts = _amounts(text)
        return parser(amounts.get(resource) or amounts.get(_TRES_IDS[resource], ""))

    return raw.parse(name, amount, needed=False)


def _gpu_count(text: str) -> float:
    """The GPUs in a bare number, or in a list of TRES or GRES."""
    if re.fullmatch(NUMERIC, text):
        return scalars.number(text)
    amounts = _amounts(text)
    if any(name.isdecimal() for name in amounts):
        return math.nan
    gpus = {
        name: scalars.count(amount)
        for name, amount in amounts.items()
        if re.fullmatch(r"(gres[/:])?gpu(:.+)?", name)
    }
    # The total, where it is given, includes the models.
    return gpus.get("gres/gpu", sum(gpus.values()))


def _gpus(raw: RawRecords, nodes: np.ndarray) -> np.ndarray:
    """TRES list GPUs only at sites that account for them, so their 0 gives way to other columns."""
    tres, gres, held_tres, held = (
        raw.parse(name, _gpu_count, needed=False)
        for name in ("tres", "gres", "allocated_tres", "allocated_gpus")
    )
    for_each_node = ~raw.text("gres").str.contains("PER_JOB")
    gres = np.where(for_each_node, gres * np.fmax(nodes, 1), gres)
    asked = first_known(numbers(raw, "gpus", needed=False), np.where(tres > 0, tres, gres), tres)
    held = np.fmax(held, held_tres)
    if (asked > 0).any():
        return np.nan_to_num(asked) if "gres" in raw else asked
    if (held > 0).any():
        raw.context.note("the log shows no request for GPUs, so those held stand in")
    return np.fmax(asked, held)


def _memory(raw: RawRecords, procs: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """MiB requested for the whole job, from its own column or else from the TRES."""
    in_tres = _in_tres(raw, "tres", "mem")
    if "memory" not in raw:
        return in_tres
    memory = _memory_column(raw, procs, nodes)
    if "memory" not in raw.units:
        no_unit = bare_numbers(raw, "memory").to_numpy() & (memory > 0)
        memory[no_unit & (in_tres > 0)] = np.nan
        assumed = no_unit & ~np.isnan(memory)
        if 2 * (assumed & (memory >= 1e6 * procs)).sum() > assumed.sum():
            raise raw.ambiguous(
                "memory",
                assumed,
                "is too much to be in MiB; "
                "give its unit, as in --columns memory=COLUMN:bytes (kb, mb, gb)",
            )
    return np.where(memory > 0, memory, first_known(in_tres, memory))


def _memory_column(raw: RawRecords, procs: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Older Slurm ends a value in c if it is for each CPU, or in n if it is for each node."""
    unit = raw.units.get("memory", "mb")
    if unit not in _PREFIXES:
        raise LogError(f"the unit of memory is {unit!r}; choose from {', '.join(_PREFIXES)}")
    number = number_parser(raw, "memory")

    def as_in_sacct(text: str) -> str:
        # A flagged amount is negative where it was saved as a signed number.
        if flagged := re.match(r"-?\d{19,20}", text):
            amount = int(flagged[0]) % _PER_CPU
            return f"{amount}c" if amount < 2**32 else ""
        return text + "n" if unit == "slurmdbd" and text[-1].isdigit() else text

    def size(text: str) -> float:
        amount = as_in_sacct(text).rstrip("cn?")
        if re.fullmatch(NUMERIC, amount):
            amount = f"{number(amount):f}"
        mebibytes = scalars.mebibytes(amount.replace(",", "."), _PREFIXES[unit])
        return mebibytes if mebibytes < 2**50 else math.nan  # a flag that was rounded

    ending = raw.parse("memory", lambda text: ord(as_in_sacct(text)[-1]), needed=False)
    times = np.select([ending == ord("c"), ending == ord("n")], [procs, np.fmax(nodes, 1)], 1)
    return raw.parse("memory", size, needed=False) * times
