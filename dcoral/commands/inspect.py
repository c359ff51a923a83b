"""Say what a log holds and what was left out."""

import json
from argparse import ArgumentParser, Namespace

from dcoral.commands.shared import add_log, read
from dcoral.labels import CLASSES, class_counts, label
from dcoral.logs.clock import local_dates


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add = parser.add_argument
    add("--json", action="store_true")


def run(options: Namespace) -> None:
    jobs = read(options)
    dates, classes = local_dates(jobs), class_counts(label(jobs)).tolist()
    facts = {"usable": len(jobs), "classes": classes, "users": jobs["user"].nunique(), **jobs.attrs}
    facts |= {"first_submit": dates.min().isoformat(), "last_submit": dates.max().isoformat()}
    if options.json:
        print(json.dumps(facts))
        return
    print(f"{facts['format']} log, {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}")
    print(f"{len(jobs):>10,}  usable jobs, from {facts['users']:,} users")
    for reason, count in facts["dropped"].items():
        print(f"{count:>10,}  left out: {reason}")
    print("Request minus runtime:")
    for name, count in zip(CLASSES, classes):
        print(f"{count:>10,}  {count / len(jobs):6.1%}  {name}")
