"""The weeks of the paper's Table 2."""

import re

import numpy as np
import pandas as pd

from dcoral.logs.clock import local_dates
from dcoral.logs.table import finished

WEEKS = ("M2", "M3", "M4")


def check_month(month: str) -> None:
    if not re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", str(month)):
        raise ValueError(f"month is {month!r}; write it as 2019-04")


def week_starts(month: str) -> dict[str, pd.Timestamp]:
    """Return the three Sundays that follow the month's first Saturday."""
    check_month(month)
    sundays = pd.date_range(f"{month}-02", periods=len(WEEKS), freq="W-SUN")
    return dict(zip(WEEKS, sundays))


def week_rows(jobs: pd.DataFrame, month: str) -> dict[str, np.ndarray]:
    """Return a mask for each of M2 to M4: the finished jobs submitted then, by the site's clock."""
    dates = local_dates(jobs)
    return {
        name: finished(jobs) & (dates >= start) & (dates < start + pd.Timedelta(weeks=1))
        for name, start in week_starts(month).items()
    }


def smallest_week(jobs: pd.DataFrame, month: str) -> int:
    """Return the number of finished jobs in the emptiest of the month's three weeks."""
    return min(rows.sum() for rows in week_rows(jobs, month).values())


def busiest_month(jobs: pd.DataFrame) -> str:
    """Return the month whose smallest week has the most jobs. It looks at no label or score."""
    months = local_dates(jobs).to_period("M").unique().astype(str)
    return max(months, key=lambda month: smallest_week(jobs, month))


def check_weeks(name: str, jobs: pd.DataFrame, month: str) -> None:
    if empty := [week for week, rows in week_rows(jobs, month).items() if not rows.any()]:
        raise ValueError(
            f"weeks_log and month: {name} has no finished job in {', '.join(empty)} of {month}. "
            "Table 2 needs the three weeks after a month's first Saturday, and this log's fullest "
            f"month is {busiest_month(jobs)}"
        )
