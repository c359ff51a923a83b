"""Score your own predictions beside the built-in methods, on the same jobs."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from dcoral.commands.shared import add_log, read
from dcoral.labels import EDGES
from dcoral.logs.selection import selection
from dcoral.logs.table import finished

# Each metric's title and format.
SHOWN = {
    "accuracy": ("accuracy", ".3f"),
    "macro_f1": ("macro-F1", ".3f"),
    "mae": ("MAE (s)", ",.0f"),
    "rmse": ("RMSE (s)", ",.0f"),
    "min_max_accuracy": ("min/max", ".3f"),
    "under_share": ("too short", ".1%"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add = parser.add_argument
    columns = "job_id, and predicted_runtime (seconds) or predicted_class or both; may be repeated"
    add("--predictions", action="append", default=[], type=Path, metavar="FILE.csv", help=columns)
    add(
        "--edges",
        metavar="SECONDS,...",
        help="the classes' upper ends (default: 900,3600,10800,25200)",
    )
    add("--json", action="store_true")


def run(options: Namespace) -> None:
    files = {path.stem: path for path in options.predictions}
    if len(files) < len(options.predictions):
        raise ValueError(
            "two files of predictions have the same name, which is to name the method; rename one"
        )
    jobs = read(
        options, unfinished=True, queue=None, since=None, until=None
    )  # history needs them all
    rows = np.logical_and.reduce(
        [finished(jobs), *selection(jobs, options.queue, options.since, options.until).values()]
    )
    if not rows.any():
        raise ValueError("no finished job to score: check --queue, --since and --until")

    from dcoral.scoring.score import COMPARED, score

    scores = score(
        jobs, files, edges=options.edges.split(",") if options.edges else EDGES, rows=rows
    )
    if options.json:
        methods = scores.astype(object).where(scores.notna(), None).to_dict("index")
        print(json.dumps(scores.attrs | {"methods": methods}))
        return
    print(f"{scores.attrs['jobs']:,} jobs")
    cells = {
        title: [_cell(value, form) for value in scores[metric]]
        for metric, (title, form) in SHOWN.items()
    }
    print(pd.DataFrame(cells, list(scores.index)).to_string())
    print("\nlead over the best other built-in method, with its 95% interval; positive is better")
    for name in files or ["history network"]:
        for metric in COMPARED:
            (title, form), row = SHOWN[metric], scores.loc[name]
            if pd.notna(row[metric]):
                lead, low, high = (
                    _cell(row[f"{metric}_{part}"], f"+{form}") for part in ("lead", "low", "high")
                )
                print(f"{name}, {title}: {lead} ({low} to {high}) over {row[f'{metric}_rival']}")


def _cell(value: float, form: str) -> str:
    return "-" if pd.isna(value) else format(value, form)
