"""Lengths of time, in seconds and in words."""

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800


def say_time(seconds: float) -> str:
    if seconds < 1.5 * MINUTE:
        return f"{seconds:.0f} s"
    return f"{seconds / MINUTE:.0f} min" if seconds < 1.5 * HOUR else f"{seconds / HOUR:,.1f} h"
