"""Time zones: between Unix seconds and a site's wall clock."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from dcoral.logs.context import LogError

EARLIEST = 5e8  # Unix seconds, in 1985: anything earlier counts from some other origin
LATEST = 7e9  # Unix seconds, in the year 2191: anything later is damage, not a time


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise LogError(
            f"unknown time zone {name!r}; use a name such as Europe/Brussels or UTC"
        ) from None


def utc_offsets(seconds: np.ndarray, timezone: str) -> np.ndarray:
    """Seconds to add to each Unix time to get the wall clock."""
    utc = pd.DatetimeIndex(np.clip(np.nan_to_num(seconds), 0, LATEST).astype("datetime64[s]"))
    local = utc.tz_localize("UTC").tz_convert(zone(timezone)).tz_localize(None)
    return (local - utc).total_seconds().to_numpy()


def unix_seconds(times: pd.Series, timezone: str | None, *, summer: bool = True) -> np.ndarray:
    """Wall-clock times, by default UTC, as Unix seconds. `summer` settles a repeated hour."""
    zoned = times.dt.tz_localize(
        zone(timezone or "UTC"), ambiguous=summer, nonexistent="shift_forward"
    )
    return (zoned - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds().to_numpy()


def local_time(jobs: pd.DataFrame) -> np.ndarray:
    """Each submission on the site's wall clock, in seconds since 1970-01-01 00:00."""
    return (jobs["submit"] + jobs.get("utc_offset", 0)).to_numpy(float)


def local_dates(jobs: pd.DataFrame) -> pd.DatetimeIndex:
    """Each submission on the site's wall clock, as a datetime with no zone."""
    return pd.to_datetime(local_time(jobs), unit="s")
