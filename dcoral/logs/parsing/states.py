"""A job's state, as schedulers spell it or as slurmdbd numbers it."""

import re

import numpy as np
import pandas as pd

# Of a state and its flags, the first here wins. The first three describe an attempt, and `repeats` settles them.
_SPELLINGS = {
    "resizing": "resizing rs",
    "withdrawn": "revoked rv",
    "interrupted": "requeued rq preempted pr node_fail nf boot_fail bf",
    "completed": "completed complete cd done success finished",
    "timeout": "timeout to deadline",
    "cancelled": "cancelled canceled ca",
    "failed": "failed f out_of_memory out_of_me oom",
    "running": "running r suspended completing configuring",
    "queued": "queued pending pd q held waiting requeue_hold resv_del_hold special_exit",
}
_CODES = "pending running suspended completed cancelled failed timeout node_fail preempted boot_fail deadline oom"
_FLAGS = {0x400: "requeued", 0x2000: "resizing", 0x80000: "revoked"}


def statuses(states: pd.Series, numbered: bool) -> np.ndarray:
    codes, distinct = pd.factorize(states)
    return np.array([*(_status(state, numbered) for state in distinct), "unknown"], object)[codes]


def _status(state: str, numbered: bool) -> str:
    words = {part.strip().partition(" ")[0] for part in re.split(r"[+,]", state.lower())} - {
        ""
    }  # CANCELLED by 500
    if numbered and re.fullmatch(r"\d{1,10}", state := state.removesuffix(".0")):
        words = {word for code, word in enumerate(_CODES.split()) if int(state) & 0xFF == code}
        words |= {word for flag, word in _FLAGS.items() if int(state) & flag}
    if {
        "pending",
        "requeued",
    } <= words:  # the job went back to the queue, under a record of its own
        return "withdrawn"
    return next(
        (status for status, known in _SPELLINGS.items() if words & set(known.split())), "unknown"
    )
