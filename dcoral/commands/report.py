"""Write one HTML page on whether prediction would help this site."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dcoral.commands.shared import add_log, add_machine, check_outputs, read, say


def add_arguments(parser: ArgumentParser) -> None:
    add_log(parser)
    add_machine(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="FILE.html")
    add("--show-users", action="store_true", help="show user names, which are otherwise hidden")


def run(options: Namespace) -> None:
    check_outputs(options.logs, options.output)
    jobs = read(options, unfinished=True)

    from dcoral.site.findings import examine
    from dcoral.site.report import write_report

    findings = examine(jobs, options.procs)
    write_report(findings, options.output, Path(options.logs[0]).name, options.show_users)
    print(findings.answer.headline)
    say(f"wrote {options.output}")
