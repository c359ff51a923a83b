"""What orders a queue: age alone, or the weights of Slurm's multifactor priority.

The replay and `dcoral steer` both turn head starts into points here, so that what is switched on
is what was measured.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dcoral.common.units import HOUR, MINUTE, WEEK
from dcoral.logs.parsing.scalars import duration
from dcoral.logs.parsing.text import open_text

# Every site factor ends in this digit, which tells it from one that someone else has set.
MARK = 8
FEWEST_POINTS = 50  # for the longest head start: five sizes, as they go in tens
LONGEST_FILE = 2_000_000  # characters
_WEIGHT, _TIME = r"\d{1,10}", r"(\d{1,5}-)?\d{1,9}(:\d\d?){0,2}"
_NOT_MODELLED = (
    r"(?i)Priority(Weight(?!Age|FairShare|JobSize)\w+|Flags|UsageResetPeriod|SiteFactorPlugin)"
    r"|Include"
)


class Priority(NamedTuple):
    """The weights that order a queue. The defaults are Slurm's.

    Attributes
    ----------
    name : str
        "age", "fair-share", or the name of the file that was read.
    age, fair_share, job_size : int
        The most points that each factor gives. With no weights at all, see `by_arrival`.
    max_age : int
        The seconds of waiting that earn all of `age`.
    half_life : int
        The seconds in which past usage loses half of its weight; 0 if it never does.
    period : int
        The seconds between two calculations of the priorities.
    favor_small : bool
        Whether the narrowest jobs get the points for size, and not the widest.
    left_out : tuple of str
        The weights and flags that the replay does not model, as "PriorityWeightQOS=1000".
    """

    name: str
    age: int = 0
    fair_share: int = 0
    job_size: int = 0
    max_age: int = WEEK
    half_life: int = WEEK
    period: int = 5 * MINUTE
    favor_small: bool = False
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, config: Mapping[str, str], name: str = "Slurm") -> "Priority":
        """The priority under Slurm's settings, given by name as `scontrol show config` has them."""
        settings = {key.lower(): value.lower() for key, value in config.items()}

        def number(key: str, default: str, parse: Any) -> Any:
            text = settings.get(key.lower(), default)
            if not re.fullmatch(_WEIGHT if parse is int else _TIME, text):
                raise ValueError(f"{name}: {key} is {text[:40]!r}, which Slurm would not accept")
            return parse(text)

        return cls(
            name,
            age=number("PriorityWeightAge", "0", int),
            fair_share=number("PriorityWeightFairShare", "0", int),
            job_size=number("PriorityWeightJobSize", "0", int),
            max_age=max(number("PriorityMaxAge", "7-0", _seconds), 1),
            half_life=number("PriorityDecayHalfLife", "7-0", _seconds),
            period=max(number("PriorityCalcPeriod", "5", _seconds), MINUTE),
            favor_small=settings.get("priorityfavorsmall") in ("yes", "true", "1"),
            left_out=tuple(
                f"{key}={value}"
                for key, value in config.items()
                if re.fullmatch(_NOT_MODELLED, key)
                and value.lower() not in ("", "0", "none", "(null)", "site_factor/none")
            ),
        )

    @property
    def by_arrival(self) -> bool:
        """Whether no factor has a weight. Jobs then go by arrival, less their whole head starts."""
        weighted = "priorityweight" in str(self.left_out).lower()
        return not (self.age or self.fair_share or self.job_size or weighted)

    def worth(self, hours: float) -> float:
        """The points that so many hours of waiting earn."""
        return hours * HOUR * self.age / self.max_age

    def points(self, seconds: np.ndarray, age: np.ndarray) -> np.ndarray:
        """The site factors for head starts of `seconds`, of jobs that have waited for `age` s."""
        return site_factor(seconds, age, self.age, self.max_age).astype(np.int64)


def site_factor(seconds: Any, age: Any, weight: float, max_age: float) -> Any:
    """A head start as points, cut so that with the job's age it stays below all that age can earn.

    A job whose age has stopped growing could otherwise be overtaken for ever. The room left is
    rounded down to whole steps, less one: the cut then changes once a step, not on every run of
    `dcoral steer`, and holds until a step from now. Takes numbers or arrays.
    """
    step = max(max_age / 100, 60)
    room = (np.floor((max_age - age) / step) - 1) * step
    points = np.minimum(seconds, room) * weight / max_age
    return np.maximum(np.floor((points - MARK) / 10) * 10 + MARK, 0)


AGE = Priority("age")
FAIR_SHARE = Priority("fair-share", age=WEEK, fair_share=10 * WEEK)


def read_priority(source: str | Path | Priority) -> Priority:
    """The priority that a name or a Slurm configuration stands for.

    Parameters
    ----------
    source : "age", "fair-share", a path, or a Priority
        "age" is first come, first served. "fair-share" weighs fair share 10 : 1 against age, with
        Slurm's defaults for the rest. The file is a slurm.conf, or the output of
        ``scontrol show config``.

    Returns
    -------
    Priority
        The weights of age, fair share and job size. Its `left_out` names the file's other weights
        and flags.
    """
    if isinstance(source, Priority):
        return source
    for named in AGE, FAIR_SHARE:
        if source == named.name:
            return named
    path = Path(str(source)).expanduser()
    if not path.exists() or path.is_dir():
        raise ValueError(f"the priority is {str(source)!r}; give age, fair-share or a file's path")
    config = _settings_in(path)
    if "priority/basic" in config.values():  # which ignores the weights
        return Priority(path.name)
    return Priority.of(config, path.name)


def _settings_in(path: Path) -> dict[str, str]:
    with open_text(path) as file:
        text = file.read(LONGEST_FILE + 1)
    # An included file's folders are passed over, since they may hold a login.
    setting = r"(?i)(?<!\S)(\w+(?=[ \t]*=)|Include\b)(?:[ \t]*=[ \t]*|[ \t]*(?:\S*/)?)([!-~]*)"
    config = dict(re.findall(setting, re.sub(r'#.*|"', "", text)))  # less comments and quotes
    telling = r"(?i)\b(ClusterName|SlurmctldHost|PriorityType|PriorityWeight)"
    if len(text) > LONGEST_FILE or not re.search(telling, " ".join(config)):
        raise ValueError(
            f"{path}: is not a Slurm configuration; give a slurm.conf, "
            "or the output of `scontrol show config`"
        )
    # scontrol prints the version after all of the priority's settings.
    if text.startswith("Configuration data as of") and "SLURM_VERSION" not in config:
        raise ValueError(f"{path}: is cut short; save the whole output of `scontrol show config`")
    return config


def _seconds(text: str) -> int:
    """A time as Slurm writes it: a bare number is minutes, and 7-0 is days and hours."""
    return int(duration(text if ":" in text else f"{text}:0"))
