"""Score your own predictions beside the built-in methods, on the same jobs."""

import json
from argparse import ArgumentParser, Namespace
from itertools import product
from pathlib import Path

import pandas as pd

from dcoral.commands.shared import add_edges, add_log, read_whole
from dcoral.labels import EDGES
from dcoral.logs.table import finished
from dcoral.scoring.metrics import METRICS

COMPARED = ["accuracy", "mae", "min_max_accuracy", "pinball"]
ABOUT_LEADS = """
Leads, with their 95% intervals; positive is better. Accuracy is compared on own classes
if both methods gave them, and otherwise on the classes that their seconds imply."""
NO_INTERVAL = "no interval: too few days of jobs"


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add = parser.add_argument
    add(
        "--predictions",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.csv",
        help="job_id, and any of predicted_runtime (seconds), predicted_class, and quantiles such "
        "as q90; the file's name names the method; may be repeated",
    )
    add(
        "--baseline", metavar="METHOD", help="take leads over this method (default: the best rival)"
    )
    add_edges(parser)
    add("--json", action="store_true")


def run(options: Namespace) -> None:
    files = {path.stem: path for path in options.predictions}
    if len(files) < len(options.predictions):
        raise ValueError("two files of predictions would name the same method; rename one")
    jobs, rows = read_whole(options)
    if not finished(jobs)[rows].any():
        raise ValueError("no finished job to score: check --queue, --since and --until")

    from dcoral.scoring.score import score

    scores = score(jobs, files, edges=options.edges or EDGES, rows=rows, baseline=options.baseline)
    if options.json:
        methods = scores.astype(object).where(scores.notna(), None).to_dict("index")
        print(json.dumps(scores.attrs | {"methods": methods}))
        return
    print(f"{scores.attrs['jobs']:,} jobs")
    forms = {name: metric.form.format for name, metric in METRICS.items()}
    titles = [metric.title for metric in METRICS.values()]
    shown = scores[list(METRICS)]
    print(shown.to_string(header=titles, formatters=forms, na_rep="-", index_names=False))
    print(ABOUT_LEADS)
    for method, name in product(files or ["history network"], COMPARED):
        rival, lead, low, high = scores.loc[method].filter(regex=f"^{name}_(rival|lead|low|high)")
        if pd.notna(rival):
            form = forms[name]
            interval = f"{form(low)} to {form(high)}" if pd.notna(low) else NO_INTERVAL
            print(f"{method}, {METRICS[name].title}: {form(lead)} ({interval}) over {rival}")
