"""Formats that are known but not read, each with what to do instead."""

import re

from dcoral.logs.parsing.sacct_lines import ADVICE

_SLURM = f"Use sacct, which needs slurmdbd. {ADVICE}"
_PBS = (
    "Use the server's accounting files, in PBS_HOME/server_priv/accounting; "
    "an administrator can copy them"
)
_TABLE = (
    "Export a CSV table with the columns job_id, user, submit, start, end, requested (seconds) "
    "and procs"
)
_SAVE = "Save the table as CSV or Parquet"
_UNPACK = "Unpack it, and give the files or their folder"
# What the file is, a pattern that its start matches, and the advice. The first match wins.
_UNREAD = [
    ("Slurm's job completion (jobcomp) file", r"^(\S+:)?JobId=\d+ UserId=", f"{_TABLE}. {_SLURM}"),
    ("the output of scontrol show job", r"^JobId=\d+ (.* )?(Job)?Name=", _SLURM),
    ("the JSON of squeue or scontrol", r'\A\s*\{(?s:.*?"jobs"\s*:\s*\[.*"job_state"\s*:)', _SLURM),
    ("the output of squeue", r"^ *JOBID +PARTITION +NAME +USER +ST", _SLURM),
    ("YAML from Slurm", r"^jobs:\n *- ", _SLURM),
    (
        "the output of PBS's or Torque's qstat",
        r'"pbs_version"\s*:|"Jobs"\s*:\s*\{|^Job Id: \d|<Data>\s*<Job>'
        r"|^Job (id|ID) +(Name|Username) ",
        _PBS,
    ),
    ("an LSF accounting or event file (lsb.acct)", r'^"(JOB_[A-Z_]+2?|EVENT_\w+)" "\d', _TABLE),
    ("the output of LSF's bacct, bhist or bjobs", r"^Job <\d+\S*>, |^JOBID +USER +STAT ", _TABLE),
    (
        "a Grid Engine (SGE) accounting file",
        r"^([^:\n|,]*:){5}\d+:[^:\n]*:-?\d+(:\d+){3}(:[^:\n]*){20}|^\{.*\"job_number\"",
        _TABLE,
    ),
    (
        "the output of Grid Engine's qacct or qstat",
        r"^qname +\S+\s+hostname |^job-ID +prior ",
        _TABLE,
    ),
    ("an HTCondor history", r"^(ClusterId|GlobalJobId) = ", _TABLE),
    (
        "an HTML or XML page",
        r"\A\s*<(?i:!doctype|html|head|body|\?xml|!--)",
        "A download may have failed",
    ),
    (
        "JSON that is not from sacct",
        r'\A(?!(?s:.*"jobs"\s*:\s*\[(\s*\]|.*"(time|association)"\s*:\s*\{)))\s*(\{\s*"|\[\s*[{\[])',
        _SAVE,
    ),
    # PBS's records do not depend on each other's place, so they are found even in an archive.
    ("a tar archive", r"\A(?!(?s:.*):\d\d;[QSE];)(?s:.{150,256})\0ustar", _UNPACK),
    ("a zip archive or a spreadsheet", r"\APK\x03\x04", "Unpack it, or save it as CSV"),
    ("a 7z, RAR or LZ4 archive", r'\A(7z¼¯|Rar!\x1a|\x04"M\x18)', _UNPACK),
    ("an Excel 97 spreadsheet", r"\AÐÏ\x11", _SAVE),
    ("an SQLite database", r"\ASQLite format 3", "Export CSV, as with sqlite3 -header -csv"),
    ("a DuckDB database", r"\A(?s:.{2,8})DUCK.\0", _SAVE),
    ("an SQL dump", r"\A(-- (MySQL|MariaDB|\s*-- PostgreSQL database) dump|PRAGMA |/\*M?!)", _SAVE),
    ("a Feather, HDF5, pickle or R file", r"\A(ARROW1|‰HDF|€[\x02-\x05]|RDX\d|X\n\0)", _SAVE),
]


def refusal(head: str) -> str | None:
    """What a file that begins so is, and what to do; None if it is not one of these."""
    for name, pattern, advice in _UNREAD:
        if re.search(pattern, head[:20_000], re.MULTILINE):
            return f"this is {name}, which is not read. {advice}"
    return None
