"""The `key=value` text of PBS and Torque accounting records, split many records at a time."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_BLANK = "\x1f"  # stands in for a blank that is part of a value
# A quoted value ends at the quote before the next key; an unquoted one runs on to the next key.
_PAIR = re.compile(r"""[^\s=]+=(?:(["']).*?\1(?=\s+[\w.]+=|\s*$)|\S*(?:\s+[^\s=]+(?=\s|$))*)""")
# A word with no "=", or one that opens a quote and does not close it.
_BLANK_IN_A_VALUE = r"""(?:^| )[^ =]*(?: |$)|="(?:\S*[^" ])? |='(?:\S*[^' ])? """


def split_pairs(bodies: pd.Series, keys: Sequence[str]) -> tuple[dict[str, pd.Series], set[str]]:
    """A column of text for each of `keys` that any record has, and the other keys that occur."""
    # Blanks inside values are rare, so only those records are looked at one by one.
    irregular = bodies.str.contains(_BLANK_IN_A_VALUE)
    bodies = bodies.mask(irregular, bodies[irregular].map(_hide_blanks))
    pairs = pc.split_pattern(pa.array(bodies), " ")
    halves = pc.list_flatten(pc.split_pattern(pc.list_flatten(pairs), "=", max_splits=1))
    names, values = halves[0::2], halves[1::2]

    # For each key and record, which pair holds the value. The last row takes all other keys.
    key = pc.index_in(names, pa.array(keys)).fill_null(len(keys))
    pair = np.full((len(keys) + 1, len(bodies)), -1)
    pair[key, pc.list_parent_indices(pairs)] = np.arange(len(key))
    columns = {}
    for name, at in zip(keys, pair):
        if (at >= 0).any():
            column = pd.Series(values.take(pa.array(at, mask=at < 0)), dtype="str")
            if column.str.startswith(('"', "'")).any():
                column = column.str.replace("""^"(.*)"$|^'(.*)'$""", r"\1\2", regex=True)
            columns[name] = column.str.replace(_BLANK, " ") if irregular.any() else column
    return columns, set(names.unique().to_pylist()) - set(keys)


def _hide_blanks(body: str) -> str:
    """The record with blanks only between its pairs, of which it has at least an empty one."""
    return " ".join(pair[0].replace(" ", _BLANK) for pair in _PAIR.finditer(body)) or "="
