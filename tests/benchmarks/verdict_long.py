"""The report's verdict on stretches of the logs: how steady it is, and how long a log it needs."""

import numpy as np
import pandas as pd
from measure import main, within

import dcoral
from dcoral.common.units import DAY, WEEK
from dcoral.scheduler.comparison import BY_RULE, NO_HEAD_START, ratio, repeated
from dcoral.scheduler.fitting import JUDGED, fit_usable, views
from dcoral.site.verdict import FEWEST_DAYS, days_covered, judge

LOGS = "CTC KTH SDSC SDSC-SP2 CM5 Ross Intrepid Theta".split()
STRETCHES = 3  # of each log
JOBS = 7000
DAYS = 7, 14, 28, 42, 55, 57, 84, 112
SHUFFLES = 4


def steadiness():
    """Whether a verdict survives a change of 2% in the machine."""
    changes = []
    for name in LOGS:
        log = dcoral.load_log(name)
        for first in np.linspace(0, len(log) - JOBS, STRETCHES, dtype=int):
            jobs = long_enough(log, first)
            sizes = [round(share * log.attrs["machine_procs"]) for share in (1, 0.98, 1.02)]
            usual, *others = (judge(jobs, views(jobs, size)) for size in sizes)
            print(name, first, len(jobs), usual.cause, *(one.cause for one in others), flush=True)
            changes += [{usual.name, other.name} for other in others]
    n_changed = sum(len(pair) > 1 for pair in changes)
    within(f"verdicts that changed, of {len(changes)}", n_changed, len(changes) // 10, "")
    within("between try and harm", changes.count({"try", "harm"}), 0, "")


def long_enough(log, first):
    """So many jobs from this one on, and more on both sides until a verdict can be given."""
    last = first + JOBS
    while days_covered(log[first:last]) < FEWEST_DAYS:
        first, last = max(first - 250, 0), last + 250
    return log[first:last]


def length():
    """How often a stretch's interval misses the whole log's ratio, by the stretch's days.

    Each log's weeks are shuffled first, so that the site does not drift and that ratio is true.
    """
    rng = np.random.default_rng(0)
    rows = []
    for name in LOGS:
        log = dcoral.load_log(name)[:80_000]
        procs = log.attrs["machine_procs"]
        usable = fit_usable(log, procs, procs, held=True)
        for _ in range(SHUFFLES):
            replayed = repeated(shuffled(log, rng), JUDGED, repeats=5, held=True, usable=usable)
            pair = replayed[BY_RULE], replayed[NO_HEAD_START]
            truth = ratio(*pair, "slowdown").value
            submit = pair[0][0]["submit"]
            day = (submit - submit.min()) // DAY
            for days in DAYS:
                for stretch in range(int(day.max()) // days):
                    inside = day // days == stretch
                    if inside.sum() >= 500:
                        cut = ([schedule[inside] for schedule in repeats] for repeats in pair)
                        _, low, high = ratio(*cut, "slowdown").with_interval()
                        rows.append({"log": name, "days": days, "missed": not low <= truth <= high})
    table = pd.DataFrame(rows)
    print(table.pivot_table("missed", "log", "days").round(2))
    print(table.groupby("days")["missed"].agg(["size", "mean"]).round(3))
    missed = table.loc[table["days"] >= FEWEST_DAYS, "missed"].mean()
    within(f"intervals that miss, from {FEWEST_DAYS} days", 100 * missed, 10, "%")


def shuffled(log, rng):
    week = ((log["submit"] - log["submit"].min()) // WEEK).astype(int)
    shift = WEEK * (rng.permutation(week.max() + 1)[week] - week)
    times = log.filter(["submit", "eligible", "start", "end"]).add(shift, axis=0)
    return log.assign(**times).sort_values("submit", kind="stable")


if __name__ == "__main__":
    main(steadiness, length)
