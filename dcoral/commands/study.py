"""Run studies without the notebooks, and save their records."""

from argparse import ArgumentParser, Namespace

from dcoral.commands.runs import add_run, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("names", nargs="*", metavar="STUDY", help="default: all of them")
    add(
        "--publish",
        action="store_true",
        help="save into the checkout's data/results/ (needs --profile paper)",
    )


def run(options: Namespace) -> None:
    from dcoral.study.catalogue import run_studies
    from dcoral.study.engine.experiment import Experiment

    experiment = Experiment(**settings_of(options))
    experiment.logs.may_stand_in = False
    experiment.logs.names_flags = True
    print(run_studies(experiment, options.names, options.publish))
