import re

import numpy as np
import pandas as pd
import plain
import pytest

import dcoral
from dcoral.scheduler import comparison
from dcoral.site import findings
from dcoral.site.report import write_report

HOSTILE = "<script>alert(1)</script> $\\frac$ {{7*7}}"


def test_the_page_is_self_contained_and_log_text_stays_text(site, tmp_path):
    found = findings.examine(dcoral.read_log(site.assign(user=HOSTILE + site["user"])), steps=3, trees=3)
    write_report(found, tmp_path / "hidden", "<b>log</b>")
    write_report(found, tmp_path / "shown", "log", show_users=True)
    hidden, shown = ((tmp_path / name).read_text() for name in ("hidden", "shown"))
    assert "alert" not in hidden and "<b>" not in hidden and "user A" in hidden
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $\\frac$ {{7*7}}" in shown and "<script" not in shown
    assert re.findall(r'(?:src|href)="(.{5})', shown) == ["data:"] * 7
    assert hidden.index(found.answer.headline) < hidden.index("What was read")


@pytest.mark.parametrize("n_jobs", [1, 20])
def test_a_short_log_says_so(site, tmp_path, n_jobs):
    write_report(findings.examine(dcoral.read_log(site[:n_jobs])), tmp_path / "page", "log")
    assert "too short to tell" in (tmp_path / "page").read_text()


def answer(recorded, simulated, with_soft, lead_low=0.01):
    """The answer for a site where every job waits alike."""
    submit = 3600.0 * np.arange(600)
    jobs = plain.table(submit=submit, start=submit + recorded, requested=600, runtime=100)
    waits = {comparison.EASY: simulated, "soft walltime (PBS)": with_soft, comparison.SHORTEST: 1, comparison.MODEL: 1}
    replayed = {name: jobs.assign(wait=wait, slowdown=1 + wait / 100) for name, wait in waits.items()}
    accuracy = pd.DataFrame({"accuracy": 0.5, "lead_low": lead_low}, [*findings.RULES, findings.NETWORK])
    return findings.answer(jobs, accuracy, replayed, comparison.compare(replayed))


@pytest.mark.parametrize(
    ("waits", "headline"),
    [
        ((5, 5, 1), "too idle"),
        ((9000, 5, 1), "too unlike"),
        ((100, 900, 400), "too unlike"),
        ((900, 900, 400), "cut the mean slowdown by 50%"),
        ((900, 900, 900), "no clear difference"),
        ((900, 900, 1000), "Do not switch"),
    ],
)
def test_headlines(waits, headline):
    assert headline in answer(*waits).headline


def test_it_says_when_a_rule_is_as_good():
    assert "better than any simple rule" in " ".join(answer(900, 900, 400).details)
    assert "rule predicts as well" in " ".join(answer(900, 900, 400, lead_low=-0.01).details)
