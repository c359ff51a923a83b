"""The report: one self-contained HTML page. Every value is escaped, and no script may run."""

import base64
import zlib
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from dcoral import __version__
from dcoral.common.files import write_text
from dcoral.common.style import png
from dcoral.common.units import say_time
from dcoral.logs.table import job_hashes
from dcoral.scheduler import plots, waits
from dcoral.scheduler.comparison import BY_RULE
from dcoral.scheduler.fitting import weekly_waits
from dcoral.scheduler.machine import recorded_waits, unit
from dcoral.site import recorded, tables
from dcoral.site.findings import Findings
from dcoral.site.plots import accuracy_bars, coverage_over_time
from dcoral.site.verdict import too_short
from dcoral.workload import habits
from dcoral.workload import plots as workload_plots

WIDTH = 4.4  # inches: a phone shows a figure's text at its true size, and a desktop has two abreast
DPI = 200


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
    if too_short(jobs):
        return drawn
    drawn["drift"] = workload_plots.weekly_drift(jobs, width)
    drawn["weeks"] = plots.weeks(weekly_waits(jobs, findings.views), width)
    drawn["policies"] = plots.slowdowns(findings.policies.rename(index=tables.plain_policy), width)
    if models := findings.models:
        soft = models.predictions["soft_walltime"]
        drawn["coverage"] = coverage_over_time(jobs, soft, width=width)
        if models.accuracy is not None:
            drawn["accuracy"] = accuracy_bars(models.accuracy, width)
    return drawn


def report_name(findings: Findings, name: str) -> str:
    """Name a report's file so that no other log's report overwrites it.

    Parameters
    ----------
    findings : Findings
        From `examine`.
    name : str
        The log's name.

    Returns
    -------
    str
        That name, with a checksum of the jobs and ``.html``.
    """
    return f"{name}-{zlib.crc32(job_hashes(findings.jobs).tobytes()):08x}.html"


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
    jobs = findings.jobs
    view = findings.case.closest
    steered = view.replayed[BY_RULE]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dcoral", "site"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"time": say_time, "percent": habits.percent, "count": "{:,}".format}
    notes = jobs.attrs["notes"]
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
        real_queue=recorded.summary(jobs, view.machine),
        queues=tables.queues(recorded.by_queue(jobs)),
        settings=steered.attrs,
        who_pays=tables.who_pays(waits.who_pays(steered, view.baseline), logged["after"]),
        worst_hit=tables.worst_hit(waits.user_waits(steered, view.baseline, jobs), show_users),
        overview=habits.overview(jobs),
        users=habits.top_requesters(jobs, show_users),
        drift=habits.weekly_drift(jobs),
        left_out=jobs.attrs["dropped"] | {"still queued or running": findings.n_unfinished},
        # A broken line's cause quotes the log, and a path may hold a login, so neither is shown.
        broken=[Path(message.split(": ")[0]).name for message in jobs.attrs["broken"][:10]],
        notes=[
            note for note in notes if "broken records" not in note and "was skipped" not in note
        ],
        n_skipped=sum("was skipped" in note for note in notes),
    )
    write_text(path, page)


# As released.
figures = report_figures
file_name = report_name
