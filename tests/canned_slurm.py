"""Stand-ins for Slurm's commands, which print prepared text: for what a real one cannot be made to say or hold."""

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


def install(folder, finished=(), queued=()):
    """Each command prints NAME.txt and logs its arguments to NAME.asked; updates go to `sent`. Returns the PATH.

    A finished job is (id, user, end, seconds run, minutes asked), and a queued one (id, user, submit, minutes asked).
    """
    folder.mkdir(exist_ok=True)
    printed = {
        "scontrol": [CONFIG.format(uid=os.getuid())],
        "sacct": [SACCT_HEADER, *(_finished(*job) for job in finished)],
        "squeue": [
            f"{n}|{n}|N/A|{user}|main|PENDING|{at:.0f}|{at:.0f}|(null)|{at:.0f}|N/A|{asked}:00|1|1|\n"
            for n, user, at, asked in queued
        ],
        "sprio": [f"{n}|1|0|0|0|0|0|0|0|0||\n" for n, *_ in queued],
    }
    for name, lines in printed.items():
        (folder / f"{name}.txt").write_text("".join(lines))
        (folder / name).write_text(
            f'#!/bin/sh\ncd {folder}\n[ $# = 0 ] && exec cat >> sent\necho "$@" >> {name}.asked\nexec cat {name}.txt\n'
        )
        (folder / name).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def _finished(n, user, end, runtime, asked):
    times = "|".join(
        f"{at:.0f}"
        for at in (end - runtime - 600, end - runtime - 600, end - runtime, end, runtime)
    )
    return f"{n}|{n}|{user}|main|{times}|{asked // 60}:{asked % 60:02}:00|1|COMPLETED\n"
