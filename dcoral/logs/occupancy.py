"""How much of a machine its jobs hold over time."""

import numpy as np

LARGEST_MACHINE = 10**8  # processors: several times the largest that has been built


def use_over_time(
    start: np.ndarray, end: np.ndarray, width: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The time of each start and end, in order, and the total width in use just after it.

    Within one second, ends come first. A job whose end is NaN holds its width to the last.
    """
    times = np.concatenate([end, start])
    order = times.argsort(kind="stable")
    return times[order], np.concatenate([-width, width])[order].cumsum()


def peak_use(start: np.ndarray, end: np.ndarray, width: np.ndarray) -> int:
    """The greatest total width that these jobs hold at one time; 0 if there are none."""
    _, in_use = use_over_time(start, end, width)
    return int(in_use.max(initial=0))
