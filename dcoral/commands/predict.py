"""Write a prediction for each job, from what was known at its submission."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dcoral.commands.shared import add_edges, add_log, check_outputs, read_whole, say
from dcoral.labels import label
from dcoral.logs import LogError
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
    add_edges(parser)
    add("--online", action="store_true", help="learn from the log's jobs as they finish")
    add("--model", type=Path, metavar="FILE", help="use this saved model, not the shipped one")
    add("--save-model", type=Path, metavar="FILE", help="save the model afterwards")


def run(options: Namespace) -> None:
    check_outputs(options.logs, options.output, options.save_model)
    check_outputs([options.model], options.output)
    jobs, selected = read_whole(options)
    done = finished(jobs)
    shown = selected & (done | options.unfinished)
    if not shown.any():
        raise LogError(
            "no job to predict: check --queue, --since and --until; "
            "--unfinished adds those not yet over"
        )

    from dcoral.history.calibration import describe_soft_walltime, fixed_cap
    from dcoral.history.network import HistoryNetwork
    from dcoral.history.predict import predict, write_predictions

    model = HistoryNetwork.load(options.model) if options.model else HistoryNetwork.pretrained(jobs)
    edges = options.edges or model.edges
    table = predict(jobs, model, coverage=options.coverage, online=options.online, edges=edges)
    kept = jobs.attrs.get("kept", [])
    write_predictions(table.join(jobs[kept])[shown], options.output, kept)
    if options.save_model:
        model.save(options.save_model)

    say(f"wrote {shown.sum():,} predictions to {options.output}")
    left_out = jobs.attrs["dropped"] | {
        "not selected": (~shown & done).sum(),
        "still queued or running (see --unfinished)": (~shown & ~done).sum(),
    }
    if counts := [f"{reason}: {count:,}" for reason, count in left_out.items() if count]:
        say("left out: " + "; ".join(counts))
    if (scored := shown & done).any():
        right = table["predicted_class"] == label(jobs, edges)
        scored_jobs = jobs[scored]
        soft = describe_soft_walltime(scored_jobs, table["soft_walltime"].to_numpy()[scored])
        cap = describe_soft_walltime(scored_jobs, fixed_cap(scored_jobs, options.coverage))
        say(f"on the finished jobs: accuracy {right[scored].mean():.3f}; soft_walltime {soft}")
        say(f"one cap for all, chosen in hindsight, {cap}")
