"""Show one job's predicted distribution, and the earlier jobs that it rests on."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dcoral.commands.shared import add_log, read_whole


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add = parser.add_argument
    add(
        "--job",
        required=True,
        metavar="ID",
        help="as in the log; if several have it, --since and --until choose",
    )
    add("--model", type=Path, metavar="FILE", help="use this saved model, not the shipped one")


def run(options: Namespace) -> None:
    jobs, selected = read_whole(options)
    # Another job with this id is renamed, so that the selected one alone is found.
    jobs.loc[~selected & (jobs["job_id"] == options.job), "job_id"] += " (not selected)"

    from dcoral.history.explain import explain
    from dcoral.history.network import HistoryNetwork

    model = HistoryNetwork.load(options.model) if options.model else None
    print(explain(jobs, options.job, model))
