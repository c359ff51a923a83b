"""Updates at a site with JobSubmitPlugins.

Slurm passes every update through those plugins, with the operator's rights. One that fills in a
default wherever a field is unset, such as the time limit, would thus rewrite each job it sees.
"""

import os
import re
import time
from contextlib import suppress

from dcoral.site.steer import slurm

TEST_JOB = "dcoral-test"
# What Slurm itself changes in a waiting job, or in any job that is updated. A priority of 0 is a
# hold, and so is compared.
_VOLATILE = re.compile(
    r" (Priority=[1-9]|(Reason|Dependency|(Run|Eligible|Accrue|Start|End)Time|LastSchedEval"
    r"|Scheduler|SchedNodeList|NumNodes|ArrayTaskId)=)\S*"
)
REMEDY = "Make slurm_job_modify leave alone the fields that an update does not name"
# No test job can show that a plugin spares every user's, so only its reader can say so.
UNCHECKED = (
    "JobSubmitPlugins is set, and a plugin can change any job that is updated, as by resetting "
    "its time limit. Read each plugin's job_modify (in Lua, slurm_job_modify). If it leaves alone "
    "the fields that an update does not name, add --plugins-checked"
)


def try_on_own_job(partition: str) -> None:
    """Submit held jobs, update them and cancel them. Raises ValueError if anything else changed."""
    try:
        jobs = [_submit(partition)]
    except slurm.SlurmError as error:
        if "partition not available" in str(error):
            raise slurm.Refused("its partition takes no test job") from None
        raise slurm.SlurmError(
            f"JobSubmitPlugins is set, so updates are first tried on a held job in {partition}, "
            f"but {error}. Set SBATCH_ACCOUNT, SBATCH_QOS or SBATCH_GRES as that needs, or "
            "steer other partitions with --queue"
        ) from None
    # A default that was filled in at submission shows only on a job that asked for something else.
    with suppress(slurm.SlurmError):  # some sites forbid these options
        jobs.append(_submit(partition, "--mem=1", "--nice=7", f"--comment={TEST_JOB}"))
    try:
        changes = [update_and_compare(job, points=8) for job in jobs]
    except slurm.Refused as refusal:
        raise slurm.SlurmError(f"Slurm refused to update a test job: {refusal}") from None
    finally:
        # By name, so that the job of a run that was killed goes too.
        slurm.ask("scancel", f"--name={TEST_JOB}", f"--user={os.getuid()}")
    for changed in changes:
        if changed:
            raise ValueError(
                f"JobSubmitPlugins would change the jobs in {partition}, so none there was "
                f"updated: on a test job, {changed}. {REMEDY}"
            )


def _submit(partition: str, *more: str) -> int:
    # No site's default limit is 7 minutes, and hardly any partition refuses it.
    options = "--parsable --hold --time=7 --output=/dev/null --chdir=/ --wrap=true".split()
    submitted = slurm.ask(
        "sbatch", f"--job-name={TEST_JOB}", f"--partition={partition}", *options, *more
    )
    return int(submitted.split(";")[0])


def update_and_compare(job: int, points: int) -> str:
    """Set a job's site factor. Returns what else changed in it, in words, or "" if nothing did."""
    soon = time.time() + 120  # Slurm itself may make a job eligible while we look
    before = _records(job, soon)
    slurm.set_site_factor(job, points)
    after = _records(job, soon)
    # A job that starts or ends at this moment changes in many ways, and so cannot be compared.
    for record in before.keys() & after.keys():
        if before[record] != after[record]:
            old = " ".join(sorted(before[record] - after[record]))
            new = " ".join(sorted(after[record] - before[record]))
            return f"[{old}] became [{new}]"
    return ""


def _records(job: int, soon: float) -> dict[tuple[str, ...], set[str]]:
    """The NAME=VALUE words that should stay as they are, by the record's id and state.

    The time at which it is eligible counts only if it is later than `soon`.
    """
    shown = slurm.show_job(job)
    records = {}
    for record in re.split(r"\n(?=JobId=)", shown):
        if not (key := re.match(r"JobId=(\d+).* JobState=(\w+)", record, re.DOTALL)):
            raise slurm.SlurmError(f"scontrol's account of job {job} cannot be read")
        records[key.groups()] = set(_VOLATILE.sub("", record).split())
        eligible = re.search(r"EligibleTime=(\d+)", record)
        if eligible and int(eligible[1]) > soon:
            records[key.groups()].add(eligible[0])
    return records
