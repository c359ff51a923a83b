"""Seconds of head start as points of priority, and the settings under which they cannot be."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dcoral.common.units import HOUR, MINUTE, say_time
from dcoral.logs.parsing.scalars import duration

# Every site factor set here ends in this digit. That tells it from anyone else's, even with the stored files gone.
MARK = 8
FEWEST_POINTS = 50  # for the longest head start: five sizes, as they go in tens


def check_multifactor(config: Mapping[str, str]) -> None:
    if (kind := config.get("PriorityType")) != "priority/multifactor":
        raise ValueError(
            f"PriorityType is {kind}, which has no site factor; set PriorityType=priority/multifactor in slurm.conf. "
            "With PriorityWeightAge=604800, PriorityMaxAge=7-0 and no other weight, jobs stay in submit order"
        )


def check_settings(config: Mapping[str, str]) -> None:
    check_multifactor(config)
    if (plugin := config.get("PrioritySiteFactorPlugin", "")) not in (
        "",
        "(null)",
        "none",
        "site_factor/none",
    ):
        raise ValueError(
            f"the plugin {plugin} owns the site factor, and would overwrite head starts; "
            "to steer instead, remove PrioritySiteFactorPlugin from slurm.conf"
        )
    if "INCR_ONLY" in config.get("PriorityFlags", ""):
        raise ValueError(
            "under PriorityFlags=INCR_ONLY a head start could not be taken back; remove that flag"
        )


@dataclass(frozen=True)
class Scale:
    """Age earns `weight` points over `max_age` seconds, and then no more."""

    weight: int
    max_age: float
    other_weights: dict[str, float]

    @classmethod
    def of(cls, config: Mapping[str, str]) -> "Scale":
        weights = {
            name: sum(
                map(float, re.findall(r"(?:^|=)(\d+)", value))
            )  # TRES has a list, as in cpu=10,mem=20
            for name, value in config.items()
            if name.startswith("PriorityWeight")
        }
        age = int(weights.pop("PriorityWeightAge", 0))
        return cls(
            age,
            duration(config.get("PriorityMaxAge", "0")),
            {name: n for name, n in weights.items() if n},
        )

    def worth(self, hours: float) -> float:
        return hours * HOUR * self.weight / max(self.max_age, 1)

    def check(self, hours: float) -> None:
        if self.max_age < 5 * MINUTE:
            raise ValueError(
                "PriorityMaxAge is under 5 minutes, which leaves no room for a head start; raise it"
            )
        if hours and self.worth(hours) < FEWEST_POINTS:
            enough = 10 ** np.ceil(np.log10(FEWEST_POINTS * self.max_age / (hours * HOUR)))
            ways = (
                "; raising the other weights in proportion keeps today's order. Or give more hours"
            )
            raise ValueError(
                f"PriorityWeightAge is {self.weight}, too small to carry a head start: {hours:g} h would be "
                f"{self.worth(hours):.0f} points, and {FEWEST_POINTS} are needed. Raise it to {enough:.0f} or more in "
                f"slurm.conf{ways if self.weight else ''}"
            )

    def points(self, seconds: np.ndarray, age: np.ndarray) -> np.ndarray:
        """Site factors, cut so that age and head start together stay below the most that age can earn.

        A job whose age has stopped growing could otherwise be overtaken for ever. The room left is rounded down to
        whole steps, less one: the cut then changes once a step, not on every run, and holds until a step from now.
        """
        step = max(self.max_age / 100, MINUTE)
        room = (np.floor((self.max_age - age) / step) - 1) * step
        points = np.minimum(seconds, room) * self.weight / self.max_age
        return np.maximum((points - MARK) // 10 * 10 + MARK, 0).astype(np.int64)

    def marked(self, points: pd.Series) -> pd.Series:
        return (points % 10 == MARK) & (points > 0) & (points < self.weight)

    def reach(self, hours: float, waiting: pd.DataFrame) -> str | None:
        """Where other factors can outweigh a head start: how much of the order it can still move."""
        most, rest = self.worth(hours), sum(self.other_weights.values())
        if rest <= most:
            return None
        weights = ", ".join(f"{name}={weight:.0f}" for name, weight in self.other_weights.items())
        words = (
            f"{weights} can outweigh a head start: the longest, {say_time(hours * HOUR)}, is {most:,.0f} points, or "
            f"{100 * most / rest:.2g}% of their range. It reorders only jobs that they put closer than that"
        )
        close = pairs = 0
        for _, others in waiting.dropna(subset="others").groupby("queue")["others"]:
            ranked = np.sort(others)
            close += (np.arange(len(ranked)) - np.searchsorted(ranked, ranked - most)).sum()
            pairs += len(ranked) * (len(ranked) - 1) // 2
        return words + (
            f": {close / pairs:.0%} of the pairs now waiting in one partition" if pairs else ""
        )
