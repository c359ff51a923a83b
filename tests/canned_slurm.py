"""Stand-ins for Slurm's commands, which print prepared text: for what a real one cannot show."""

import os

CONFIG = """ClusterName = demo
PriorityType = priority/multifactor
PriorityWeightAge = 604800
PriorityMaxAge = 7-00:00:00
SlurmUser = slurm({uid})
"""
SACCT_HEADER = (
    "JobID|JobIDRaw|User|Partition|Submit|Eligible|Start|End|ElapsedRaw|Timelimit|ReqCPUS|State\n"
)
COMMAND = """#!/bin/sh
cd {folder}
[ $# = 0 ] && exec cat >> sent
echo "$@" >> {name}.asked
exec cat {name}.txt
"""


def install(folder, finished=(), queued=()):
    """Put the commands in `folder`, and return the PATH that finds them.

    Each prints NAME.txt and logs its arguments to NAME.asked; updates go to `sent`. A finished job
    is (id, user, end, seconds run, minutes asked), and a queued one (id, user, submit, minutes).
    """
    folder.mkdir(exist_ok=True)
    printed = {
        "scontrol": [CONFIG.format(uid=os.getuid())],
        "sacct": [SACCT_HEADER, *(_finished(*job) for job in finished)],
        "squeue": [_queued(*job) for job in queued],
        "sprio": [f"{n}|1|0|0|0|0|0|0|0|0||\n" for n, *_ in queued],
    }
    for name, lines in printed.items():
        (folder / f"{name}.txt").write_text("".join(lines))
        (folder / name).write_text(COMMAND.format(folder=folder, name=name))
        (folder / name).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def _queued(n, user, submit, asked):
    at = int(submit)
    return f"{n}|{n}|N/A|{user}|main|PENDING|{at}|{at}|(null)|{at}|N/A|{asked}:00|1|1|\n"


def _finished(n, user, end, runtime, asked):
    start = end - runtime
    times = "|".join(f"{at:.0f}" for at in (start - 600, start - 600, start, end, runtime))
    return f"{n}|{n}|{user}|main|{times}|{asked // 60}:{asked % 60:02}:00|1|COMPLETED\n"
