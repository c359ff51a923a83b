"""Lengths of time, in seconds and in words."""

MINUTE = 60
HOUR = 3600
DAY = 86_400
WEEK = 604_800
MONTH = 30 * DAY


def say_time(seconds: float) -> str:
    """A length of time as people say it.

    Parameters
    ----------
    seconds : float

    Returns
    -------
    str
        Such as "45 s", "20 min" or "3.5 h".
    """
    if seconds < 1.5 * MINUTE:
        return f"{seconds:.0f} s"
    if seconds < 1.5 * HOUR:
        return f"{seconds / MINUTE:.0f} min"
    return f"{seconds / HOUR:,.1f} h"
