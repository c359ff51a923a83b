"""What the benchmarks share: timing beside a peer, and an exit status for the limits."""

import os
import subprocess
import sys
import time
import warnings

import numpy as np

MISSED = []


def race(ours, theirs, rounds=5, calls=1):
    """The best time of each, taking turns so that both meet the same load."""
    best = [np.inf, np.inf]
    for _ in range(rounds):
        for index, work in enumerate([ours, theirs]):
            began = time.perf_counter()
            for _ in range(calls):
                work()
            best[index] = min(best[index], (time.perf_counter() - began) / calls)
    return best


def say(work, times, at_most=None, at_least=None):
    """Our time and the peer's, as `race` gives them, against a limit on their ratio."""
    ours, theirs = times
    ratio, met = (
        (ours / theirs, ours <= at_most * theirs)
        if at_most
        else (theirs / ours, theirs >= at_least * ours)
    )
    wording = f"x the time (at most {at_most})" if at_most else f"x as fast (at least {at_least})"
    report(f"{work:<46}{ours:>9.4f} s{theirs:>9.4f} s{ratio:>7.2f} {wording}", met)


def within(work, value, at_most, unit):
    report(f"{work:<46}{value:>9.2f} {unit} (at most {at_most})", value <= at_most)


def report(line, met):
    print(line if met else f"{line}  MISSED", flush=True)
    if not met:
        MISSED.append(line)


def process(*arguments):
    """A whole process: its seconds, peak memory in GB, and output."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return (
        time.perf_counter() - began,
        usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6),
        output,
    )


def main(*groups, on_request=()):
    """Run the groups that are named, or else all but those `on_request`. A miss exits with 1."""
    known = {group.__name__: group for group in (*groups, *on_request)}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"no group is called {', '.join(unknown)}; choose from {', '.join(known)}")
    warnings.simplefilter("ignore")
    print(f"{'':<46}{'ours':>11}{'peer':>11}")
    for group in [known[name] for name in sys.argv[1:]] or groups:
        group()
    sys.exit(1 if MISSED else 0)
