"""The check of a trial that docs/your-site.md gives, on logs that were never steered."""

import re

import numpy as np
import pytest

from dcoral.common.files import PROJECT
from dcoral.common.units import WEEK

LOGS = "CTC KTH SDSC SDSC-SP2 CM5 Ross LPC Intrepid Theta".split()


@pytest.fixture(scope="module")
def check():
    code = re.search(r"```python\n(.*?)print\(", (PROJECT / "docs/your-site.md").read_text(), re.S)
    names = {}
    exec(code[1], names)
    return names["check"]


def trials(real_log, n_weeks):
    """Windows that begin every two weeks, with a part of a week at each end."""
    for name in LOGS:
        jobs = real_log(name)[["submit", "start", "runtime"]]
        week = jobs["submit"] // WEEK
        for first in np.arange(week.min() // 2 * 2 + 1, week.max() - n_weeks, 2):
            yield jobs[week.between(first, first + n_weeks + 1)]


def halved(jobs):
    """The jobs, with half the wait in steered weeks."""
    wait = jobs["start"] - jobs["submit"]
    return jobs.assign(start=jobs["start"] - (jobs["submit"] // WEEK % 2 == 0) * wait / 2)


@pytest.mark.parametrize(("n_weeks", "least_power"), [(26, 0.5), (40, 0.7)])
def test_it_seldom_claims_a_gain_that_is_not_there(check, real_log, n_weeks, least_power):
    windows = list(trials(real_log, n_weeks))
    false = np.mean([check(jobs).startswith("helped") for jobs in windows])
    power = np.mean([check(halved(jobs)).startswith("helped") for jobs in windows])
    print(f"{n_weeks} weeks, {len(windows)} windows: {false:.1%} false, {power:.0%} of halvings")
    assert len(windows) > 100 and false <= 0.05 and power >= least_power
