"""The weeks of the paper's Table 2."""

import pandas as pd

from dcoral.logs.clock import local_dates
from dcoral.logs.table import finished

WEEKS = ("M2", "M3", "M4")


def week_starts(month: str) -> dict[str, pd.Timestamp]:
    """Return the three Sundays that follow the month's first Saturday."""
    sundays = pd.date_range(f"{month}-02", periods=len(WEEKS), freq="W-SUN")
    return dict(zip(WEEKS, sundays))


def smallest_week(jobs: pd.DataFrame, month: str) -> int:
    """Return the number of finished jobs in the emptiest of the month's three weeks."""
    dates = local_dates(jobs)[finished(jobs)]
    week = pd.Timedelta(weeks=1)
    return min(
        ((dates >= start) & (dates < start + week)).sum() for start in week_starts(month).values()
    )


def busiest_month(jobs: pd.DataFrame) -> str:
    """Return the month whose smallest week has the most jobs. It looks at no label or score."""
    months = local_dates(jobs).to_period("M").unique().astype(str)
    return max(months, key=lambda month: smallest_week(jobs, month))
