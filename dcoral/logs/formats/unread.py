"""Formats that are known but not read, each with what to export instead."""

import re

from dcoral.logs.parsing.sacct_lines import ADVICE

_SLURM = f"Use sacct, which needs slurmdbd. {ADVICE}"
_PBS = "Use the server's accounting files, in PBS_HOME/server_priv/accounting; an administrator can copy them"
_TABLE = "Export a CSV table with the columns job_id, user, submit, start, end, requested (seconds) and procs"
_UNREAD = {
    r"^(\S+:)?JobId=\d+ UserId=": (
        "Slurm's job completion (jobcomp) file",
        f"{_TABLE}. Or: {_SLURM}",
    ),
    r"^JobId=\d+ (.* )?(Job)?Name=": ("the output of scontrol show job", _SLURM),
    r'\A\s*\{[\s\S]*"jobs"\s*:\s*\[[\s\S]*"job_state"\s*:': (
        "the JSON of squeue or scontrol",
        _SLURM,
    ),
    r"^ *JOBID +PARTITION +NAME +USER +ST": ("the output of squeue", _SLURM),
    r"^jobs:\n *- ": ("YAML from Slurm", _SLURM),
    r'"pbs_version"\s*:|"Jobs"\s*:\s*\{|^Job Id: \d|<Data>\s*<Job>|^Job (id|ID) +(Name|Username) ': (
        "the output of PBS's or Torque's qstat",
        _PBS,
    ),
    r'^"(JOB_[A-Z_]+2?|EVENT_\w+)" "\d': ("an LSF accounting or event file (lsb.acct)", _TABLE),
    r"^Job <\d+\S*>, |^JOBID +USER +STAT ": ("the output of LSF's bacct, bhist or bjobs", _TABLE),
    r"^([^:\n|,]*:){5}\d+:[^:\n]*:-?\d+(:\d+){3}(:[^:\n]*){20}|^\{.*\"job_number\"": (
        "a Grid Engine (SGE) accounting file",
        _TABLE,
    ),
    r"^qname +\S+\s+hostname |^job-ID +prior ": (
        "the output of Grid Engine's (SGE) qacct or qstat",
        _TABLE,
    ),
    r"^(ClusterId|GlobalJobId) = ": ("an HTCondor history", _TABLE),
}


def refusal(head: str) -> str | None:
    for pattern, (name, advice) in _UNREAD.items():
        if re.search(pattern, head[:20_000], re.MULTILINE):
            return f"this is {name}, which is not read. {advice}"
    return None
