"""Rebuild the shipped network and the leave-one-site-out networks."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, help="write here, not over the package's own")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one per core)")


def run(options: Namespace) -> None:
    from dcoral.study.studies import pretraining

    print(*pretraining.pretrain(options.out, options.jobs), sep="\n")
