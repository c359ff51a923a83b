"""Checks of arguments, with messages that say what would have been right."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from typing import Any


def check_choice(what: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise ValueError(f"{what} is {value!r}; choose from {', '.join(map(str, choices))}")


def named(what: str, choice: Any, choices: Mapping[str, Any]) -> Any:
    """The function of this name; or the caller's own, as it is."""
    if callable(choice):
        return choice
    check_choice(what, choice, choices)
    return choices[choice]


def check_count(what: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{what} is {value!r}; it must be a whole number, {least} or more")


@contextmanager
def in_one_line() -> Iterator[None]:
    """Have a notebook show an error of bad input as its message alone, with no traceback."""
    try:
        yield
    except (ValueError, OSError) as error:
        line = f"{type(error).__name__}: {error}"
        vars(error)["_render_traceback_"] = partial(list, [line])
        raise
