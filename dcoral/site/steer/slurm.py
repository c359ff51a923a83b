"""Slurm's own commands: what the controller knows, and the one field that is ever written."""

import os
import pwd
import re
import subprocess
import warnings
from collections.abc import Mapping
from subprocess import PIPE
from typing import TextIO

import numpy as np
import pandas as pd

from dcoral.logs.parsing.scalars import duration

TIMEOUT = 30  # seconds for any one command
BECOME_OPERATOR = (
    "run it as root, or as a user given `sacctmgr modify user NAME set AdminLevel=Operator`"
)

# Each field that is asked for, and all that it may hold. None is free text, so a job cannot forge a line.
_ID, _TIME, _NAME = r"\d{1,10}", r"\d{1,11}|N/A|Unknown|None|NONE", r"[^|]+"
_SQUEUE = {
    "JobID": _ID,
    "ArrayJobID": _ID,
    "HetJobID": _ID + "|N/A",
    "UserName": _NAME,
    "Partition": _NAME,
    "State": r"[A-Z_]+",
    "SubmitTime": r"\d{1,11}",
    "EligibleTime": _TIME,
    "Dependency": r"[^|]*",
    "AccrueTime": _TIME,
    "StartTime": _TIME,
    "TimeLimit": r"(?:\d+-)?(?:\d+:)?\d+:\d\d|[A-Za-z_]+",
    "NumCPUs": r"\d+",
    "PriorityLong": r"\d+",
}
_FACTORS = (
    "%A %S %B %F %J %P %Q %N".split()
)  # age, site, association, fair share, size, partition, QOS, nice
_SPRIO = {"%i": _ID, "%Y": r"\d+"} | dict.fromkeys(_FACTORS, r"-?\d+") | {"%T": r"[^|]*"}
_HARMLESS = re.compile("Invalid job id specified|already finished|already completing|No error")


class SlurmError(OSError):
    """One of Slurm's commands is absent, has failed, or does not answer."""


class NoAnswer(SlurmError):
    """A command was stopped for taking too long."""


def ask(*command: str, out: TextIO | int = PIPE) -> str:
    done = _run(*command, out=out)
    if done.returncode:
        raise SlurmError(f"{command[0]} failed: {_last_words(done)}")
    return done.stdout


def _run(
    *command: str, lines: str = "", out: TextIO | int = PIPE
) -> subprocess.CompletedProcess[str]:
    # The caller's own defaults, such as SQUEUE_USERS, would hide jobs.
    environment = {
        name: os.environ[name]
        for name in os.environ
        if not re.match("S(QUEUE|PRIO|ACCT|CONTROL)_", name)
    }
    environment |= {"SLURM_TIME_FORMAT": "%s", "TZ": "UTC0"}
    try:
        return subprocess.run(
            command,
            input=lines,
            stdout=out,
            stderr=PIPE,
            env=environment,
            errors="replace",
            timeout=TIMEOUT,
        )
    except FileNotFoundError:
        raise SlurmError(
            f"{command[0]} is not on PATH; add Slurm's folder to it (cron's is short), or for PBS name the log"
        ) from None
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"{command[0]} gave no answer in {TIMEOUT} s") from None


def _last_words(done: subprocess.CompletedProcess[str]) -> str:
    return (
        "; ".join((done.stderr or done.stdout or "").strip().splitlines()[-3:])[:400]
        or f"status {done.returncode}"
    )


def settings() -> dict[str, str]:
    return dict(re.findall(r"^(\w+) *= *(.*?) *$", ask("scontrol", "show", "config"), re.MULTILINE))


def partitions() -> list[str]:
    return re.findall(
        r"^PartitionName=(\S+)", ask("scontrol", "--all", "show", "partition"), re.MULTILINE
    )


def is_operator(config: Mapping[str, str]) -> bool:
    """Asks the controller, so that the answer does not wait on the database."""
    uid = os.getuid()
    if uid == 0 or config.get("SlurmUser", "").endswith(f"({uid})"):
        return True
    users = _run(
        "scontrol", "show", "assoc_mgr", "flags=users", f"users={pwd.getpwuid(uid).pw_name}"
    ).stdout
    return bool(re.search(rf"\({uid}\) .*AdminLevel=(Operator|Administrator)", users))


def queue() -> pd.DataFrame:
    """A row for each unfinished job record, in the job table's columns, with these besides.

    `family` is the id that reaches the whole of an array or a heterogeneous job; `tasks` counts the array tasks that
    share the record; `accrues` is when its age began; `priority` is 0 while it is held; and it may be `dependent`.
    """
    fields = ",".join(f"{name}:|" for name in _SQUEUE)
    rows = _table("squeue", ["--all", "--array", "--Format", fields], _SQUEUE)
    tasks = rows["JobID"].map(rows["JobID"].value_counts())
    rows = rows.drop_duplicates("JobID")
    pending = rows["State"] == "PENDING"
    limits = {
        text: duration(text) if ":" in text else np.nan for text in rows["TimeLimit"].unique()
    }
    jobs = {
        "job_id": rows["JobID"].astype(np.int64),
        "family": rows["HetJobID"]
        .mask(rows["HetJobID"].isin(["N/A", "0"]), rows["ArrayJobID"])
        .astype(np.int64),
        "tasks": tasks[rows.index].astype(np.int64),
        "user": rows["UserName"],
        "queue": rows["Partition"],
        "status": np.where(pending, "queued", "running"),
        "submit": rows["SubmitTime"].astype(float),
        "eligible": pd.to_numeric(rows["EligibleTime"], errors="coerce"),
        "dependent": ~rows["Dependency"].str.strip().isin(["", "(null)"]),
        "accrues": pd.to_numeric(rows["AccrueTime"], errors="coerce"),
        "start": pd.to_numeric(rows["StartTime"], errors="coerce").mask(pending),
        "requested": rows["TimeLimit"].map(limits).astype(float),
        "procs": rows["NumCPUs"].astype(np.int64).clip(lower=1),
        "priority": rows["PriorityLong"].astype(np.int64),
    }
    return pd.DataFrame(jobs).reset_index(drop=True)


def priorities() -> pd.DataFrame:
    """By job id: the `site` factor, the `others` but age, and whether an administrator has `fixed` the priority.

    Slurm shows these only for jobs that could start now: not for held, dependent, throttled or running ones.
    """
    rows = _table(
        "sprio", ["--format", "".join(f"{name}|" for name in _SPRIO)], _SPRIO
    ).drop_duplicates("%i")
    factors, total = rows[_FACTORS].astype(np.int64), rows["%Y"].astype(np.int64)
    unexplained = (
        (total > len(_FACTORS)) & ~factors.any(axis=1) & ~rows["%T"].str.contains("=[1-9]")
    )
    shown = {
        "site": factors["%S"],
        "others": total - factors["%S"] - factors["%A"],
        "fixed": unexplained,
    }
    return pd.DataFrame(shown).set_axis(rows["%i"].astype(np.int64))


def _table(program: str, options: list[str], shapes: Mapping[str, str]) -> pd.DataFrame:
    lines = ask(program, "--local", "--noheader", *options).splitlines()
    row = re.compile("".join(rf" *({shape}) *\|" for shape in shapes.values()) + " *", re.ASCII)
    rows = [found.groups() for line in lines if (found := row.fullmatch(line))]
    if odd := [line for line in lines if "|" in line and not row.fullmatch(line)]:
        warnings.warn(
            f"left alone: {len(odd):,} unreadable lines of {program}, such as {odd[0][:200]!r}",
            stacklevel=2,
        )
    return pd.DataFrame(rows, columns=list(shapes), dtype="str")


def set_site_factors(points: Mapping[int, int]) -> list[str]:
    """Returns Slurm's complaints, but for those about jobs that have gone meanwhile."""
    done = _run(
        "scontrol",
        lines="".join(f"update JobId={job:d} SiteFactor={n:d}\n" for job, n in points.items()),
    )
    complaints = done.stderr.splitlines() or [f"status {done.returncode}"]
    return [line for line in complaints if done.returncode and not _HARMLESS.search(line)]
