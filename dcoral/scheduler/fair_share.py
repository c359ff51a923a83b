"""Slurm's Fair Tree with equal shares: the less an account and then a user has run, the better.

Usage is in processor-seconds, and decays at the end of each period.
"""

import numpy as np

from dcoral.scheduler.waiting import compiled_step

SHARE = np.dtype(
    [
        ("account", "i8"),  # the place of an association's account in the same array
        ("procs", "i8"),  # in use now
        ("charged", "i8"),  # for this period, if the jobs now running go on to its end
        ("usage", "f8"),  # up to the last period's end
        ("factor", "f8"),  # from 1 for the lightest association to nearly 0 for the heaviest
    ]
)


def unused_shares(association: np.ndarray, account: np.ndarray) -> np.ndarray:
    """A record for each association and then each account, given each job's numbers for those."""
    n_associations = association.max() + 1
    shares = np.zeros(n_associations + account.max() + 1, SHARE)
    shares["account"][association] = n_associations + account
    shares["factor"] = 1
    return shares


@compiled_step
def charge(shares: np.ndarray, association: int, procs: int, time_left: int) -> None:
    """Count more processors, or fewer, for the `time_left` in this period and for those to come."""
    for share in shares[association], shares[shares[association].account]:
        share.procs += procs
        share.charged += procs * time_left


@compiled_step
def end_period(shares: np.ndarray, period: int, half_life: int) -> None:
    """Add the period's charges to the usage, and let it all decay, unless `half_life` is 0."""
    decay = 0.5 ** (period / half_life) if half_life else 1.0
    for share in shares:
        share.usage = (share.usage + share.charged) * decay
        share.charged = share.procs * period


@compiled_step
def rank(shares: np.ndarray, by_usage: np.ndarray) -> None:
    """Sort `by_usage`, and give the i-th of its K associations (K - i) / K. Ties share a factor."""
    for place, association in enumerate(by_usage):  # insertion sort: the order changes little
        usage = _usage(shares, association)
        while place and _usage(shares, by_usage[place - 1]) > usage:
            by_usage[place] = by_usage[place - 1]
            place -= 1
        by_usage[place] = association
    lighter = 0
    for place, association in enumerate(by_usage):
        if _usage(shares, association) != _usage(shares, by_usage[lighter]):
            lighter = place
        shares[association].factor = (len(by_usage) - lighter) / len(by_usage)


@compiled_step
def _usage(shares: np.ndarray, association: int) -> tuple[float, float]:
    return shares[shares[association].account].usage, shares[association].usage
