"""What each command does. Imports are local, so that a command loads only what it uses."""

import json
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcoral.checks import check_choice
from dcoral.labels import CLASSES, label
from dcoral.logs import LogError, load_log, read_log
from dcoral.logs.catalogue import KNOWN_LOGS
from dcoral.logs.clock import local_dates
from dcoral.logs.table import finished, selection


def inspect(options: Namespace) -> None:
    jobs = _read(options)
    dates, classes = local_dates(jobs), np.bincount(label(jobs), minlength=6).tolist()
    facts = {"usable": len(jobs), "classes": classes, "users": jobs["user"].nunique(), **jobs.attrs}
    facts |= {"first_submit": dates.min().isoformat(), "last_submit": dates.max().isoformat()}
    if options.json:
        print(json.dumps(facts))
        return
    print(f"{facts['format']} log, {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}")
    print(f"{len(jobs):>10,}  usable jobs, from {facts['users']:,} users")
    for reason, count in facts["dropped"].items():
        print(f"{count:>10,}  left out: {reason}")
    print("Request minus runtime:")
    for name, count in zip(CLASSES, classes):
        print(f"{count:>10,}  {count / len(jobs):6.1%}  {name}")


def predict(options: Namespace) -> None:
    _check_outputs(options, options.output, options.save_model)
    jobs = _read(options, unfinished=True, queue=None, since=None, until=None)  # history needs them all
    keeps = selection(jobs, options.queue, options.since, options.until)
    shown = np.logical_and.reduce([finished(jobs) | options.unfinished, *keeps.values()])
    if not shown.any():
        raise LogError("no job to predict: check --queue, --since and --until; --unfinished adds those not yet over")

    from dcoral.models.history import HistoryNetwork
    from dcoral.site import predictions
    from dcoral.site.calibration import score_soft_walltime

    model = HistoryNetwork.load(options.model) if options.model else HistoryNetwork.pretrained()
    seen = model.has_seen(jobs)
    table = predictions.predict(jobs, model, coverage=options.coverage, online=options.online)
    predictions.write_predictions(table[shown], options.output)
    if options.save_model:
        model.save(options.save_model)

    _say(f"wrote {shown.sum():,} predictions to {options.output}")
    left_out = jobs.attrs["dropped"] | {"not selected": int((~shown & finished(jobs)).sum())}
    left_out["still queued or running (see --unfinished)"] = int((~shown & ~finished(jobs)).sum())
    if any(left_out.values()):
        _say("left out: " + "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items() if count))
    if (scored := shown & finished(jobs)).any():
        accuracy = np.mean(table["predicted_class"].to_numpy()[scored] == label(jobs)[scored])
        soft = score_soft_walltime(jobs[scored], table["soft_walltime"].to_numpy()[scored])
        _say(
            f"on the finished jobs: accuracy {accuracy:.3f}; soft_walltime covers {soft['coverage']:.1%} and frees "
            f"{soft['freed_hours']:,.0f} requested processor-hours ({soft['freed_share']:.0%})"
        )
    if seen:
        _say(f"in-sample: the model was trained on these jobs ({', '.join(seen)}), so its scores here are optimistic")


def replay(options: Namespace) -> None:
    from dcoral.site import policies, waits

    jobs = _read(options, unfinished=True)
    schedule = policies.replay(jobs, options.estimate, options.backfill, options.correction, procs=options.procs)
    summary, spread, widths = (waits.summarise(schedule), waits.intervals(schedule), waits.waits_by_width(schedule))
    if options.estimate in ("model", "soft-walltime"):
        _say("note: predictions read history from the recorded schedule, by a network that never saw this site")
    if options.json:
        about = {"jobs": len(schedule), "estimate": options.estimate, "backfill": options.backfill, **schedule.attrs}
        print(json.dumps(summary | about | {"intervals": spread, "by_width": widths.to_dict("index")}))
        return
    print(
        f"{len(schedule):,} jobs on {schedule.attrs['machine_procs']:,} processors; estimate {options.estimate}, "
        f"backfill {options.backfill}, correction {schedule.attrs['correction']}"
    )
    titles = "mean bounded slowdown", "mean wait (h)", "99th-percentile wait (h)", "longest wait (h)"
    for title, (name, value) in zip(titles, summary.items()):
        unit = 3600 if "wait" in name else 1
        ends = "  (95%: {:.2f} to {:.2f})".format(*np.divide(spread[name], unit)) if name in spread else ""
        print(f"{title:<26}{value / unit:>9.2f}{ends}")
    print("mean wait (h), by share of the machine")
    for band, row in widths.iterrows():
        print(f"  {band:<24}{row['mean_wait'] / 3600:>9.2f}  ({row['jobs']:,.0f} jobs)")


def report(options: Namespace) -> None:
    _check_outputs(options, options.output)
    jobs = _read(options, unfinished=True)

    from dcoral.site.findings import examine
    from dcoral.site.report import write_report

    findings = examine(jobs, options.procs)
    write_report(findings, options.output, Path(options.logs[0]).name, options.show_users)
    print(findings.answer.headline)
    _say(f"wrote {options.output}")


def reproduce(options: Namespace) -> None:
    from dcoral.study import reproduce

    reproduce.run_notebooks(options.profile, options.out, options.jobs, options.scheduler, options.publish)


def fetch(options: Namespace) -> None:
    from dcoral.logs import download

    for name in options.names or download.PUBLIC_LOGS:
        check_choice("the log", name, download.PUBLIC_LOGS)
        print(download.fetch(name))


def study(options: Namespace) -> None:
    from dcoral.study.catalogue import run_studies
    from dcoral.study.experiment import Experiment

    experiment = Experiment(options.profile, options.out, n_jobs=options.jobs, scheduler=options.scheduler)
    print(run_studies(experiment, options.names, options.publish))


def pretrain(options: Namespace) -> None:
    from dcoral.study import pretraining

    print(*pretraining.pretrain(options.out, options.jobs), sep="\n")


def _read(options: Namespace, **overrides: Any) -> pd.DataFrame:
    columns = {}
    for pair in (pair for given in options.columns or () for pair in re.split(r",\s*(?=\w+=)", given)):
        ours, equals, theirs = pair.partition("=")
        if not (equals and theirs):
            raise LogError(f"--columns has {pair!r}; write ours=theirs, as in user=login,requested=limit:minutes")
        columns[ours.strip()] = theirs
    settings = {name: getattr(options, name) for name in ("queue", "since", "until", "timezone")}
    settings |= {"columns": columns} | overrides
    first, *others = options.logs
    known = first in KNOWN_LOGS and not others and not Path(first).exists()
    return load_log(first, **settings) if known else read_log(options.logs, **settings)


def _check_outputs(options: Namespace, *outputs: Path | None) -> None:
    """Fail before the work, not after it, and never write over an input."""
    taken = {Path(log).resolve() for log in options.logs}
    for path in filter(None, outputs):
        if path.is_dir() or path.resolve() in taken:
            raise ValueError(f"{path}: is a folder, or a file that this command also uses; choose another name")
        taken.add(path.resolve())


def _say(message: str) -> None:
    print(message, file=sys.stderr)
