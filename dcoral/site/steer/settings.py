"""The settings under which Slurm cannot carry a head start, or would gain nothing by it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from dcoral.common.units import HOUR, MINUTE
from dcoral.scheduler.priority import FEWEST_POINTS, Priority

FORECAST = (
    "`dcoral report LOG --priority FILE` forecasts the gain, from your log and the output of "
    "`scontrol show config`"
)


def is_set(config: Mapping[str, str], name: str) -> bool:
    """Whether the setting names a plugin."""
    return config.get(name, "") not in ("", "(null)", "none", "site_factor/none")


def check_multifactor(config: Mapping[str, str]) -> None:
    """Refuse a priority plugin that has no site factor."""
    if (kind := config.get("PriorityType")) != "priority/multifactor":
        raise ValueError(
            f"PriorityType is {kind}, which has no site factor; set "
            "PriorityType=priority/multifactor in slurm.conf. With PriorityWeightAge=604800, "
            "PriorityMaxAge=7-0 and no other weight, jobs stay in submit order"
        )


def check_settings(config: Mapping[str, str]) -> None:
    """Refuse settings under which a head start would not last, or could not be taken back."""
    check_multifactor(config)
    if is_set(config, "PrioritySiteFactorPlugin"):
        raise ValueError(
            f"the plugin {config['PrioritySiteFactorPlugin']} owns the site factor, and would "
            "overwrite head starts; to steer instead, remove PrioritySiteFactorPlugin from "
            "slurm.conf"
        )
    if "INCR_ONLY" in config.get("PriorityFlags", ""):
        raise ValueError(
            "under PriorityFlags=INCR_ONLY a head start could not be taken back; remove that flag"
        )


def check_scale(priority: Priority, hours: float) -> None:
    """Refuse weights under which head starts of up to `hours` would round to a few points."""
    if priority.max_age < 5 * MINUTE:
        raise ValueError(
            "PriorityMaxAge is under 5 minutes, which leaves no room for a head start; raise it"
        )
    if not hours or priority.worth(hours) >= FEWEST_POINTS:
        return
    enough = 10 ** np.ceil(np.log10(FEWEST_POINTS * priority.max_age / (hours * HOUR)))
    refusal = (
        f"PriorityWeightAge is {priority.age}, too small to carry a head start: {hours:g} h would "
        f"be {priority.worth(hours):.0f} points, and {FEWEST_POINTS} are needed. "
        f"Raise it to {enough:.0f} or more in slurm.conf"
    )
    if not priority._replace(age=0).by_arrival:
        refusal += (
            ". That changes your policy, and while the other factors outweigh a head start, "
            f"no gain is expected. {FORECAST}"
        )
    raise ValueError(refusal)


def outweighed(priority: Priority, hours: float, jobs: pd.DataFrame) -> bool:
    """Whether other factors spread the middle half of a partition's jobs wider than a head start.

    The spread is read from the points that the jobs have, since weights can mislead: a factor that
    is equal for all orders nothing, and under NO_NORMAL_* one far exceeds its weight. Fair share
    counts even while few users are waiting, as it spreads all of them evenly over its weight.
    """
    others = jobs.groupby("queue")["others"]
    spreads = others.quantile(0.75) - others.quantile(0.25)
    return max([priority.fair_share / 2, *spreads.dropna()]) > priority.worth(hours)
