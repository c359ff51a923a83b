"""A job's state, as schedulers spell it or as slurmdbd numbers it."""

import re

import numpy as np
import pandas as pd

# Of a state and its flags, the first here wins. `repeats` settles the first three.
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
_CODES = (
    "pending running suspended completed cancelled failed timeout node_fail preempted boot_fail "
    "deadline oom"
).split()
_FLAGS = {0x400: "requeued", 0x2000: "resizing", 0x80000: "revoked"}


def statuses(states: pd.Series, numbered: bool) -> np.ndarray:
    """Our status for each state; `numbered` says that they may be slurmdbd's codes."""
    codes, distinct = pd.factorize(states)
    return np.array([*(_status(state, numbered) for state in distinct), "unknown"], object)[codes]


def _status(state: str, numbered: bool) -> str:
    # The first word of each part, as in "CANCELLED by 500" or "PENDING,REQUEUED".
    words = set(re.findall(r"(?:^|[+,]) *([^ +,]+)", state.lower()))
    if numbered and (digits := re.fullmatch(r"(\d{1,10})(\.0)?", state)):
        number = int(digits[1])
        words = {word for code, word in enumerate(_CODES) if number & 0xFF == code}
        words |= {word for flag, word in _FLAGS.items() if number & flag}
    if {"pending", "requeued"} <= words:
        return "withdrawn"  # the job went back to the queue, under a record of its own
    for status, spellings in _SPELLINGS.items():
        if words.intersection(spellings.split()):
            return status
    return "unknown"
