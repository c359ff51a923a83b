"""Single values as schedulers spell them. A parser raises ValueError for what it cannot read."""

import math
import re

from dcoral.common.units import DAY, HOUR, MINUTE

NO_VALUE = set(
    r"|-|\n|n/a|na|nan|nat|none|null|unknown|unset|invalid|inf|infinite|infinity|unlimited|"
    "no limit|partition_limit|partition+".split("|")
)
_CLOCK = re.compile(r"(?:(\d+)(?:-| days?,? ))?(?:(\d+):)?(\d+):(\d\d?(?:\.\d*)?)")
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([kmgtp]?)i?([bw]?)")
_MULTIPLES = {prefix.strip(): 1024**power for power, prefix in enumerate(" kmgtp")}


def number(text: str) -> float:
    if "_" in text or not math.isfinite(value := float(text)):  # Python reads "7_3" as 73
        raise ValueError(text)
    return value


def duration(text: str) -> float:
    """Seconds from [D-][H:]M:S or from bare seconds. After a day count, two parts are H:M."""
    if not (match := _CLOCK.fullmatch(text)):
        return number(text)
    days, hours, minutes, seconds = match.groups()
    if days and hours is None:
        hours, minutes, seconds = minutes, seconds, 0
    whole_hours = DAY * float(days or 0) + HOUR * float(hours or 0)
    return whole_hours + MINUTE * float(minutes) + float(seconds)


def count(text: str) -> float:
    """A count, which sacct may shorten: 1.50K is 1,536."""
    if text.endswith(("K", "M")):
        return round(number(text[:-1]) * _MULTIPLES[text[-1].lower()])
    return number(text)


def mebibytes(text: str, bare: str = "") -> float:
    """A size such as 30gb or 2G. A number with no unit has the prefix `bare`."""
    if not (match := _SIZE.fullmatch(text.lower())):
        raise ValueError(text)
    amount, prefix, unit = match.groups()
    if not (prefix or unit):
        prefix = bare
    bytes_each = 8 if unit == "w" else 1  # a word
    return float(amount) * _MULTIPLES[prefix] * bytes_each / 2**20


def chunk_total(statement: str, resource: str | None) -> float:
    """A resource's sum over a PBS `select` or Torque `nodes` statement; with None, its chunks."""
    parse = mebibytes if resource == "mem" else number
    default = "1" if resource in (None, "ncpus", "ppn") else "0"
    total = 0.0
    for chunk in statement.partition("#")[0].split("+"):
        parts = chunk.split(":")
        amounts = dict(part.partition("=")[::2] for part in parts)
        copies = number(parts[0]) if parts[0].isdecimal() else 1
        total += copies * parse(amounts.get(resource or "") or default)
    return total


def slots(hosts: str) -> float:
    """The processors in an exec_host: n1/0*36+n2/0*36 in PBS; n1/0+n1/1 or n1/0-3,8 in Torque."""
    total = 0
    for host in hosts.split("+"):
        ranges = re.findall(r"[/,](\d+)(?:-(\d+))?(?:\*(\d+))?", host) or [("0", "", "")]
        total += sum(
            (int(last or first) - int(first) + 1) * int(times or 1) for first, last, times in ranges
        )
    return total
