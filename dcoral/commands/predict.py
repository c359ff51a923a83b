"""Write a prediction for each job, from what was known at its submission."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from dcoral.commands.shared import add_log, check_outputs, read, say
from dcoral.labels import label
from dcoral.logs import LogError
from dcoral.logs.selection import selection
from dcoral.logs.table import finished


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="FILE.csv")
    add("--unfinished", action="store_true", help="also the jobs still queued or running")
    add(
        "--coverage",
        type=float,
        default=0.9,
        help="the share of jobs that soft_walltime covers (default: 0.9)",
    )
    add("--online", action="store_true", help="learn from the log's jobs as they finish")
    add(
        "--model",
        type=Path,
        metavar="FILE",
        help="start from this saved model, not the shipped one",
    )
    add("--save-model", type=Path, metavar="FILE", help="save the model afterwards")


def run(options: Namespace) -> None:
    check_outputs(options.logs, options.output, options.save_model)
    check_outputs([options.model], options.output)
    jobs = read(
        options, unfinished=True, queue=None, since=None, until=None
    )  # history needs them all
    keeps = selection(jobs, options.queue, options.since, options.until)
    shown = np.logical_and.reduce([finished(jobs) | options.unfinished, *keeps.values()])
    if not shown.any():
        raise LogError(
            "no job to predict: check --queue, --since and --until; --unfinished adds those not yet over"
        )

    from dcoral.history import predict as predictions
    from dcoral.history.calibration import score_soft_walltime
    from dcoral.history.network import HistoryNetwork

    model = HistoryNetwork.load(options.model) if options.model else HistoryNetwork.pretrained()
    table = predictions.predict(jobs, model, coverage=options.coverage, online=options.online)
    predictions.write_predictions(table[shown], options.output)
    if options.save_model:
        model.save(options.save_model)

    say(f"wrote {shown.sum():,} predictions to {options.output}")
    left_out = jobs.attrs["dropped"] | {"not selected": int((~shown & finished(jobs)).sum())}
    left_out["still queued or running (see --unfinished)"] = int((~shown & ~finished(jobs)).sum())
    if any(left_out.values()):
        say(
            "left out: "
            + "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items() if count)
        )
    if (scored := shown & finished(jobs)).any():
        accuracy = np.mean(table["predicted_class"].to_numpy()[scored] == label(jobs)[scored])
        soft = score_soft_walltime(jobs[scored], table["soft_walltime"].to_numpy()[scored])
        say(
            f"on the finished jobs: accuracy {accuracy:.3f}; soft_walltime covers {soft['coverage']:.1%} and frees "
            f"{soft['freed_hours']:,.0f} requested processor-hours ({soft['freed_share']:.0%})"
        )
