"""Run the notebooks, on the paper's logs or on yours, and gather the results in index.html."""

from argparse import ArgumentParser, Namespace

from dcoral.commands.runs import add_run, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("numbers", nargs="*", metavar="NOTEBOOK", help="its number, such as 03 (default: all)")
    add("--publish", action="store_true", help="then update the checkout's notebooks/ and figures/")


def run(options: Namespace) -> None:
    from dcoral.study.publish import publish_notebooks
    from dcoral.study.reproduce import reproduce

    settings = settings_of(options)
    if not options.publish:
        print(reproduce(options.numbers, **settings))
    elif settings == {"profile": "quick"}:
        publish_notebooks(options.numbers)
    else:
        raise ValueError("--publish takes no other option")
