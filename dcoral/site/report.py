"""The report: one self-contained HTML page. Every value is escaped, and the page may run no script."""

import base64
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from dcoral import __version__
from dcoral.common.files import write_text
from dcoral.common.style import png
from dcoral.scheduler import comparison, plots
from dcoral.scheduler.replay import own_correction
from dcoral.site import habits, workload_plots
from dcoral.site.findings import Findings
from dcoral.site.verdict import too_short


def figures(findings: Findings) -> dict[str, Figure]:
    """Those that the log is long enough to support."""
    jobs = findings.jobs
    drawn = {
        "requests": workload_plots.request_against_runtime({"": jobs}),
        "classes": workload_plots.class_shares({"": jobs}),
    }
    if findings.accuracy is not None:
        drawn["accuracy"] = workload_plots.accuracy_bars(findings.accuracy)
    if not too_short(jobs):
        shown = comparison.EASY, comparison.soft_name(own_correction(jobs)), comparison.MODEL
        drawn["drift"] = workload_plots.weekly_drift(jobs)
        drawn["coverage"] = workload_plots.coverage_over_time(jobs, findings.soft_walltime)
        drawn["policies"] = plots.trade_off(findings.policies)
        drawn["widths"] = plots.by_width({name: findings.replayed[name] for name in shown})
    return drawn


def write_report(findings: Findings, path: str | Path, title: str, show_users: bool = False) -> None:
    jobs = findings.jobs
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dcoral", "site"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html").render(
        title=title,
        version=__version__,
        findings=findings,
        images={name: base64.b64encode(png(figure)).decode() for name, figure in figures(findings).items()},
        overview=habits.overview(jobs),
        left_out=jobs.attrs["dropped"] | {"still queued or running": findings.n_unfinished},
        # A broken line's cause quotes the log, and a path may hold a login: only the place is shown.
        broken=[Path(message.split(": ")[0]).name for message in jobs.attrs["broken"][:10]],
        notes=[note for note in jobs.attrs["notes"] if "broken records" not in note and "was skipped" not in note],
        n_skipped=sum("was skipped" in note for note in jobs.attrs["notes"]),
        users=habits.top_requesters(jobs, show_users),
        drift=habits.weekly_drift(jobs),
        policies=comparison.readable(findings.policies),
        machine=findings.replayed[comparison.EASY].attrs,
    )
    write_text(path, page)
