"""Replay a log through EASY backfilling."""

import json
from argparse import ArgumentParser, Namespace

import numpy as np

from dcoral.commands.shared import add_log, add_machine, read, say
from dcoral.scheduler.choices import BACKFILLS, CORRECTIONS, ESTIMATES


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add_machine(parser)
    add = parser.add_argument
    add("--estimate", choices=ESTIMATES, default="request", help="what the scheduler plans with (default: request)")
    add("--backfill", choices=BACKFILLS, default="fcfs", help="the order of candidates (default: fcfs)")
    add(
        "--correction",
        choices=CORRECTIONS,
        help="how an outlived estimate is raised (default: request; for soft-walltime, the log's own scheduler's rule)",
    )
    add("--json", action="store_true")


def run(options: Namespace) -> None:
    from dcoral.scheduler import waits
    from dcoral.scheduler.replay import replay

    jobs = read(options, unfinished=True)
    schedule = replay(jobs, options.estimate, options.backfill, options.correction, procs=options.procs)
    summary, spread, widths = (waits.summarise(schedule), waits.intervals(schedule), waits.waits_by_width(schedule))
    if options.estimate in ("model", "soft-walltime"):
        say("note: predictions read history from the recorded schedule, by a network that never saw this site")
    if options.json:
        about = {"jobs": len(schedule), "estimate": options.estimate, "backfill": options.backfill, **schedule.attrs}
        print(json.dumps(summary | about | {"intervals": spread, "by_width": widths.to_dict("index")}))
        return
    print(
        f"{len(schedule):,} jobs on {schedule.attrs['machine_procs']:,} processors; estimate {options.estimate}, "
        f"backfill {options.backfill}, correction {schedule.attrs['correction']}"
    )
    titles = "mean bounded slowdown", "mean wait (h)", "99th-percentile wait (h)", "longest wait (h)"
    for title, (name, value) in zip(titles, summary.items()):
        unit = 3600 if "wait" in name else 1
        ends = "  (95%: {:.2f} to {:.2f})".format(*np.divide(spread[name], unit)) if name in spread else ""
        print(f"{title:<26}{value / unit:>9.2f}{ends}")
    print("mean wait (h), by share of the machine")
    for band, row in widths.iterrows():
        print(f"  {band:<24}{row['mean_wait'] / 3600:>9.2f}  ({row['jobs']:,.0f} jobs)")
