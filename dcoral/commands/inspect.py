"""Say what a log holds and what was left out."""

import json
from argparse import ArgumentParser, Namespace

from dcoral.commands.shared import add_log, read
from dcoral.labels import CLASSES, class_counts, label
from dcoral.logs.clock import local_dates


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    parser.add_argument("--json", action="store_true", help="print the facts as JSON")


def run(options: Namespace) -> None:
    jobs = read(options)
    dates = local_dates(jobs)
    classes = class_counts(label(jobs)).tolist()
    facts = {
        "usable": len(jobs),
        "classes": classes,
        "users": jobs["user"].nunique(),
        **jobs.attrs,
        "first_submit": dates.min().isoformat(),
        "last_submit": dates.max().isoformat(),
    }
    if options.json:
        print(json.dumps(facts))
        return
    print(f"{facts['format']} log, {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}")
    print(f"{len(jobs):>10,}  usable jobs, from {facts['users']:,} users")
    for reason, count in facts["dropped"].items():
        print(f"{count:>10,}  left out: {reason}")
    for key, title in ("kept", "Columns kept:"), ("not_kept", "Columns not kept (see --keep):"):
        if facts[key]:
            print(title, ", ".join(facts[key]))
    print("Request minus runtime:")
    for name, count in zip(CLASSES, classes):
        print(f"{count:>10,}  {count / len(jobs):6.1%}  {name}")
