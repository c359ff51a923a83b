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
    "only a Slurm operator may set a site factor; run it as root, or as a user given "
    "`sacctmgr modify user NAME set AdminLevel=Operator`"
)
UNKNOWN_JOB = "Invalid job id specified"

# The caller's own defaults would hide jobs (SQUEUE_USERS), or change what sbatch does.
_DEFAULTS = re.compile("S(QUEUE|PRIO|ACCT|CONTROL|CANCEL)_|SBATCH_(CLUSTERS|WAIT|ARRAY_INX)")
# An array's update reports on each of its tasks, and some may be over.
_HARMLESS = re.compile("already finished|already completing|No error")
# Failures that the next job's update would meet too.
_GENERAL = re.compile(
    "Unable to contact|timed out|Zero Bytes|connection|communication|authentication|standby mode"
    "|permission denied|Invalid user id|^status",
    re.IGNORECASE,
)
_FINISHED = (
    "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT"
).split()

# Each field that is asked for, and all that it may hold. None is free text, so a job cannot forge
# a line.
_ID = r"\d{1,10}"
_TIME = r"\d{1,11}|N/A|Unknown|None|NONE"
_SQUEUE = {
    "JobID": _ID,
    "ArrayJobID": _ID,
    "HetJobID": _ID + "|N/A",
    "UserName": r"[^|]+",
    "Partition": r"[^|]+",
    "State": r"[A-Z_]+",
    "SubmitTime": r"\d{1,11}",
    "EligibleTime": _TIME,
    "Dependency": r"[^|]*",
    "AccrueTime": _TIME,
    "StartTime": _TIME,
    "TimeLimit": r"(?:\d+-)?(?:\d+:)?\d+:\d\d|[A-Za-z_]+",
    "NumCPUs": r"\d{1,10}",
    "PriorityLong": r"\d{1,10}",
}
# Age, site, association, fair share, size, partition, QOS and nice.
_FACTORS = "%A %S %B %F %J %P %Q %N".split()
_SPRIO = {"%i": _ID, "%Y": r"\d{1,18}", **dict.fromkeys(_FACTORS, r"-?\d{1,18}"), "%T": r"[^|]*"}


class SlurmError(OSError):
    """One of Slurm's commands is absent, has failed, or does not answer."""


class NoAnswer(SlurmError):
    """A command was stopped for taking too long."""


class Refused(SlurmError):
    """One job cannot be updated, for a reason of its own."""


def ask(*command: str, out: TextIO | int = PIPE) -> str:
    """What a command prints. Raises SlurmError, with its last words, if it fails."""
    done = _run(*command, out=out)
    if done.returncode:
        raise _failure(done)
    return done.stdout


def _failure(done: subprocess.CompletedProcess[str]) -> SlurmError:
    last_words = "; ".join(_complaints(done)[-3:])
    return SlurmError(f"{done.args[0]} failed: {last_words[:400]}")


def _run(
    *command: str, lines: str = "", out: TextIO | int = PIPE
) -> subprocess.CompletedProcess[str]:
    environment = {name: os.environ[name] for name in os.environ if not _DEFAULTS.match(name)}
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
            f"{command[0]} is not on PATH; add Slurm's folder to it (cron's is short), "
            "or for PBS name the log"
        ) from None
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"{command[0]} gave no answer in {TIMEOUT} s") from None


def _complaints(done: subprocess.CompletedProcess[str]) -> list[str]:
    return (done.stderr or done.stdout or "").strip().splitlines() or [f"status {done.returncode}"]


def settings() -> dict[str, str]:
    """The controller's settings, by name."""
    if os.environ.get("SLURM_CLUSTERS"):
        raise ValueError(
            "SLURM_CLUSTERS is set, which would mix one cluster's queue with another's history; "
            "unset it, and run this on the cluster to be steered"
        )
    done = _run("scontrol", "show", "config")
    # The status is that of a final ping, which fails under a rate limit though the settings came.
    if done.returncode and "PriorityType" not in done.stdout:
        raise _failure(done)
    return dict(re.findall(r"^(\w+) *= *(.*?) *$", done.stdout, re.MULTILINE))


def check_not_federated() -> None:
    """Refuse a cluster that shares its jobs with others."""
    if "Federation:" in ask("scontrol", "show", "federation"):
        raise ValueError(
            "this cluster is in a federation, where an update also reaches a job's copies on the "
            "other clusters, whose weights and history differ; it cannot be steered"
        )


def partitions() -> list[str]:
    """The names of all the partitions, hidden ones too."""
    shown = ask("scontrol", "--all", "show", "partition")
    return re.findall(r"^PartitionName=(\S+)", shown, re.MULTILINE)


def is_operator(config: Mapping[str, str]) -> bool:
    """Whether we may set a site factor. The controller is asked, since the database can hang."""
    uid = os.getuid()
    if uid == 0 or config.get("SlurmUser", "").endswith(f"({uid})"):
        return True
    name = pwd.getpwuid(uid).pw_name
    users = _run("scontrol", "show", "assoc_mgr", "flags=users", f"users={name}").stdout
    return bool(re.search(rf"\({uid}\) .*AdminLevel=(Operator|Administrator)", users))


def queue() -> pd.DataFrame:
    """A row for each job record that the controller holds, in the job table's columns and these.

    `parent` is the id that reaches the whole of an array or a heterogeneous job. `tasks` counts the
    array tasks that share the record. `accrues` is when its age began, if it has. `priority` is 0
    while it is held. `dependent` says that it waits for another job. The `status` is "queued",
    "running" or, for the few minutes that Slurm remembers it, "finished".
    """
    fields = ",".join(f"{name}:|" for name in _SQUEUE)
    rows, _ = _table("squeue", ["--all", "--array", "--states=all", "--Format", fields], _SQUEUE)
    tasks = rows["JobID"].value_counts()
    rows = rows.drop_duplicates("JobID")
    pending = rows["State"].isin(["PENDING", "EXPEDITING"])  # the second is requeued, to go first
    finished = rows["State"].isin(_FINISHED)
    limits = {text: duration(text) for text in rows["TimeLimit"].unique() if ":" in text}
    parent = rows["HetJobID"].mask(rows["HetJobID"].isin(["N/A", "0"]), rows["ArrayJobID"])
    jobs = {
        "job_id": rows["JobID"].astype(np.int64),
        "parent": parent.astype(np.int64),
        "tasks": rows["JobID"].map(tasks).astype(np.int64),
        "user": rows["UserName"],
        "queue": rows["Partition"],
        "status": np.select([pending, finished], ["queued", "finished"], "running"),
        "submit": rows["SubmitTime"].astype(float),
        "eligible": pd.to_numeric(rows["EligibleTime"], errors="coerce"),
        "dependent": ~rows["Dependency"].str.strip().isin(["", "(null)"]),
        "accrues": pd.to_numeric(rows["AccrueTime"], errors="coerce"),
        "start": pd.to_numeric(rows["StartTime"], errors="coerce").mask(pending),
        "requested": rows["TimeLimit"].map(limits).astype(float),
        "procs": rows["NumCPUs"].astype(np.int64).clip(lower=1),
        "priority": rows["PriorityLong"].astype(np.int64),
    }
    return pd.DataFrame(jobs)


def priorities() -> tuple[pd.DataFrame, list[int]]:
    """The parts of each job's priority, by id, and the ids of the jobs whose line is unreadable.

    `site` is the site factor, and `others` the points from all factors but that and age. `fixed`
    says that an administrator has set the priority by hand. Slurm hides held, throttled and running
    jobs, and without ACCRUE_ALWAYS dependent and deferred ones too.
    """
    rows, unreadable = _table("sprio", ["--format", "|".join(_SPRIO) + "|"], _SPRIO)
    rows = rows.drop_duplicates("%i")
    factors = rows[_FACTORS].astype(np.int64)
    total = rows["%Y"].astype(np.int64)
    has_factors = factors.any(axis=1) | rows["%T"].str.contains("=[1-9]")
    shown = {
        "site": factors["%S"],
        "others": total - factors["%S"] - factors["%A"],
        # Each factor may hide up to a point in rounding.
        "fixed": (total > len(_FACTORS)) & ~has_factors,
    }
    ids = re.findall(rf"^ *({_ID})\b", "\n".join(unreadable), re.MULTILINE | re.ASCII)
    return pd.DataFrame(shown).set_axis(rows["%i"].astype(np.int64)), list(map(int, ids))


def _table(
    program: str, options: list[str], shapes: Mapping[str, str]
) -> tuple[pd.DataFrame, list[str]]:
    """The lines whose fields have these shapes, as a table of text, and the lines that have not."""
    lines = ask(program, "--local", "--noheader", *options).splitlines()
    row = re.compile("".join(rf" *({shape}) *\|" for shape in shapes.values()) + " *", re.ASCII)
    rows = [found.groups() for line in lines if (found := row.fullmatch(line))]
    unreadable = [line for line in lines if "|" in line and not row.fullmatch(line)]
    if unreadable:
        warnings.warn(
            f"left alone: {len(unreadable):,} unreadable lines of {program}, "
            f"such as {unreadable[0][:200]!r}",
            stacklevel=2,
        )
    return pd.DataFrame(rows, columns=list(shapes), dtype="str"), unreadable


def show_job(job: int) -> str:
    """A line for each of the job's records. Raises Refused if the controller knows no such job."""
    try:
        return ask("scontrol", "--all", "--oneliner", "show", "job", f"{job:d}")
    except SlurmError as error:
        if UNKNOWN_JOB in str(error):
            raise Refused(UNKNOWN_JOB) from None
        raise


def set_site_factor(job: int, points: int) -> None:
    """Send one update. Raises Refused if the trouble is this job's alone, and else SlurmError."""
    done = _run("scontrol", lines=f"update JobId={job:d} SiteFactor={points:d}\n")
    complaints = [line for line in _complaints(done) if not _HARMLESS.search(line)]
    if not done.returncode or not complaints:
        return
    reason = re.sub(r"^(\S+: )+| for job .*", "", complaints[0])[:200]
    if not _GENERAL.search(reason):
        raise Refused(reason)
    if "permission denied" in reason or "Invalid user id" in reason:
        reason += f"; {BECOME_OPERATOR}"
    raise SlurmError(f"scontrol failed to update job {job}: {reason}")
