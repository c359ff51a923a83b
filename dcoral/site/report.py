"""The report: one self-contained HTML page. Every value is escaped, and the page may run no script."""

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
from dcoral.scheduler.machine import recorded_waits
from dcoral.site import recorded, tables
from dcoral.site.findings import Findings
from dcoral.site.plots import accuracy_bars, coverage_over_time
from dcoral.site.verdict import too_short
from dcoral.site.wording import FAIR_SHARE
from dcoral.workload import habits
from dcoral.workload import plots as workload_plots

WIDTH, DPI = (
    4.4,
    200,
)  # inches: a phone shows a figure's text at its true size, and a desktop has two abreast


def figures(findings: Findings) -> dict[str, Figure]:
    """Those that the log is long enough to support."""
    jobs = findings.jobs
    drawn = {
        "requests": workload_plots.request_against_runtime({"": jobs}, WIDTH),
        "classes": workload_plots.class_bars(jobs, WIDTH),
    }
    if findings.accuracy is not None:
        drawn["accuracy"] = accuracy_bars(findings.accuracy, WIDTH)
    if not too_short(jobs):
        drawn["drift"] = workload_plots.weekly_drift(jobs, WIDTH)
        drawn["coverage"] = coverage_over_time(jobs, findings.soft_walltime, width=WIDTH)
        drawn["weeks"] = plots.weeks(weekly_waits(jobs, findings.views), WIDTH)
        drawn["policies"] = plots.slowdowns(
            findings.policies.rename(index=tables.plain_policy), WIDTH
        )
    return drawn


def file_name(findings: Findings, name: str) -> str:
    """A name that another log's page will not have, even if the logs' files share theirs."""
    return f"{name}-{zlib.crc32(job_hashes(findings.jobs).tobytes()):08x}.html"


def write_report(
    findings: Findings, path: str | Path, title: str, show_users: bool = False
) -> None:
    jobs, view = findings.jobs, findings.views[-1]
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
        fair_share=FAIR_SHARE,
        images={
            name: base64.b64encode(png(figure, DPI)).decode()
            for name, figure in figures(findings).items()
        },
        real_queue=recorded.summary(jobs, findings.machine),
        queues=tables.queues(recorded.by_queue(jobs)),
        settings=view.replayed[BY_RULE].attrs,
        policies=[tables.policies(one.table) for one in findings.views],
        who_pays=tables.who_pays(
            waits.who_pays(view.replayed[BY_RULE], view.baseline), logged["after"]
        ),
        worst_hit=tables.worst_hit(
            waits.user_waits(view.replayed[BY_RULE], view.baseline, jobs), show_users
        ),
        overview=habits.overview(jobs),
        users=habits.top_requesters(jobs, show_users),
        drift=habits.weekly_drift(jobs),
        accuracy=tables.about_accuracy(findings.accuracy),
        left_out=jobs.attrs["dropped"] | {"still queued or running": findings.n_unfinished},
        # A broken line's cause quotes the log, and a path may hold a login: only the place is shown.
        broken=[Path(message.split(": ")[0]).name for message in jobs.attrs["broken"][:10]],
        notes=[
            note for note in notes if "broken records" not in note and "was skipped" not in note
        ],
        n_skipped=sum("was skipped" in note for note in notes),
    )
    write_text(path, page)
