"""Single values as schedulers spell them. Each parser raises ValueError for what it cannot read."""

import math
import re

NO_VALUE = {
    "",
    "unknown",
    "none",
    "n/a",
    "na",
    "nan",
    "nat",
    "null",
    "-",
    "unlimited",
    "invalid",
    "infinite",
}
NO_VALUE |= {"partition_limit", "partition+", "inf", "infinity", "no limit", "unset"}
_CLOCK = re.compile(r"(?:(\d+)(?:-| days?,? ))?(?:(\d+):)?(\d+):(\d\d?(?:\.\d*)?)")
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([kmgtp]?)i?([bw]?)", re.IGNORECASE)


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
    return (
        86_400 * float(days or 0) + 3600 * float(hours or 0) + 60 * float(minutes) + float(seconds)
    )


def count(text: str) -> float:
    """A count, which sacct may shorten: 1.50K is 1,536."""
    return (
        round(number(text[:-1]) * 1024 ** (1 + "KM".index(text[-1])))
        if text[-1:] in ("K", "M")
        else number(text)
    )


def mebibytes(text: str, bare: str = "") -> float:
    """A size such as 30gb or 2G. `bare` is the prefix of a number with no unit; a word is 8 bytes."""
    if not (match := _SIZE.fullmatch(text)):
        raise ValueError(text)
    amount, prefix, unit = match[1], match[2].lower(), match[3].lower()
    power = " kmgtp".index(prefix or ("" if unit else bare) or " ")
    return float(amount) * 1024.0 ** (power - 2) * (8 if unit == "w" else 1)


def chunk_total(statement: str, resource: str | None) -> float:
    """Sum a resource over a PBS `select` or Torque `nodes` statement; with None, count its chunks."""
    total = 0.0
    for chunk in statement.partition("#")[0].split("+"):
        first, *_ = parts = chunk.split(":")
        amount = dict(part.partition("=")[::2] for part in parts).get(resource or "")
        default = 1 if resource in (None, "ncpus", "ppn") else 0
        each = default if not amount else mebibytes(amount) if resource == "mem" else number(amount)
        total += each * (number(first) if first.isdecimal() else 1)
    return total


def slots(hosts: str) -> float:
    """The processors in an exec_host: n1/0*36+n2/0*36 in PBS, and n1/0+n1/1 or n1/0-3,8 in Torque."""
    total = 0
    for host in hosts.split("+"):
        ranges = re.findall(r"[/,](\d+)(?:-(\d+))?(?:\*(\d+))?", host) or [("0", "", "")]
        total += sum(
            (int(last or first) - int(first) + 1) * int(times or 1) for first, last, times in ranges
        )
    return total
