"""Head starts for PBS, as commands to read: nothing here runs them."""

import re
import shlex
import warnings
from collections.abc import Sequence

import pandas as pd

from dcoral.logs.selection import selection
from dcoral.logs.table import finished
from dcoral.scheduler.head_starts import default_hours, estimates, head_start_seconds

PREAMBLE = """\
# NOT TRIED ON A LIVE SERVER: these lines follow OpenPBS's source. Torque has no job_sort_formula.
# THE FORMULA SWITCHES FAIR SHARE OFF: with one, fair share and job_sort_key only break its ties.
# THE FORECAST NEEDS strict_ordering: without it, which is the default, no waiting job holds a
# reservation, and the report's figures do not apply.
#
# Once, as root. The last line replaces any formula that you have; if so, add head_start to yours.
#   qmgr -c 'create resource head_start type=long,flag=r'
#   qmgr -c 'set server eligible_time_enable=True'
#   qmgr -c 'set server job_sort_formula="eligible_time + head_start"'
# To undo, restore your formula, or: qmgr -c 'unset server job_sort_formula'"""
_JOB_ID = re.compile(r"\d+(\[\])?(\.[\w.-]+)?", re.ASCII)


def commands(
    jobs: pd.DataFrame, predictor: str, hours: float | None, chosen: Sequence[str] | None
) -> str:
    """A shell script for the jobs that are queued where the log ends."""
    if "PBS" not in jobs.attrs["format"]:
        raise ValueError(
            "a log is needed only for PBS, and this is not a PBS log; on Slurm, name none"
        )
    inside = selection(jobs, chosen).get("in another queue", slice(None))
    if not finished(jobs).any():
        predictor = "request"
    if hours is None:
        hours = default_hours(jobs[inside])
    now = jobs[["submit", "start", "end"]].max(axis=None)
    seconds = head_start_seconds(estimates(jobs, predictor, now=now), hours)
    queued = jobs.assign(seconds=seconds)[inside].query("status == 'queued'")
    # Only an array's parent can be altered.
    parent = queued["job_id"].str.replace(r"\[\d+\]", "[]", regex=True)
    least = queued["seconds"].groupby(parent, sort=False).min()
    lines = [
        f"qalter -l head_start={ahead} {shlex.quote(job)}"
        for job, ahead in least.items()
        if _JOB_ID.fullmatch(job)
    ]
    if odd := len(least) - len(lines):
        warnings.warn(f"left alone: {odd:,} jobs whose ids are not PBS job ids", stacklevel=2)
    title = (
        f"# Then, as an operator: {len(lines):,} queued jobs, with head starts of up to "
        f"{hours:g} h by the {predictor}."
    )
    return "\n".join([PREAMBLE, title, *lines])
