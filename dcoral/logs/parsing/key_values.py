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


def split_pairs(
    texts: Sequence[str], keys: Sequence[str]
) -> dict[str, pd.api.extensions.ExtensionArray]:
    """A column of text for each of `keys` that any record has."""
    record, names, found = _tokens(texts)
    # Blanks inside values are rare, so only those records are looked at one by one.
    opened = pc.or_(
        *(pc.and_not(pc.starts_with(found, quote), pc.ends_with(found, quote)) for quote in "\"'")
    ).fill_null(True)
    opened = pc.or_(opened, pc.equal(found, '"').fill_null(True))
    if len(irregular := np.unique(record[opened.to_numpy(zero_copy_only=False)])):
        texts = list(texts)
        for row in irregular:
            texts[row] = " ".join(
                pair[0].replace(" ", _BLANK) for pair in _PAIR.finditer(texts[row])
            )
        record, names, found = _tokens(texts)

    key = pc.index_in(names, pa.array(keys)).fill_null(len(keys)).to_numpy()
    position = np.full((len(keys) + 1, len(texts)), -1)
    position[key, record] = np.arange(len(key))
    columns = {}
    for name, at in zip(keys, position):
        if at.max(initial=-1) >= 0:
            column = found.take(pa.array(at, mask=at < 0))
            if pc.any(pc.or_(pc.starts_with(column, '"'), pc.starts_with(column, "'"))).as_py():
                column = pc.replace_substring_regex(column, """^"(.*)"$|^'(.*)'$""", r"\1\2")
            columns[name] = pd.array(
                pc.replace_substring(column, _BLANK, " ") if len(irregular) else column, "str"
            )
    return columns


def _tokens(texts: Sequence[str]) -> tuple[np.ndarray, pa.Array, pa.Array]:
    """For each blank-separated token: its record, the text before its first "=", and the text after or null."""
    tokens = pc.split_pattern(pa.array(texts, pa.large_string()), " ")
    halves = pc.split_pattern(tokens.values, "=", max_splits=1)
    first, stop = halves.offsets.to_numpy()[:-1], halves.offsets.to_numpy()[1:]
    after = halves.values.take(pa.array(first + 1, mask=stop == first + 1))
    return pc.list_parent_indices(tokens).to_numpy(), halves.values.take(first), after
