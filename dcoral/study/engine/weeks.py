"""The weeks of the paper's Table 2."""

import re

import numpy as np
import pandas as pd

from dcoral.features.paper import pbs_features
from dcoral.logs.clock import local_dates
from dcoral.logs.table import finished
from dcoral.study.engine.domains import Domain

WEEKS = ("M2", "M3", "M4")


def check_month(month: str) -> None:
    if not re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", str(month)):
        raise ValueError(f"month is {month!r}; write it as 2019-04")


def week_starts(month: str) -> dict[str, pd.Timestamp]:
    """The three Sundays that follow the month's first Saturday."""
    check_month(month)
    first = pd.Timestamp(f"{month}-01")
    sunday = first + pd.Timedelta(days=(5 - first.weekday()) % 7 + 1)
    return {name: sunday + pd.Timedelta(weeks=index) for index, name in enumerate(WEEKS)}


def week_rows(jobs: pd.DataFrame, month: str) -> dict[str, np.ndarray]:
    """For M2, M3 and M4, the finished jobs submitted in that week by the site's clock."""
    dates, done = local_dates(jobs), finished(jobs)
    return {
        name: done & (dates >= start) & (dates < start + pd.Timedelta(weeks=1))
        for name, start in week_starts(month).items()
    }


def busiest_month(jobs: pd.DataFrame) -> str:
    """The month whose smallest week has the most jobs. It looks at no label and no score."""
    months = local_dates(jobs).to_period("M").unique().astype(str)
    return max(
        months, key=lambda month: min(rows.sum() for rows in week_rows(jobs, month).values())
    )


def week_domains(name: str, jobs: pd.DataFrame, month: str) -> dict[str, Domain]:
    weeks = week_rows(jobs, month)
    if empty := [week for week, rows in weeks.items() if not rows.any()]:
        raise ValueError(
            f"{name} has no finished job in {', '.join(empty)} of {month}; Table 2 needs the three weeks "
            f"after a month's first Saturday, and this log's fullest month is {busiest_month(jobs)}"
        )
    X = pbs_features(jobs)
    return {week: Domain.of(week, jobs, X, rows) for week, rows in weeks.items()}
