"""What a job asked for and what it held, from a table's own columns or from Slurm's TRES."""

import math
import re
from functools import partial

import numpy as np

from dcoral.logs.parsing import scalars
from dcoral.logs.parsing.numbers import NUMERIC, bare_numbers, check_unit, number_parser, numbers
from dcoral.logs.parsing.raw_records import RawRecords, first_known

_TRES_IDS = {"cpu": "1", "mem": "2", "node": "4"}  # slurmdbd's; a GPU's id differs by site
_PREFIXES = {"bytes": "", "kb": "k", "mb": "m", "gb": "g", "tb": "t", "slurmdbd": "m"}
_GPUS = re.compile(r"(?<![\w/-])((?:gres/)?gpu(?::[\w.-]+?)??)(?:[=:]([\d.]+K?))?(?=[,(]|$)")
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
    procs = raw.context.width(procs, allocated)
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


def _in_tres(raw: RawRecords, name: str, resource: str) -> np.ndarray:
    """A resource's amount in a list such as cpu=8,mem=32G, or slurmdbd's 1=8,2=32768."""
    parser = partial(scalars.mebibytes, bare="m") if resource == "mem" else scalars.count
    entry = re.compile(rf"(?:^|,)(?:{resource}|{_TRES_IDS[resource]})=([^,]*)")
    return raw.parse(name, lambda text: parser(entry.findall(text)[0]), needed=False)


def _gpu_count(text: str) -> float:
    """The GPUs in a bare number, in TRES such as gres/gpu:a100=2, or in the older gpu:a100:2."""
    if re.fullmatch(NUMERIC, text):
        return scalars.number(text)
    if text[0].isdigit() or text.endswith("+"):
        return math.nan  # slurmdbd's list, or one that fixed-width output cut short
    counts = {model: scalars.count(count or "1") for model, count in _GPUS.findall(text)}
    # The total, where it is given, includes the models.
    return counts.get("gres/gpu", sum(counts.values()))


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
    unit = raw.units.get("memory", "mb")
    check_unit("memory", unit, _PREFIXES)
    number = number_parser(raw, "memory")

    def size(text: str) -> float:
        amount = text.rstrip("cn?")
        if re.fullmatch(NUMERIC, amount):
            amount = f"{number(amount):f}"
        return scalars.mebibytes(amount.replace(",", "."), _PREFIXES[unit])

    if unit == "slurmdbd":
        raw.table["memory"] = raw.text("memory").map(_as_in_sacct, "ignore").astype("str")
    # Older Slurm ends a value in c if it is for each CPU, or in n if it is for each node.
    ends_with = raw.text("memory").str.endswith
    times = np.select([ends_with("c"), ends_with("n")], [procs, np.fmax(nodes, 1)], 1)
    memory = raw.parse("memory", size, needed=False) * times
    bare = bare_numbers(raw, "memory").to_numpy() & (memory > 0)
    memory[bare & (in_tres > 0)] = np.nan
    if "memory" not in raw.units and (memory[bare] > 0).any():
        memory[bare] = np.nan
        raw.context.note(
            "memory that has no unit is left unread; "
            "give its unit, as in --columns memory=COLUMN:mb (bytes, kb, gb, tb)"
        )
    memory[memory > 2**50] = np.nan  # a flag that was rounded
    return np.where(memory > 0, memory, first_known(in_tres, memory))


def _as_in_sacct(mem_req: str) -> str:
    """slurmdbd's amount is for each node, or for each CPU if it has the flag."""
    # A flagged amount is negative where it was saved as a signed number.
    if flagged := re.match(r"-?\d{19,20}", mem_req):
        return f"{int(flagged[0]) % _PER_CPU}c"
    return mem_req + "n" if mem_req[-1].isdigit() else mem_req
