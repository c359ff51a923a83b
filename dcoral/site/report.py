"""The report: one self-contained HTML page. Every value is escaped, and no script may run."""

import base64
import re
import zlib
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from dcoral import __version__
from dcoral.common.checks import check_choice
from dcoral.common.export import CONTROL
from dcoral.common.files import write_text
from dcoral.common.style import png
from dcoral.common.units import say_time
from dcoral.logs.table import job_hashes
from dcoral.scheduler import waits
from dcoral.scheduler.fitting import weekly_waits
from dcoral.scheduler.machine import recorded_waits, unit
from dcoral.site import plots, tables
from dcoral.site.findings import Findings
from dcoral.site.verdict import too_little_to_show
from dcoral.workload import habits
from dcoral.workload import plots as workload_plots

WIDTH = 4.4  # inches: a phone shows a figure's text at its true size, and a desktop has two abreast
DPI = 200
NAMES_A_FILE = re.compile(r"[/\\]|broken records|was skipped")


def report_figures(findings: Findings, width: float = WIDTH) -> dict[str, Figure]:
    """Draw those of the report's figures that the log is long enough to support.

    Parameters
    ----------
    findings : Findings
        From `examine`.
    width : float
        Of each figure, in inches.

    Returns
    -------
    dict of Figure
        "requests" and "classes"; for a week or more, "drift", "weeks" and "policies"; and with
        the models, "accuracy" and "coverage".
    """
    jobs = findings.jobs
    drawn = {
        "requests": workload_plots.request_against_runtime({"": jobs}, width),
        "classes": workload_plots.class_bars(jobs, width),
    }
    if too_little_to_show(jobs):
        return drawn
    drawn["drift"] = workload_plots.weekly_drift(jobs, width)
    drawn["weeks"] = plots.weeks(weekly_waits(jobs, findings.views), width)
    drawn["policies"] = plots.slowdowns(findings.case.closest.table, width)
    if models := findings.models:
        drawn["coverage"] = plots.coverage_over_time(jobs, models.predictions, width)
        if models.accuracy is not None:
            drawn["accuracy"] = plots.accuracy_bars(models.accuracy, width)
    return drawn


def report_name(findings: Findings, name: str, show_users: bool = False) -> str:
    """Name a report's file so that a page of another log, or of other settings, has another name.

    Parameters
    ----------
    findings : Findings
        From `examine`.
    name : str
        The log's name.
    show_users : bool
        As for `write_report`.

    Returns
    -------
    str
        That name, with a checksum of the jobs and the findings, and ``.html``.
    """
    shown = f"{findings.as_dict()} {findings.models and findings.accuracy} {show_users}"
    return f"{name}-{zlib.crc32(job_hashes(findings.jobs).tobytes() + shown.encode()):08x}.html"


def write_report(
    findings: Findings, path: str | Path, title: str, show_users: bool = False
) -> None:
    """Write the findings as one HTML page.

    Parameters
    ----------
    findings : Findings
        From `examine`.
    path : str or pathlib.Path
        The page's file.
    title : str
        What the page calls the log.
    show_users : bool
        Whether the page may name users.
    """
    check_choice("show_users", show_users, [True, False])
    jobs = findings.jobs
    view = findings.case.closest
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dcoral", "site"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"time": say_time, "percent": habits.percent, "count": "{:,}".format}
    logged = waits.who_pays(view.baseline.assign(wait=recorded_waits(jobs)), view.baseline)
    page = environment.get_template("report.html").render(
        title=title,
        version=__version__,
        findings=findings,
        tables=tables,
        unit=unit(jobs),
        images={
            name: base64.b64encode(png(figure, DPI)).decode()
            for name, figure in report_figures(findings).items()
        },
        real_queue=tables.real_queue(jobs, view.machine),
        queues=tables.queues(jobs),
        view=view,
        who_pays=tables.who_pays(waits.who_pays(view.steered, view.baseline), logged["after"]),
        worst_hit=tables.worst_hit(waits.user_waits(view.steered, view.baseline, jobs), show_users),
        overview=habits.overview(jobs),
        users=habits.top_requesters(jobs, show_users),
        drift=habits.weekly_drift(jobs),
        left_out=jobs.attrs["dropped"] | {"still queued or running": findings.n_unfinished},
        # A broken line's cause quotes the log, and a path may hold a login, so neither is shown.
        broken=[Path(message.split(": ")[0]).name for message in jobs.attrs["broken"][:10]],
        notes=[note for note in jobs.attrs["notes"] if not NAMES_A_FILE.search(note)],
    )
    # A file's name, which is the title, may hold bytes that are not text.
    write_text(path, CONTROL.sub("?", page).encode(errors="replace").decode())
