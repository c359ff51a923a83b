"""How much of the data and of the training each kind of run uses."""

from typing import NamedTuple


class Profile(NamedTuple):
    name: str
    seeds: tuple[int, ...]
    source_jobs: int  # the most that a model of the paper is trained on
    target_jobs: int | None  # the most that are scored; None: all
    effort: float  # the share of each method's training steps or trees
    weeks_effort: float  # the same for Table 2, whose sources are smaller
    synthetic_jobs: int  # per synthetic site
    n_jobs: int  # processes; -1: one per core

    def scale(self, full: int) -> int:
        """Return this profile's share of a number of steps or trees."""
        return max(2, round(full * self.effort))


PROFILES = {
    "smoke": Profile("smoke", (0,), 600, 400, 0.005, 0.005, 1_200, 1),
    "quick": Profile("quick", (0,), 10_000, 5_000, 0.75, 0.15, 20_000, 1),
    "paper": Profile("paper", (0, 1, 2, 3, 4), 80_000, None, 1.0, 1.0, 60_000, -1),
}
