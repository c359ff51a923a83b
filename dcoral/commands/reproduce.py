"""Run the notebooks, and write them with their figures and tables."""

from argparse import ArgumentParser, Namespace

from dcoral.commands.shared import add_run


def add_arguments(parser: ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("numbers", nargs="*", metavar="NOTEBOOK", help="its number, such as 03 (default: all)")
    add("--publish", action="store_true", help="then update the checkout's notebooks/ and figures/")


def run(options: Namespace) -> None:
    from dcoral.study.reproduce import run_notebooks

    run_notebooks(
        options.profile,
        options.out,
        options.jobs,
        options.scheduler,
        options.publish,
        options.numbers,
    )
