"""A job table as the text that a real scheduler would have left, for tests to read back."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.common.files import write_text
from dcoral.logs.clock import utc_offsets
from dcoral.logs.sources.writers import write_swf

__all__ = ["write_pbs", "write_sacct", "write_swf"]


def write_pbs(jobs: pd.DataFrame, folder: str | Path, at: float = np.inf) -> None:
    """Daily OpenPBS accounting files, as they stood at the Unix time `at`."""
    events = []
    for job in jobs.itertuples():
        queued = (
            f'user={job.user} group={job.group} account="lab {job.group}" '
            f"jobname={job.name} queue={job.queue} "
            f"ctime={job.submit:.0f} qtime={job.submit:.0f} Resource_List.ncpus={job.procs} "
            f"Resource_List.select=1:ncpus={job.procs} "
            f"Resource_List.walltime={_clock(job.requested)}"
        )
        started = f"{queued} start={job.start:.0f}"
        if "eligible" in jobs:
            started += f" etime={job.eligible:.0f}"
            queued += f" etime={job.eligible * (job.eligible == job.submit):.0f}"
        if "allocated" in jobs:
            started += f" exec_host=node1/0*{job.allocated:.0f}"
        status = {"completed": 0, "timeout": -29}.get(job.status, 1)
        ended = f"{started} end={job.end:.0f} Exit_status={status}"
        ended += f" resources_used.walltime={_clock(job.runtime)}"
        for when, kind, body in (
            (job.submit, "Q", queued),
            (job.start, "S", started),
            (job.end, "E", ended),
        ):
            if when <= at:
                events.append((when, f"{kind};{job.job_id};{body}\n"))
    events.sort(key=lambda event: event[0])
    times = np.array([when for when, _ in events])
    days = defaultdict(list)
    for local, (_, record) in zip(times + utc_offsets(times, jobs.attrs["timezone"]), events):
        stamp = time.gmtime(local)
        days[time.strftime("%Y%m%d", stamp)].append(
            time.strftime("%m/%d/%Y %H:%M:%S;", stamp) + record
        )
    for day, records in days.items():
        write_text(Path(folder) / day, "".join(records))


def write_sacct(jobs: pd.DataFrame, path: str | Path, at: float = np.inf) -> None:
    """A `sacct -P` export with Unix times, taken at the Unix time `at`."""
    rows = [
        "JobID|User|Group|Partition|Submit|Eligible|Start|End|ElapsedRaw|Timelimit|ReqCPUS|AllocCPUS|State|JobName\n"
    ]
    for job in jobs[jobs["submit"] <= at].itertuples():
        if job.start > at:
            state, times = "PENDING", "Unknown|Unknown|0"
        elif job.end > at:
            state, times = "RUNNING", f"{job.start:.0f}|Unknown|{at - job.start:.0f}"
        else:
            state, times = job.status.upper(), f"{job.start:.0f}|{job.end:.0f}|{job.runtime:.0f}"
        days, rest = divmod(job.requested, 86_400)
        limit = (f"{days:.0f}-" if days else "") + _clock(rest)
        who = f"{job.job_id}|{job.user}|{job.group}|{job.queue}"
        eligible = f"{job.eligible:.0f}" if "eligible" in jobs and job.eligible <= at else "Unknown"
        held = f"{job.allocated:.0f}" if "allocated" in jobs and job.start <= at else 0
        rows.append(
            f"{who}|{job.submit:.0f}|{eligible}|{times}|{limit}|{job.procs}|{held}|{state}|{job.name}\n"
        )
    write_text(path, "".join(rows))


def _clock(seconds: float) -> str:
    return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:02.0f}"
