"""Whether a source and a target make a fair pair: like features and classes, and no shared job."""

import pandas as pd

from dcoral.study.engine.domains import LIKENESS, Domain

# Unrelated sites have a few jobs alike by chance, but not so many at one distance in time.
FEWEST_SHIFTED = 10


def check_pair(source: Domain, target: Domain, may_be_copies: bool = False) -> None:
    both = f"{source.name} and {target.name}"
    if not (len(source.X) and len(target.X)):
        raise ValueError(f"{both} must each have a finished job")
    if source.edges != target.edges:
        raise ValueError(f"{both} have classes with different edges")
    if unmatched := set(source.X) ^ set(target.X):
        raise ValueError(
            f"{both} have different features: only one has {sorted(map(str, unmatched))}"
        )
    if source.jobs is target.jobs:  # within one log, the jobs of an array can have the same times
        shared = target.facts["position"].isin(source.facts["position"]).sum()
    else:
        shared = target.facts["identity"].isin(source.facts["identity"]).sum()
    if shared and not (may_be_copies and shared == len(target.X)):
        raise ValueError(
            f"{shared:,} jobs are in both the source {source.name} and the target "
            f"{target.name}, going by their times, so a model would be scored on what it learnt; "
            "leave them out of one"
        )
    if not (may_be_copies or source.jobs is target.jobs):
        _check_not_shifted(source, target)


def _check_not_shifted(source: Domain, target: Domain) -> None:
    """Refuse the same jobs from two exports of one log, which may differ in clock and precision."""
    shifts = _shifts(source, target)
    if shifts.max() >= FEWEST_SHIFTED:
        raise ValueError(
            f"at least {shifts.max():,} jobs are in both the source {source.name} and the target "
            f"{target.name}, whose clocks differ by {abs(shifts.idxmax()):,.0f} minutes, so a "
            "model would be scored on what it learnt; leave them out of one"
        )


def _shifts(source: Domain, target: Domain) -> pd.Series:
    """For each distance in minutes, how many jobs have their like so far away in the other log."""
    alike = source.rare_jobs.merge(target.rare_jobs, on=LIKENESS, suffixes=("", "_target"))
    return (alike["submit_target"] - alike["submit"]).value_counts()
